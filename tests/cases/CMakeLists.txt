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

# On demand: see docs/conformance.md. Each suite has its own folder beside the shared one.

set(make "${CMAKE_CURRENT_SOURCE_DIR}/make.py")
set(on_demand "${CMAKE_CURRENT_SOURCE_DIR}/on_demand")

add_custom_target(pretrained-cases
  COMMAND "${Python_EXECUTABLE}" "${make}" "${on_demand}/pretrained.py" "${TORCHLINK_CASES}-pretrained"
  USES_TERMINAL VERBATIM)
add_dependencies(pretrained-cases requirements-test)

# Defines conformance-<name>: runs the given commands, then the C++ runner on the cases they wrote,
# and the tests of the suite Conformance_<name>.
function(torchlink_add_conformance name)
  add_custom_target(conformance-${name} ${ARGN}
    COMMAND "${CMAKE_COMMAND}" -E env "TORCHLINK_CASES=${TORCHLINK_CASES}-${name}"
            $<TARGET_FILE:facade_tests> --gtest_brief=1 --gtest_also_run_disabled_tests
            --gtest_filter=Cases/*:Conformance_${name}.*
    USES_TERMINAL VERBATIM)
  add_dependencies(conformance-${name} facade_tests requirements-test)
endfunction()

torchlink_add_conformance(operators
  COMMAND "${Python_EXECUTABLE}" "${make}" "${on_demand}/operators.py" "${TORCHLINK_CASES}-operators")

torchlink_add_conformance(large
  COMMAND "${Python_EXECUTABLE}" "${make}" "${on_demand}/large.py" "${TORCHLINK_CASES}-large")

set(oldest "${PROJECT_SOURCE_DIR}/build/venv-oldest")
set(oldest_python "${oldest}/$<IF:$<BOOL:${CMAKE_HOST_WIN32}>,Scripts/python.exe,bin/python>")
set(commands
  COMMAND "${Python_EXECUTABLE}" -m venv "${oldest}"
  COMMAND "${CMAKE_COMMAND}" "-Dvenv=${oldest}" "-Dvenv_python=${oldest_python}"
          "-Drequirements=${PROJECT_SOURCE_DIR}/requirements/oldest.txt"
          -P "${PROJECT_SOURCE_DIR}/cmake/InstallRequirements.cmake")
foreach(name IN ITEMS basics export_db exports_calls exports_files exports_graphs architectures_text)
  list(APPEND commands COMMAND "${oldest_python}" "${make}"
       "${CMAKE_CURRENT_SOURCE_DIR}/groups/${name}.py" "${TORCHLINK_CASES}-oldest")
endforeach()
torchlink_add_conformance(oldest ${commands})
