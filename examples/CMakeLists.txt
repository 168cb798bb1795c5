# Builds the examples and their models into build/demo, with the jars that they need in its lib/.
# The target `demo` classifies a photograph from Java.

find_package(Java 17 REQUIRED COMPONENTS Development)
cmake_path(CONVERT "${TORCHLINK_JAR};${TORCHLINK_NATIVE_JAR};${TORCHLINK_CPU_JAR}" TO_NATIVE_PATH_LIST jars)
string(REPLACE ";" "$<SEMICOLON>" jars "${jars}")

set(demo "${PROJECT_SOURCE_DIR}/build/demo")
foreach(model IN ITEMS resnet18 minilm distilgpt2)
  add_custom_command(OUTPUT "${demo}/${model}.pt2"
    COMMAND "${CMAKE_COMMAND}" -E env HF_HUB_DISABLE_TELEMETRY=1
            "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/export_${model}.py" "${demo}"
    DEPENDS export_${model}.py "${PROJECT_SOURCE_DIR}/requirements/build.txt"
    COMMENT "Exporting ${model}" VERBATIM)
  add_custom_target(demo-${model} ALL DEPENDS "${demo}/${model}.pt2")
  add_dependencies(demo-${model} requirements-test)
endforeach()

add_custom_target(demo
  COMMAND "${Java_JAVA_EXECUTABLE}" -cp "${jars}" examples/Classify.java
          build/demo/resnet18.pt2 build/demo/cat.png
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
add_dependencies(demo demo-resnet18 jars torchlink-cpu-jar)

add_custom_command(OUTPUT tokenizer.stamp
  COMMAND "${MAVEN_EXECUTABLE}" --batch-mode --quiet -f "${CMAKE_CURRENT_SOURCE_DIR}/pom.xml"
          org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies
          -Dmdep.stripVersion "-DoutputDirectory=${demo}/lib"
  COMMAND "${CMAKE_COMMAND}" -E touch tokenizer.stamp
  DEPENDS pom.xml
  COMMENT "Fetching the tokenizer" VERBATIM)
add_custom_target(demo-jars ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different
          "${TORCHLINK_JAR}" "${TORCHLINK_NATIVE_JAR}" "${TORCHLINK_CPU_JAR}" "${demo}/lib"
  DEPENDS tokenizer.stamp VERBATIM)
add_dependencies(demo-jars jars torchlink-cpu-jar)

add_executable(quick_start quick_start.cpp)
target_link_libraries(quick_start PRIVATE Torchlink::torchlink)

find_path(STB_INCLUDE_DIR stb_image.h PATH_SUFFIXES stb)
find_library(STB_LIBRARY stb)
set(classify "")
if(STB_INCLUDE_DIR AND STB_LIBRARY)
  add_executable(classify classify.cpp)
  target_include_directories(classify SYSTEM PRIVATE "${STB_INCLUDE_DIR}")
  target_link_libraries(classify PRIVATE Torchlink::torchlink "${STB_LIBRARY}")
  set(classify "$<TARGET_FILE:classify>")
endif()

add_test(NAME examples
  COMMAND "${CMAKE_COMMAND}" -E env "TORCHLINK_JAVA=${Java_JAVA_EXECUTABLE}"
          "TORCHLINK_QUICK_START=$<TARGET_FILE:quick_start>" "TORCHLINK_CLASSIFY=${classify}"
          "TORCHLINK_DEMO=${demo}" "TORCHLINK_CASES=${TORCHLINK_CASES}"
          "PYTHONPATH=${TORCHLINK_PYTHON_PATH}" PYTHONDONTWRITEBYTECODE=1
          HF_HUB_DISABLE_TELEMETRY=1 OPT_OUT_TRACKING=true DJL_OFFLINE=true
          "${Python_EXECUTABLE}" -m pytest -q -rs "${PROJECT_SOURCE_DIR}/tests/examples")
set_tests_properties(examples PROPERTIES LABELS unit)
