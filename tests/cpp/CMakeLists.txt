# The facade's tests see what a user sees. Those in internal/ also see libtorch and our insides.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(FILTER sources EXCLUDE REGEX "process_test")  # It forks, and reads /proc.
endif()
add_executable(facade_tests ${sources})
target_link_libraries(facade_tests PRIVATE torchlink GTest::gtest_main)

file(GLOB sources CONFIGURE_DEPENDS internal/*.cpp)
add_executable(internal_tests ${sources})
target_link_libraries(internal_tests PRIVATE torchlink_objects torchlink_kernels GTest::gtest_main)

set(suites facade internal)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_executable(starved_tests starved/workers_test.cpp)
  target_link_libraries(starved_tests PRIVATE torchlink GTest::gtest_main ${CMAKE_DL_LIBS})
  list(APPEND suites starved)
endif()

foreach(suite IN LISTS suites)
  torchlink_compile_by_folder(${suite}_tests)
  # The tests' own speed does not matter, and this halves their build.
  target_compile_options(${suite}_tests PRIVATE -O0)
  add_test(NAME cpp-${suite} COMMAND ${suite}_tests --gtest_brief=1)
  set_tests_properties(cpp-${suite} PROPERTIES
    LABELS "unit;cpp" ENVIRONMENT "TORCHLINK_CASES=${TORCHLINK_CASES}")
endforeach()

add_library(shift_operator MODULE operators/shift.cpp)
target_link_libraries(shift_operator PRIVATE torchlink_libtorch)
target_compile_options(shift_operator PRIVATE -O0)
add_dependencies(facade_tests shift_operator)
target_compile_definitions(facade_tests PRIVATE
  "SHIFT_LIBRARY=\"${CMAKE_CURRENT_BINARY_DIR}/libshift_operator.so\"")
