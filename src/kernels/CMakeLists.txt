# The sources in isa/ are compiled once for each instruction set, and select.cpp chooses at run time.
# They need GCC's or Clang's vector types; with another compiler, libtorch's kernels do all the work.

add_library(torchlink_kernels STATIC select.cpp)
target_include_directories(torchlink_kernels PRIVATE ..)

file(GLOB isa_sources CONFIGURE_DEPENDS isa/*.cpp)

function(torchlink_add_isa name lanes registers)
  add_library(torchlink_${name} OBJECT ${isa_sources})
  target_include_directories(torchlink_${name} PRIVATE ..)
  target_compile_definitions(torchlink_${name} PRIVATE
    TORCHLINK_ISA=${name} TORCHLINK_LANES=${lanes} TORCHLINK_REGISTERS=${registers})
  target_compile_options(torchlink_${name} PRIVATE ${ARGN} -ffp-contract=fast -fno-math-errno
    "$<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>")
  string(TOUPPER ${name} upper)
  target_compile_definitions(torchlink_kernels PRIVATE TORCHLINK_HAS_${upper})
  target_sources(torchlink_kernels PRIVATE $<TARGET_OBJECTS:torchlink_${name}>)
endfunction()

if(NOT MSVC AND (CMAKE_CXX_COMPILER_ID MATCHES "Clang" OR
                 (CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 12)))
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    torchlink_add_isa(avx2 8 16 -mavx2 -mfma)
    torchlink_add_isa(avx512 16 32 -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)
  elseif(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    # Not on macOS ("arm64"), where libtorch's products run on Apple's matrix unit.
    torchlink_add_isa(neon 4 32)
  endif()
endif()
