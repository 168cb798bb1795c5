# The C++ libraries besides libtorch: an installed copy first, then a download.

include(FetchContent)

torchlink_find_python_package(json_package nlohmann_json)
find_package(nlohmann_json 3.11 QUIET)
if(NOT nlohmann_json_FOUND AND json_package)
  add_library(nlohmann_json::nlohmann_json INTERFACE IMPORTED)
  target_include_directories(nlohmann_json::nlohmann_json INTERFACE "${json_package}/include")
elseif(NOT nlohmann_json_FOUND)
  FetchContent_Declare(nlohmann_json
    GIT_REPOSITORY https://github.com/nlohmann/json.git GIT_TAG v3.12.0 GIT_SHALLOW ON SYSTEM)
  FetchContent_MakeAvailable(nlohmann_json)
endif()

if(TORCHLINK_TESTS)
  set(INSTALL_GTEST OFF)
  set(BUILD_GMOCK OFF)
  FetchContent_Declare(GTest
    GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.17.0 GIT_SHALLOW ON SYSTEM
    FIND_PACKAGE_ARGS)
  FetchContent_MakeAvailable(GTest)
endif()
