include("${CMAKE_CURRENT_LIST_DIR}/TorchlinkTargets.cmake")
