# Makes build/venv from requirements/build.txt, unless the build is given a libtorch (TORCH_ROOT) or is
# run by pip. Sets `venv`, empty in those cases. It comes before project(), which needs its Ninja.

set(TORCH_ROOT "$ENV{TORCH_ROOT}" CACHE PATH "A libtorch folder, or an installed torch package")
set(venv "${CMAKE_CURRENT_SOURCE_DIR}/build/venv")
set(venv_python "${venv}/bin/python")
if(CMAKE_HOST_WIN32)
  set(venv_python "${venv}/Scripts/python.exe")
endif()
set(install_script "${CMAKE_CURRENT_LIST_DIR}/InstallRequirements.cmake")

if(TORCH_ROOT OR SKBUILD)
  set(venv "")
  return()
endif()

if(NOT EXISTS "${venv}/pyvenv.cfg")
  find_program(TORCHLINK_BASE_PYTHON NAMES python3.11 python3 python REQUIRED)
  execute_process(COMMAND "${TORCHLINK_BASE_PYTHON}" -m venv "${venv}" COMMAND_ERROR_IS_FATAL ANY)
endif()
set(requirements "${CMAKE_CURRENT_SOURCE_DIR}/requirements/build.txt")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${requirements}")
include("${install_script}")

if(CMAKE_GENERATOR STREQUAL "Ninja")
  cmake_path(GET venv_python PARENT_PATH programs)
  find_program(CMAKE_MAKE_PROGRAM ninja PATHS "${programs}" REQUIRED)
endif()
