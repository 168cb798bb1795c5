# Makes torchlink_libtorch use the OpenMP runtime that libtorch brings. With a second runtime, our
# loops would have threads of their own, and our limits would not reach libtorch's.

set(torch_lib "${TORCHLINK_TORCH_DIR}/lib")
file(GLOB gnu_runtime "${torch_lib}/libgomp*.so*")

if(APPLE AND EXISTS "${torch_lib}/libomp.dylib")
  # Its install name is a folder of PyTorch's build machine, so it cannot be linked to. Its functions
  # are found at load, since libtorch_cpu brings it into the process.
  target_compile_options(torchlink_libtorch INTERFACE "SHELL:-Xpreprocessor -fopenmp")
  target_link_options(torchlink_libtorch INTERFACE "LINKER:-undefined,dynamic_lookup")
elseif(MSVC AND EXISTS "${torch_lib}/libiomp5md.dll")
  # Intel's runtime has the entry points of Microsoft's too, but comes with no import library.
  set(stem "${PROJECT_BINARY_DIR}/libiomp5md")
  execute_process(COMMAND "${CMAKE_LINKER}" /dump /exports "${torch_lib}/libiomp5md.dll"
                  OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " (omp|_vcomp)_[a-z0-9_]+" exports "${listing}")
  list(REMOVE_DUPLICATES exports)
  list(JOIN exports "\n" exports)
  file(WRITE "${stem}.def" "LIBRARY libiomp5md.dll\nEXPORTS\n${exports}\n")
  execute_process(COMMAND "${CMAKE_AR}" /nologo /machine:x64 "/def:${stem}.def" "/out:${stem}.lib"
                  COMMAND_ERROR_IS_FATAL ANY)
  target_compile_options(torchlink_libtorch INTERFACE /openmp)
  target_link_options(torchlink_libtorch INTERFACE /NODEFAULTLIB:vcomp)
  target_link_libraries(torchlink_libtorch INTERFACE "${stem}.lib")
else()
  find_package(OpenMP REQUIRED COMPONENTS CXX)
  # The fuzzers need Clang, and run nothing in parallel.
  if(gnu_runtime AND NOT TORCHLINK_SANITIZE MATCHES "fuzzer")
    if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
      message(FATAL_ERROR "This libtorch brings GNU OpenMP, for which only GCC compiles parallel loops. "
                          "Set CXX to g++ 12 or later.")
    endif()
    target_compile_options(torchlink_libtorch INTERFACE ${OpenMP_CXX_FLAGS})
    target_link_libraries(torchlink_libtorch INTERFACE ${gnu_runtime})
  else()
    target_link_libraries(torchlink_libtorch INTERFACE OpenMP::OpenMP_CXX)
  endif()
endif()
