# The wheel and the sdist. One source build, from the sdist, runs with the other packaging tests.

set(wheel_tests "${CMAKE_COMMAND}" -E env PYTHONDONTWRITEBYTECODE=1
  "TORCHLINK_CASES=${TORCHLINK_CASES}" "TORCHLINK_DIST=${TORCHLINK_DIST}"
  "${Python_EXECUTABLE}" -m pytest -q "${CMAKE_CURRENT_LIST_DIR}/wheel_test.py")

add_test(NAME packaging-wheel COMMAND ${wheel_tests} -k "not on_demand")
set_tests_properties(packaging-wheel PROPERTIES LABELS packaging)

# On demand: two more source builds, one of which installs torch again to compile against.
add_custom_target(check-pip-install COMMAND ${wheel_tests} -k on_demand USES_TERMINAL VERBATIM)
add_dependencies(check-pip-install cases-basics)
