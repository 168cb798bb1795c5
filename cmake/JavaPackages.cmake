# The Java packages, from the target torchlink_jni and the sources that SWIG wrote for it.
#
#   jars               TORCHLINK_JAR (the classes) and TORCHLINK_NATIVE_JAR (our own libraries)
#   torchlink-cpu-jar  TORCHLINK_CPU_JAR (libtorch)
#   spark-jar          TORCHLINK_SPARK_JAR (the Spark connector)
#   maven-repository   build/dist/maven
#   maven-publish      the same artifacts, signed, to a server
#   lint-java, format-java

option(TORCHLINK_RELEASE "Give the Maven artifacts a release version, not a snapshot's" OFF)
option(TORCHLINK_CUDA_JAR "Build torchlink-cuda too, which takes gigabytes" OFF)
set(TORCHLINK_OTHER_JARS "" CACHE PATH "A folder of other platforms' jars to add to the repository")
set(TORCHLINK_HOMEPAGE "${PROJECT_HOMEPAGE_URL}" CACHE STRING "The source repository's URL, for the POMs")

if(CMAKE_HOST_WIN32)
  find_program(MAVEN_EXECUTABLE mvn.cmd REQUIRED)
else()
  find_program(MAVEN_EXECUTABLE mvn REQUIRED)
endif()

set(version "${PROJECT_VERSION}")
if(NOT TORCHLINK_RELEASE)
  string(APPEND version -SNAPSHOT)
endif()
string(TOLOWER "${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}" platform)
string(REPLACE darwin macos platform "${platform}")
string(REPLACE amd64 x86_64 platform "${platform}")
string(REPLACE arm64 aarch64 platform "${platform}")

set(source "${PROJECT_SOURCE_DIR}/java")
set(binary "${PROJECT_BINARY_DIR}/java")
set(classes "${binary}/maven/torchlink/torchlink")
set(spark_classes "${binary}/maven/torchlink-spark/torchlink-spark")
set(spark_version 4.0.0) # The oldest that the connector runs on.
set(maven "${MAVEN_EXECUTABLE}" --batch-mode --quiet "-Drevision=${version}" "-Dtorchlink.build=${binary}")
# All presets share the jars of libtorch.
set(libtorch_jars "${PROJECT_SOURCE_DIR}/build/libtorch-jars")

set(TORCHLINK_MAVEN_VERSION "${version}" CACHE INTERNAL "")
set(TORCHLINK_PLATFORM "${platform}" CACHE INTERNAL "")
set(TORCHLINK_JAR "${classes}.jar" CACHE INTERNAL "")
set(TORCHLINK_SPARK_JAR "${spark_classes}.jar" CACHE INTERNAL "")
set(TORCHLINK_NATIVE_JAR "${binary}/torchlink-${platform}.jar" CACHE INTERNAL "")
set(TORCHLINK_CPU_JAR "${libtorch_jars}/torchlink-cpu-${platform}.jar" CACHE INTERNAL "")

add_subdirectory("${source}/loader" "${binary}/loader")

string(REGEX MATCH "^[0-9]+\\.[0-9]+" torch_series "${TORCHLINK_TORCH_VERSION}")
set(build_info "${binary}/configured/dev/torchlink/BuildInfo.java")
configure_file("${source}/torchlink/src/main/templates/BuildInfo.java.in" "${build_info}" @ONLY)

# SWIG writes the Java classes together with the wrapper, so the wrapper stands for them.
file(GLOB_RECURSE java_inputs CONFIGURE_DEPENDS "${source}/torchlink/src/*.java")
list(APPEND java_inputs "${source}/pom.xml" "${source}/torchlink/pom.xml" "${build_info}"
     "${binary}/torchlink_jni_wrap.cxx")
add_custom_command(OUTPUT "${TORCHLINK_JAR}"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${TORCHLINK_JAR}" "${binary}/maven/torchlink/classes"
  COMMAND ${maven} -f "${source}/pom.xml" process-classes jar:jar
  DEPENDS ${java_inputs}
  COMMENT "Compiling the Java classes" VERBATIM)
add_custom_command(OUTPUT "${classes}-sources.jar" "${classes}-javadoc.jar"
  COMMAND "${CMAKE_COMMAND}" -E rm -f "${classes}-sources.jar" "${classes}-javadoc.jar"
  COMMAND ${maven} -f "${source}/torchlink/pom.xml" generate-sources source:jar-no-fork javadoc:jar
  DEPENDS "${TORCHLINK_JAR}"
  COMMENT "Packing the Java sources and their Javadoc" VERBATIM)

set(pack "${CMAKE_COMMAND}" "-Djar_tool=${Java_JAR_EXECUTABLE}" "-Dplatform=${platform}"
         "-Dtorch_dir=${TORCHLINK_TORCH_DIR}")
set(libraries torchlink_loader torchlink torchlink_jni)
list(TRANSFORM libraries REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE files)
list(JOIN files "$<SEMICOLON>" files)
torchlink_find_python_package(json_dir nlohmann_json)
if(nlohmann_json_SOURCE_DIR)
  set(json_dir "${nlohmann_json_SOURCE_DIR}")
endif()
add_custom_command(OUTPUT "${TORCHLINK_NATIVE_JAR}"
  COMMAND ${pack} "-Djar=${TORCHLINK_NATIVE_JAR}" "-Dlibraries=${files}" "-Djson_dir=${json_dir}"
          -P "${CMAKE_CURRENT_LIST_DIR}/PackOwnLibraries.cmake"
  DEPENDS ${libraries} "${CMAKE_CURRENT_LIST_DIR}/PackOwnLibraries.cmake"
          "${CMAKE_CURRENT_LIST_DIR}/NativeJar.cmake"
  COMMENT "Packing Torchlink's native libraries" VERBATIM)
add_custom_target(jars ALL DEPENDS "${TORCHLINK_JAR}" "${TORCHLINK_NATIVE_JAR}")
add_dependencies(jars torchlink_jni)
add_custom_target(documentation-jars DEPENDS "${classes}-sources.jar" "${classes}-javadoc.jar")
add_dependencies(documentation-jars jars)

file(GLOB_RECURSE spark_inputs CONFIGURE_DEPENDS "${source}/torchlink-spark/*")
add_custom_command(OUTPUT "${TORCHLINK_SPARK_JAR}" "${spark_classes}-sources.jar" "${spark_classes}-javadoc.jar"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${binary}/maven/torchlink-spark"
  COMMAND ${maven} -f "${source}/torchlink-spark/pom.xml" "-Dspark.version=${spark_version}"
          process-classes jar:jar source:jar-no-fork javadoc:jar
  DEPENDS ${spark_inputs} "${TORCHLINK_JAR}"
  COMMENT "Compiling the Spark connector" VERBATIM)
add_custom_target(spark-jar DEPENDS "${TORCHLINK_SPARK_JAR}")
add_dependencies(spark-jar jars)

file(CONFIGURE OUTPUT "${binary}/umbrella/empty.cpp" CONTENT "")
add_library(torchlink_empty_umbrella SHARED EXCLUDE_FROM_ALL "${binary}/umbrella/empty.cpp")
set_target_properties(torchlink_empty_umbrella PROPERTIES
  OUTPUT_NAME torch LIBRARY_OUTPUT_DIRECTORY "${binary}/umbrella" RUNTIME_OUTPUT_DIRECTORY "${binary}/umbrella"
  COMPILE_OPTIONS "" LINK_OPTIONS "" EXPORT_COMPILE_COMMANDS OFF)
foreach(artifact IN ITEMS torchlink-cpu torchlink-cuda)
  add_custom_target(${artifact}-jar
    COMMAND ${pack} "-Dartifact=${artifact}" "-Djar=${libtorch_jars}/${artifact}-${platform}.jar"
            "-Dempty_umbrella=$<TARGET_FILE:torchlink_empty_umbrella>"
            "-DCMAKE_OBJDUMP=${CMAKE_OBJDUMP}" -P "${CMAKE_CURRENT_LIST_DIR}/PackLibtorch.cmake"
    VERBATIM)
endforeach()

set(contents documentation-jars spark-jar torchlink-cpu-jar)
set(cuda_jar "")
if(TORCHLINK_CUDA_JAR)
  list(APPEND contents torchlink-cuda-jar)
  set(cuda_jar "${libtorch_jars}/torchlink-cuda-${platform}.jar")
endif()
file(CONFIGURE OUTPUT "${binary}/repository.cmake" @ONLY CONTENT [[
set(maven "@maven@")
set(jar_tool "@Java_JAR_EXECUTABLE@")
set(work "@binary@/repository")
set(version "@version@")
set(torch_version "@TORCHLINK_TORCH_VERSION@")
set(platform "@platform@")
set(homepage "@TORCHLINK_HOMEPAGE@")
set(classes "@classes@")
set(spark_classes "@spark_classes@")
set(spark_version "@spark_version@")
set(native_jar "@TORCHLINK_NATIVE_JAR@")
set(cpu_jar "@TORCHLINK_CPU_JAR@")
set(cuda_jar "@cuda_jar@")
set(other_jars "@TORCHLINK_OTHER_JARS@")
]])
set(deploy "-Dsettings=${binary}/repository.cmake" -P "${CMAKE_CURRENT_LIST_DIR}/MavenRepository.cmake")
add_custom_target(maven-repository
  COMMAND "${CMAKE_COMMAND}" "-Dfolder=${TORCHLINK_DIST}/maven" ${deploy}
  COMMENT "Making the Maven repository" VERBATIM)
add_custom_target(maven-publish COMMAND "${CMAKE_COMMAND}" -Dpublish=ON ${deploy} USES_TERMINAL VERBATIM)
add_dependencies(maven-repository ${contents})
add_dependencies(maven-publish ${contents})
add_dependencies(dist maven-repository)

set(in_root ${maven} -f "${source}/pom.xml" --non-recursive)
add_custom_target(lint-java COMMAND ${in_root} spotless:check VERBATIM)
add_custom_target(format-java COMMAND ${in_root} spotless:apply VERBATIM)
