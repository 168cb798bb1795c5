# Packs Torchlink's `libraries` into `jar`, with the licences of torch_dir and json_dir.

cmake_minimum_required(VERSION 3.25)
set(artifact torchlink)
include("${CMAKE_CURRENT_LIST_DIR}/NativeJar.cmake")
file(REMOVE_RECURSE "${stage}")

file(COPY ${libraries} DESTINATION "${stage}/copies")
file(GLOB copies "${stage}/copies/*")
if(platform MATCHES "^linux")
  # The loader opens each dependency first, and users must not search the builder's folders.
  foreach(copy IN LISTS copies)
    file(RPATH_REMOVE FILE "${copy}")
  endforeach()
endif()

torchlink_stage_licences(torchlink "${CMAKE_CURRENT_LIST_DIR}/../LICENSE")
torchlink_find_licences(licences "${torch_dir}")
list(FILTER licences EXCLUDE REGEX "/third_party$")
torchlink_stage_licences(pytorch ${licences})
torchlink_find_licences(licences "${json_dir}")
torchlink_stage_licences(nlohmann-json ${licences})
torchlink_pack_libraries(${copies})
