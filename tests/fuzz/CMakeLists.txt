# Every build compiles the fuzzer, so that it stays current. Only the preset `fuzz` links and runs it.

add_library(fuzz_objects OBJECT fuzz.cpp)
target_include_directories(fuzz_objects PRIVATE ../cpp)
target_link_libraries(fuzz_objects PRIVATE torchlink_internal)
if(NOT TORCHLINK_SANITIZE MATCHES "fuzzer")
  target_compile_options(fuzz_objects PRIVATE -O0)
  return()
endif()

add_executable(fuzzer)
target_link_libraries(fuzzer PRIVATE fuzz_objects torchlink_objects torchlink_kernels)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)

set(corpus "${CMAKE_CURRENT_BINARY_DIR}/corpus")
add_custom_target(fuzz
  COMMAND "${Python_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/seeds.py" "${TORCHLINK_CASES}" "${corpus}"
  VERBATIM)
add_dependencies(fuzz fuzzer cases)

foreach(parser IN ITEMS bytes npy safetensors export guard)
  add_test(NAME fuzz-${parser}
    COMMAND fuzzer "${corpus}/${parser}" -max_total_time=600 -timeout=20 -rss_limit_mb=4096
            -print_final_stats=1 "-artifact_prefix=${parser}-")
  # libtorch keeps every name that a graph has used.
  set_tests_properties(fuzz-${parser} PROPERTIES
    LABELS fuzz ENVIRONMENT "TORCHLINK_FUZZ=${parser};ASAN_OPTIONS=detect_leaks=0")
endforeach()
