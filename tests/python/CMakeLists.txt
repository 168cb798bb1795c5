# The shared cases run in a process of their own, which must never import torch.

set(pytest "${Python_EXECUTABLE}" -m pytest -q)
set(cases "${CMAKE_CURRENT_SOURCE_DIR}/cases_test.py")
add_test(NAME python-cases COMMAND ${pytest} "${cases}")
add_test(NAME python-binding COMMAND ${pytest} "${CMAKE_CURRENT_SOURCE_DIR}" "--ignore=${cases}")

set(environment
  "PYTHONDONTWRITEBYTECODE=1"
  "PYTHONPATH=${TORCHLINK_PYTHON_PATH}"
  "TORCHLINK_CASES=${TORCHLINK_CASES}"
  "TORCHLINK_TEST_OPERATORS=$<TARGET_FILE:shift_operator>")
set_tests_properties(python-cases python-binding PROPERTIES
  LABELS "unit;python" ENVIRONMENT "${environment}")

# On demand: see docs/trust.md.
add_custom_target(soak-python
  COMMAND "${CMAKE_COMMAND}" -E env ${environment} "${Python_EXECUTABLE}" -X faulthandler
          "${CMAKE_CURRENT_SOURCE_DIR}/stress.py" 1200
  USES_TERMINAL VERBATIM)
add_custom_target(exit-trials-python
  COMMAND "${CMAKE_COMMAND}" -E env ${environment} TORCHLINK_REPEATS=25
          ${pytest} "${CMAKE_CURRENT_SOURCE_DIR}/process_test.py" -k exit_while_daemon_threads
  USES_TERMINAL VERBATIM)
foreach(target IN ITEMS soak-python exit-trials-python)
  add_dependencies(${target} python-package cases-basics cases-serving)
endforeach()
