include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# What the library's own files, and the tests of its insides, compile with.
add_library(torchlink_internal INTERFACE)
target_include_directories(torchlink_internal INTERFACE . include)
target_compile_definitions(torchlink_internal INTERFACE
  TORCHLINK_BUILDING TORCHLINK_VERSION="${PROJECT_VERSION}")
target_link_libraries(torchlink_internal INTERFACE torchlink_libtorch nlohmann_json::nlohmann_json)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.cpp io/*.cpp load/*.cpp optimize/*.cpp run/*.cpp
                                            serve/*.cpp)
add_library(torchlink_objects OBJECT ${sources})
target_link_libraries(torchlink_objects PUBLIC torchlink_internal)
target_precompile_headers(torchlink_objects PRIVATE <pch.h>)
torchlink_compile_by_folder(torchlink_objects)

add_subdirectory(kernels)

add_library(torchlink SHARED)
add_library(Torchlink::torchlink ALIAS torchlink)
target_link_libraries(torchlink PRIVATE torchlink_objects torchlink_kernels)
target_compile_features(torchlink PUBLIC cxx_std_20)
file(GLOB headers CONFIGURE_DEPENDS include/torchlink/*.h)
target_sources(torchlink PUBLIC FILE_SET HEADERS BASE_DIRS include FILES ${headers})
# It owns a thread and operators in libtorch's registry, so it is never unloaded.
target_link_options(torchlink PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>")

if(NOT SKBUILD)
  set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/Torchlink")
  set_target_properties(torchlink PROPERTIES
    INSTALL_RPATH "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>;${TORCHLINK_TORCH_DIR}/lib")
  write_basic_package_version_file(TorchlinkConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(TARGETS torchlink EXPORT TorchlinkTargets COMPONENT cpp FILE_SET HEADERS COMPONENT cpp)
  install(EXPORT TorchlinkTargets NAMESPACE Torchlink:: DESTINATION "${package_dir}" COMPONENT cpp)
  install(FILES "${PROJECT_SOURCE_DIR}/cmake/TorchlinkConfig.cmake"
                "${CMAKE_CURRENT_BINARY_DIR}/TorchlinkConfigVersion.cmake"
          DESTINATION "${package_dir}" COMPONENT cpp)
endif()
