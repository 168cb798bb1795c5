# Defines the imported target torchlink_libtorch, and sets TORCHLINK_TORCH_DIR and
# TORCHLINK_TORCH_VERSION.
#
# It links torch_cpu and c10 alone. find_package(Torch) of a CUDA build would ask for a CUDA toolkit,
# and torch_cuda is opened at run time, when a GPU is first asked for.

if(TORCH_ROOT)
  file(TO_CMAKE_PATH "${TORCH_ROOT}" TORCHLINK_TORCH_DIR)
elseif(TORCHLINK_TARGET_WHEELS)
  include(TargetWheels)
  set(TORCHLINK_TORCH_DIR "${TORCHLINK_TARGET_PACKAGES}/torch")
else()
  torchlink_find_python_package(TORCHLINK_TORCH_DIR torch)
endif()

set(version_header "${TORCHLINK_TORCH_DIR}/include/torch/headeronly/version.h")
if(NOT EXISTS "${version_header}")
  message(FATAL_ERROR "No libtorch 2.11 or later in '${TORCHLINK_TORCH_DIR}': it lacks ${version_header}. "
                      "Set TORCH_ROOT to a libtorch folder or to an installed torch package.")
endif()
file(STRINGS "${version_header}" parts REGEX "#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM parts REPLACE ".* " "")
list(JOIN parts "." TORCHLINK_TORCH_VERSION)
message(STATUS "Using libtorch ${TORCHLINK_TORCH_VERSION} in ${TORCHLINK_TORCH_DIR}")

find_package(Threads REQUIRED)

add_library(torchlink_libtorch INTERFACE IMPORTED)
target_include_directories(torchlink_libtorch INTERFACE "${TORCHLINK_TORCH_DIR}/include")
target_link_libraries(torchlink_libtorch INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
include(LibtorchOpenMP)

foreach(name IN ITEMS torch_cpu c10)
  set(stem "${TORCHLINK_TORCH_DIR}/lib/${CMAKE_SHARED_LIBRARY_PREFIX}${name}")
  add_library(torchlink_${name} SHARED IMPORTED)
  set_target_properties(torchlink_${name} PROPERTIES
    IMPORTED_LOCATION "${stem}${CMAKE_SHARED_LIBRARY_SUFFIX}")
  if(WIN32)
    set_target_properties(torchlink_${name} PROPERTIES IMPORTED_IMPLIB "${stem}.lib")
  endif()
  target_link_libraries(torchlink_libtorch INTERFACE torchlink_${name})
endforeach()
