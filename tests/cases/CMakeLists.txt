# Each groups/<name>.py has PyTorch write its models and expected values into build/cases/<name>/.
# The target `cases` makes every group, and cases-<name> makes one.

set(TORCHLINK_CASES "${PROJECT_SOURCE_DIR}/build/cases" CACHE INTERNAL "")

add_custom_target(cases ALL)
file(GLOB groups CONFIGURE_DEPENDS groups/*.py)
foreach(group IN LISTS groups)
  cmake_path(GET group STEM name)
  # The script itself skips a group that is up to date, so that all presets share the files.
  add_custom_target(cases-${name}
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/make.py" "${group}" "${TORCHLINK_CASES}"
    VERBATIM)
  add_dependencies(cases-${name} requirements-test)
  add_dependencies(cases cases-${name})
endforeach()
