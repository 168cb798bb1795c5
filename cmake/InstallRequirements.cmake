# Has `venv_python` install the file `requirements` into its environment `venv`, unless that text is
# installed already.

file(SHA256 "${requirements}" hash)
cmake_path(GET requirements STEM name)
set(stamp "${venv}/installed-${name}-${hash}")
file(LOCK "${venv}" DIRECTORY)
if(NOT EXISTS "${stamp}")
  message(STATUS "Installing ${requirements}")
  execute_process(
    COMMAND "${venv_python}" -m pip install --quiet --disable-pip-version-check -r "${requirements}"
    COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH "${stamp}")
endif()
file(LOCK "${venv}" DIRECTORY RELEASE)
