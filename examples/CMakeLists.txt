# The target `demo` classifies a photograph from Java. The test `examples` runs every program here.

find_package(Java 17 REQUIRED COMPONENTS Development)
cmake_path(CONVERT "${TORCHLINK_JAR};${TORCHLINK_NATIVE_JAR};${TORCHLINK_CPU_JAR}" TO_NATIVE_PATH_LIST jars)
string(REPLACE ";" "$<SEMICOLON>" jars "${jars}")

set(demo "${PROJECT_SOURCE_DIR}/build/demo")
add_custom_command(OUTPUT "${demo}/resnet18.pt2" "${demo}/cat.png"
  COMMAND "${CMAKE_COMMAND}" -E env HF_HUB_DISABLE_TELEMETRY=1
          "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/export_resnet18.py" "${demo}"
  DEPENDS export_resnet18.py "${PROJECT_SOURCE_DIR}/requirements/build.txt"
  COMMENT "Exporting ResNet-18" VERBATIM)
add_custom_target(demo-files ALL DEPENDS "${demo}/resnet18.pt2" "${demo}/cat.png")
add_dependencies(demo-files requirements-test torchlink-cpu-jar)

add_custom_target(demo
  COMMAND "${Java_JAVA_EXECUTABLE}" -cp "${jars}" examples/Classify.java
          build/demo/resnet18.pt2 build/demo/cat.png
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
add_dependencies(demo demo-files jars)

add_executable(quick_start quick_start.cpp)
target_link_libraries(quick_start PRIVATE Torchlink::torchlink)

add_test(NAME examples
  COMMAND "${CMAKE_COMMAND}" -E env "TORCHLINK_JARS=${jars}" "TORCHLINK_JAVA=${Java_JAVA_EXECUTABLE}"
          "TORCHLINK_QUICK_START=$<TARGET_FILE:quick_start>" "TORCHLINK_DEMO=${demo}"
          "TORCHLINK_CASES=${TORCHLINK_CASES}" "PYTHONPATH=${TORCHLINK_PYTHON_PATH}"
          HF_HUB_DISABLE_TELEMETRY=1
          "${Python_EXECUTABLE}" -B -m pytest -q -p no:cacheprovider "${PROJECT_SOURCE_DIR}/tests/examples")
set_tests_properties(examples PROPERTIES LABELS unit)
