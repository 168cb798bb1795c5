# For a cross build: unpacks the wheels that the toolchain file lists in TORCHLINK_TARGET_WHEELS, and
# the pinned torch, for the platforms in TORCHLINK_TARGET_TAGS. Sets TORCHLINK_TARGET_PACKAGES.

set(TORCHLINK_TARGET_PACKAGES "${PROJECT_BINARY_DIR}/packages")
file(STRINGS "${PROJECT_SOURCE_DIR}/requirements/build.txt" torch REGEX "^torch==")
string(SHA256 hash "${torch} ${TORCHLINK_TARGET_WHEELS}")
if(NOT EXISTS "${TORCHLINK_TARGET_PACKAGES}/${hash}")
  message(STATUS "Installing ${torch} for ${CMAKE_SYSTEM_PROCESSOR}")
  file(REMOVE_RECURSE "${TORCHLINK_TARGET_PACKAGES}")
  list(TRANSFORM TORCHLINK_TARGET_TAGS PREPEND --platform= OUTPUT_VARIABLE platforms)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
            ${platforms} --target "${TORCHLINK_TARGET_PACKAGES}" ${torch} ${TORCHLINK_TARGET_WHEELS}
    COMMAND_ERROR_IS_FATAL ANY)
  file(TOUCH "${TORCHLINK_TARGET_PACKAGES}/${hash}")
endif()
