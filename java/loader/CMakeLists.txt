# The small library behind the Java class DynamicLinker.

add_library(torchlink_loader MODULE entry_points.cpp)
target_include_directories(torchlink_loader SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
target_compile_definitions(torchlink_loader PRIVATE TORCHLINK_VERSION="${PROJECT_VERSION}")
if(WIN32)
  target_sources(torchlink_loader PRIVATE linker_windows.cpp)
  # It reports a missing C++ runtime, so it cannot need one.
  set_target_properties(torchlink_loader PROPERTIES MSVC_RUNTIME_LIBRARY MultiThreaded)
else()
  target_sources(torchlink_loader PRIVATE linker_posix.cpp)
  target_link_libraries(torchlink_loader PRIVATE ${CMAKE_DL_LIBS})
endif()
if(APPLE)
  set_target_properties(torchlink_loader PROPERTIES SUFFIX .dylib)
endif()
