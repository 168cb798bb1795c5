# The Python that supplies libtorch, SWIG and the test tools: that of `venv` (see Venv.cmake), or else
# the one that CMake finds, into which nothing is installed.
#
# Sets Python_EXECUTABLE and TORCHLINK_TOOLS (the folder of its programs), and defines a target
# requirements-<name> that installs each requirements/<name>.txt.

if(venv)
  set(Python_EXECUTABLE "${venv_python}")
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
else()
  find_package(Python 3.11 COMPONENTS Interpreter)
endif()

cmake_path(GET Python_EXECUTABLE PARENT_PATH TORCHLINK_TOOLS)

# Sets `out` to the folder of an installed Python package, without importing it, or to nothing.
function(torchlink_find_python_package out name)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.util as u; print(u.find_spec('${name}').submodule_search_locations[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(folder)
    file(REAL_PATH "${folder}" folder)
  endif()
  set(${out} "${folder}" PARENT_SCOPE)
endfunction()

foreach(name IN ITEMS test lint bench spark)
  if(venv)
    # USES_TERMINAL keeps two runs of pip apart.
    add_custom_target(requirements-${name}
      COMMAND "${CMAKE_COMMAND}" "-Dvenv=${venv}" "-Dvenv_python=${venv_python}"
              "-Drequirements=${PROJECT_SOURCE_DIR}/requirements/${name}.txt" -P "${install_script}"
      USES_TERMINAL VERBATIM)
  else()
    add_custom_target(requirements-${name})
  endif()
endforeach()
