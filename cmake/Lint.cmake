# The target `lint`. javac's own warnings are errors in every build.

add_custom_target(lint-python
  COMMAND "${TORCHLINK_TOOLS}/ruff" format --check --no-cache
  COMMAND "${TORCHLINK_TOOLS}/ruff" check --no-cache
  COMMAND "${TORCHLINK_TOOLS}/mypy" "--cache-dir=${PROJECT_BINARY_DIR}/mypy"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)

add_custom_target(lint-cpp
  COMMAND "${Python_EXECUTABLE}" cmake/lint_cpp.py "${PROJECT_BINARY_DIR}"
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" USES_TERMINAL VERBATIM)

add_dependencies(lint-python requirements-lint requirements-test)
add_dependencies(lint-cpp requirements-lint)
add_custom_target(lint)
add_dependencies(lint lint-python lint-cpp lint-java)
