# The Python environment that supplies libtorch, SWIG and the test tools.
#
# Given a libtorch (TORCH_ROOT) or run by pip, the build uses the Python that it finds and installs
# nothing. Otherwise it makes build/venv from the pinned files in requirements/.
#
# Sets Python_EXECUTABLE and TORCHLINK_TOOLS (the environment's
# programs), and defines a target requirements-<name> that installs each requirements/<name>.txt.

set(TORCH_ROOT "$ENV{TORCH_ROOT}" CACHE PATH "A libtorch folder, or an installed torch package")
set(venv "${PROJECT_SOURCE_DIR}/build/venv")
set(venv_python "${venv}/bin/python")
if(CMAKE_HOST_WIN32)
  set(venv_python "${venv}/Scripts/python.exe")
endif()
set(install_script "${CMAKE_CURRENT_LIST_DIR}/InstallRequirements.cmake")

if(TORCH_ROOT OR SKBUILD)
  set(venv "")
  find_package(Python 3.11 COMPONENTS Interpreter)
else()
  if(NOT EXISTS "${venv}/pyvenv.cfg")
    find_program(TORCHLINK_BASE_PYTHON NAMES python3.11 python3 python REQUIRED)
    execute_process(COMMAND "${TORCHLINK_BASE_PYTHON}" -m venv "${venv}" COMMAND_ERROR_IS_FATAL ANY)
  endif()
  set(requirements "${PROJECT_SOURCE_DIR}/requirements/build.txt")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${requirements}")
  include("${install_script}")
  set(Python_EXECUTABLE "${venv_python}")
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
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

foreach(name IN ITEMS test lint bench)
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
