# Tests of the built packages, used from outside the checkout. Build the target `dist` first.

add_test(NAME packaging-cpp
  COMMAND "${Python_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/cpp")
add_test(NAME packaging-jvm
  COMMAND "${Python_EXECUTABLE}" -m pytest -q -rs -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/jvm")

set(environment
  "HF_HUB_DISABLE_TELEMETRY=1"
  "PYTHONDONTWRITEBYTECODE=1"
  "TORCHLINK_BUILD=${PROJECT_BINARY_DIR}"
  "TORCHLINK_CASES=${TORCHLINK_CASES}"
  "TORCHLINK_CMAKE=${CMAKE_COMMAND}"
  "TORCHLINK_DIST=${TORCHLINK_DIST}"
  "TORCHLINK_JAR=${TORCHLINK_JAR}"
  "TORCHLINK_JAVAC=${Java_JAVAC_EXECUTABLE}"
  "TORCHLINK_MAVEN_VERSION=${TORCHLINK_MAVEN_VERSION}"
  "TORCHLINK_PLATFORM=${TORCHLINK_PLATFORM}"
  "TORCHLINK_TORCH_DIR=${TORCHLINK_TORCH_DIR}")
set_tests_properties(packaging-cpp packaging-jvm PROPERTIES LABELS packaging ENVIRONMENT "${environment}")

include(wheel.cmake)

if(TARGET python-package AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_test(NAME packaging-spark-requirements
    COMMAND "${CMAKE_COMMAND}" --build "${PROJECT_BINARY_DIR}" --target requirements-spark)
  add_test(NAME packaging-spark
    COMMAND "${Python_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/spark")
  set_tests_properties(packaging-spark-requirements PROPERTIES LABELS packaging FIXTURES_SETUP spark)
  set_tests_properties(packaging-spark PROPERTIES LABELS packaging FIXTURES_REQUIRED spark
    ENVIRONMENT "${environment};PYTHONPATH=${TORCHLINK_PYTHON_PATH}:${CMAKE_CURRENT_SOURCE_DIR}/jvm")
endif()

# On demand: it needs MinGW and Wine, and downloads PyTorch and a JVM for Windows.
add_custom_target(check-windows
  COMMAND "${CMAKE_COMMAND}" -E env ${environment}
          "${Python_EXECUTABLE}" -m pytest -q -p no:cacheprovider "${CMAKE_CURRENT_SOURCE_DIR}/windows"
  USES_TERMINAL VERBATIM)
add_dependencies(check-windows jars torchlink_python requirements-test)
