# Compiler settings for every target.

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

if(MSVC)
  # C4251 and C4275 are about standard types in exported classes, which libtorch has too.
  add_compile_options(/W3 /wd4251 /wd4275 /permissive- /utf-8 /bigobj /Zc:__cplusplus /Zc:preprocessor)
  # A JVM loads its own msvcp140.dll first, and an older one crashes on the newer kind of std::mutex.
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR _CRT_SECURE_NO_WARNINGS)
else()
  add_compile_options(-Wall -Wextra)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Lets a library inline the functions that it exports. A small call goes through dozens.
  add_compile_options(-fno-semantic-interposition)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX= WIN32_LEAN_AND_MEAN=)
  # Windows has no run path: a program finds the DLLs that lie beside it.
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
endif()

if(TORCHLINK_SANITIZE)
  # libtorch hides some of its classes' type information, which the vptr check needs.
  add_compile_options(-fsanitize=${TORCHLINK_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${TORCHLINK_SANITIZE})
endif()

# Compiles each folder of a target's own sources as one unit. libtorch's headers take longer than
# most files, for the compiler and for clang-tidy alike.
function(torchlink_compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes an included source for a header, where an anonymous namespace would be a mistake.
  target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME name)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP "${name}")
  endforeach()
endfunction()
