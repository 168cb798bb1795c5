# Writes each artifact's POM, and has Maven deploy it with its jars.
#
# The repository is the folder `folder`, made anew. With `publish` set it is the server that the
# environment names, and every file is signed. `settings` is the file that sets the other variables.

cmake_minimum_required(VERSION 3.25)
include("${settings}")
set(java "${CMAKE_CURRENT_LIST_DIR}/../java")

if(publish)
  if(NOT DEFINED ENV{TORCHLINK_PUBLISH_URL})
    message(FATAL_ERROR "Set TORCHLINK_PUBLISH_URL to the Maven repository to publish to.")
  endif()
  set(destination -Psign "-Durl=$ENV{TORCHLINK_PUBLISH_URL}" -DrepositoryId=torchlink)
else()
  file(REMOVE_RECURSE "${folder}")
  string(REGEX REPLACE "^/" "" path "${folder}")
  string(REPLACE " " "%20" path "${path}")
  set(destination "-Durl=file:///${path}")
endif()
file(REMOVE_RECURSE "${work}")
file(MAKE_DIRECTORY "${work}")

set(origin "")
if(homepage)
  set(origin "  <url>${homepage}</url>\n  <scm>\n    <url>${homepage}</url>\n"
             "    <connection>scm:git:${homepage}.git</connection>\n  </scm>\n")
  string(JOIN "" origin ${origin})
endif()

# Sets <artifact>_platforms and <artifact>_jars: this build's jar, and other platforms' builds.
function(find_native_jars artifact)
  set(jars "${ARGN}")
  if(other_jars)
    file(GLOB others "${other_jars}/${artifact}-*.jar")
    list(FILTER others INCLUDE REGEX "/${artifact}-(linux|windows|macos)-[^/]*$")
    list(FILTER others EXCLUDE REGEX "-${platform}\\.jar$")
    list(APPEND jars ${others})
  endif()
  list(TRANSFORM jars REPLACE ".*/${artifact}-([^/]*)\\.jar$" "\\1" OUTPUT_VARIABLE platforms)
  set(${artifact}_jars "${jars}" PARENT_SCOPE)
  set(${artifact}_platforms "${platforms}" PARENT_SCOPE)
endfunction()

# Appends to `out` a dependency on an artifact, or on each of the classifiers given.
function(add_dependency out artifact)
  set(start "    <dependency>\n      <groupId>dev.torchlink</groupId>\n")
  string(APPEND start "      <artifactId>${artifact}</artifactId>\n      <version>${version}</version>\n")
  if(NOT ARGN)
    string(APPEND ${out} "${start}    </dependency>\n")
  endif()
  foreach(classifier IN LISTS ARGN)
    string(APPEND ${out} "${start}      <classifier>${classifier}</classifier>\n    </dependency>\n")
  endforeach()
  set(${out} "${${out}}" PARENT_SCOPE)
endfunction()

# JAR is the path of the main jar less ".jar". Its sources and Javadoc lie beside it.
function(deploy artifact)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "DESCRIPTION;DEPENDENCIES;JAR" "")
  set(description "${arg_DESCRIPTION}")
  set(dependencies "${arg_DEPENDENCIES}")
  set(pom "${work}/${artifact}.pom")
  set(packaging pom)
  set(content "-Dfile=${pom}")
  if(arg_JAR)
    set(packaging jar)
    set(classifiers sources javadoc ${${artifact}_platforms})
    list(TRANSFORM classifiers REPLACE ".+" jar OUTPUT_VARIABLE types)
    string(JOIN "," types ${types})
    string(JOIN "," classifiers ${classifiers})
    string(JOIN "," files "${arg_JAR}-sources.jar" "${arg_JAR}-javadoc.jar" ${${artifact}_jars})
    set(content "-Dfile=${arg_JAR}.jar" "-Dfiles=${files}" "-Dclassifiers=${classifiers}" "-Dtypes=${types}")
  endif()
  configure_file("${java}/repository/artifact.pom.in" "${pom}" @ONLY)
  execute_process(
    COMMAND ${maven} -f "${java}/repository/pom.xml" ${destination} "-DpomFile=${pom}" ${content}
    COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Its main jar holds a notice and nothing else: it is there so that a plain dependency resolves.
function(deploy_without_classes artifact description xml)
  set(jar "${work}/${artifact}")
  string(REPLACE "-" "." module "dev.${artifact}")
  file(WRITE "${work}/manifest" "Automatic-Module-Name: ${module}\n")
  file(COPY "${java}/repository/NOTICE" DESTINATION "${work}/META-INF/licenses/${artifact}")
  execute_process(
    COMMAND "${jar_tool}" --create --file "${jar}.jar" --manifest manifest META-INF/licenses/${artifact}
    WORKING_DIRECTORY "${work}" COMMAND_ERROR_IS_FATAL ANY)
  file(COPY_FILE "${jar}.jar" "${jar}-sources.jar")
  file(COPY_FILE "${jar}.jar" "${jar}-javadoc.jar")
  deploy(${artifact} DESCRIPTION "${description}" JAR "${jar}"
         DEPENDENCIES "  <dependencies>\n${xml}  </dependencies>\n")
endfunction()

# Gradle drops an artifact's dependency on its own classifiers, so a second artifact names them.
function(deploy_libtorch artifact description)
  set(xml "")
  add_dependency(xml torchlink)
  add_dependency(xml ${artifact}-platforms)
  deploy_without_classes(${artifact} "${description}" "${xml}")
  set(xml "")
  add_dependency(xml torchlink ${${artifact}_platforms})
  add_dependency(xml ${artifact} ${${artifact}_platforms})
  deploy_without_classes(${artifact}-platforms "Every platform's libraries for ${artifact}." "${xml}")
endfunction()

find_native_jars(torchlink "${native_jar}")
find_native_jars(torchlink-cpu "${cpu_jar}")
find_native_jars(torchlink-cuda ${cuda_jar})

deploy(torchlink DESCRIPTION "Runs PyTorch models inside the JVM." JAR "${classes}")
deploy_libtorch(torchlink-cpu "Torchlink with libtorch ${torch_version} for the CPU.")
set(artifacts torchlink torchlink-cpu)
if(torchlink-cuda_jars)
  deploy_libtorch(torchlink-cuda "Torchlink with libtorch ${torch_version} for the CPU and CUDA.")
  list(APPEND artifacts torchlink-cuda)
endif()

set(xml "")
add_dependency(xml torchlink)
string(APPEND xml "    <dependency>\n      <groupId>org.apache.spark</groupId>\n"
       "      <artifactId>spark-mllib_2.13</artifactId>\n      <version>${spark_version}</version>\n"
       "      <scope>provided</scope>\n    </dependency>\n")
deploy(torchlink-spark DESCRIPTION "Applies PyTorch models to Spark DataFrames." JAR "${spark_classes}"
       DEPENDENCIES "  <dependencies>\n${xml}  </dependencies>\n")

set(xml "")
add_dependency(xml torchlink-spark)
foreach(artifact IN LISTS artifacts)
  add_dependency(xml ${artifact})
  add_dependency(xml ${artifact} ${${artifact}_platforms})
endforeach()
deploy(torchlink-bom DESCRIPTION "One version for all of Torchlink's artifacts."
       DEPENDENCIES "  <dependencyManagement><dependencies>\n${xml}  </dependencies></dependencyManagement>\n")
