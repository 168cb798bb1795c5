# The benchmarks, which docs/benchmarks.md describes. Nothing here is built unless asked for.

if(NOT TORCHLINK_PLATFORM STREQUAL "linux-x86_64")
  return()
endif()

find_package(Java 17 REQUIRED COMPONENTS Development)

add_executable(bench_fma_peak EXCLUDE_FROM_ALL fma_peak.cpp)
target_compile_options(bench_fma_peak PRIVATE -O2 -ffp-contract=fast)
target_link_libraries(bench_fma_peak PRIVATE Threads::Threads)

add_executable(bench_worker EXCLUDE_FROM_ALL worker.cpp)
target_link_libraries(bench_worker PRIVATE torchlink Threads::Threads)

file(GENERATE OUTPUT paths.json CONTENT "{
  \"java\": \"${Java_JAVA_EXECUTABLE}\",
  \"javac\": \"${Java_JAVAC_EXECUTABLE}\",
  \"maven\": \"${MAVEN_EXECUTABLE}\",
  \"class_path\": \"${TORCHLINK_JAR}:${TORCHLINK_NATIVE_JAR}:${TORCHLINK_CPU_JAR}\",
  \"python_path\": \"${TORCHLINK_PYTHON_PATH}\",
  \"libtorch\": \"$<TARGET_FILE:torchlink_torch_cpu>\",
  \"fma_peak\": \"$<TARGET_FILE:bench_fma_peak>\",
  \"worker\": \"$<TARGET_FILE:bench_worker>\"
}
")

add_custom_target(bench-engines)
add_dependencies(bench-engines jars torchlink-cpu-jar python-package bench_fma_peak bench_worker
                 requirements-test requirements-bench)

function(torchlink_add_benchmark target suite)
  add_custom_target(${target}
    COMMAND "${Python_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/run.py" ${suite}
            --build "${PROJECT_BINARY_DIR}"
    USES_TERMINAL VERBATIM)
  add_dependencies(${target} bench-engines)
endfunction()

torchlink_add_benchmark(bench models)
torchlink_add_benchmark(bench-width width)
torchlink_add_benchmark(bench-precision precision)
torchlink_add_benchmark(bench-serving serving)
torchlink_add_benchmark(bench-tensors tensors)
torchlink_add_benchmark(bench-startup startup)
torchlink_add_benchmark(bench-scaling scaling)
torchlink_add_benchmark(bench-python python)
add_dependencies(bench-python cases-minilm)

add_custom_target(bench-spark
  COMMAND "${CMAKE_COMMAND}" -E env "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/packaging/spark"
          "${Python_EXECUTABLE}" -B "${CMAKE_CURRENT_SOURCE_DIR}/spark_rows.py"
          "${PROJECT_BINARY_DIR}" "${TORCHLINK_SPARK_JAR}"
  USES_TERMINAL VERBATIM)
add_dependencies(bench-spark spark-jar torchlink-cpu-jar requirements-test requirements-bench
                 requirements-spark)
