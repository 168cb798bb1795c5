# The target python-package stages an importable package in TORCHLINK_PYTHON_PATH. The install
# component `python` is what a wheel holds, and the target wheel packs it.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(TORCHLINK_PYTHON_PATH "${CMAKE_CURRENT_BINARY_DIR}/package" CACHE INTERNAL "")
set(package "${TORCHLINK_PYTHON_PATH}/torchlink")

torchlink_add_binding(torchlink_python python
  OUTDIR "${CMAKE_CURRENT_BINARY_DIR}/proxies" FLAGS -builtin -keyword -interface _native)
target_link_libraries(torchlink_python PRIVATE Python::Module)
set_target_properties(torchlink_python PROPERTIES
  PREFIX "" OUTPUT_NAME _native
  SUFFIX ".${Python_SOABI}.so"
  # An expression keeps a multi-configuration generator from adding a folder.
  LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>"
  INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>")
if(WIN32)
  set_target_properties(torchlink_python PROPERTIES SUFFIX ".pyd")
  add_custom_command(TARGET torchlink_python POST_BUILD
    COMMAND "${CMAKE_COMMAND}" -E copy_if_different "$<TARGET_FILE:torchlink>" "${package}" VERBATIM)
endif()

file(GLOB sources CONFIGURE_DEPENDS torchlink/*.py torchlink/*.pyi torchlink/py.typed)
set(version_file "${package}/libtorch-version.txt")
file(CONFIGURE OUTPUT "${version_file}" CONTENT "${TORCHLINK_TORCH_VERSION}\n")
file(GLOB cli_sources CONFIGURE_DEPENDS torchlink/cli/*.py)
set(entry_point "${CMAKE_CURRENT_SOURCE_DIR}/_torchlink_command.py")
file(MAKE_DIRECTORY "${package}/cli")
add_custom_target(python-package ALL
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${sources} "${package}"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different ${cli_sources} "${package}/cli"
  COMMAND "${CMAKE_COMMAND}" -E copy_if_different "${entry_point}" "${TORCHLINK_PYTHON_PATH}" VERBATIM)
add_dependencies(python-package torchlink_python)

set(placement DESTINATION torchlink COMPONENT python EXCLUDE_FROM_ALL)
install(TARGETS torchlink_python torchlink LIBRARY ${placement} RUNTIME ${placement})
install(FILES ${sources} "${version_file}" ${placement})
install(FILES ${cli_sources} DESTINATION torchlink/cli COMPONENT python EXCLUDE_FROM_ALL)
install(FILES "${entry_point}" DESTINATION . COMPONENT python EXCLUDE_FROM_ALL)
if(LINUX)
  # The loader opens libtorch first, so a wheel needs no path of the machine that built it.
  install(CODE [[
    file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/torchlink/libtorchlink.so")
  ]] COMPONENT python EXCLUDE_FROM_ALL)
endif()

if(NOT SKBUILD)
  set(installed "${CMAKE_CURRENT_BINARY_DIR}/installed")
  add_custom_target(wheel
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${installed}"
    COMMAND "${CMAKE_COMMAND}" --install "${PROJECT_BINARY_DIR}" --config "$<CONFIG>"
            --component python --strip --prefix "${installed}"
    COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/make_dist.py"
            "${installed}/torchlink" "${TORCHLINK_DIST}"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" VERBATIM)
  add_dependencies(wheel python-package requirements-test)
  add_dependencies(dist wheel)
endif()
