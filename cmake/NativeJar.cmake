# Functions for the scripts that pack native libraries into a jar, in the layout that the Java class
# LibraryBundle reads. They use the variables jar_tool, jar, artifact and platform.

set(stage "${jar}.stage")
set(notices "${CMAKE_CURRENT_LIST_DIR}/../java/repository/NOTICE")

# Adds licence files to the jar, under the name of what they cover.
function(torchlink_stage_licences name)
  if(ARGN)
    file(COPY ${ARGN} DESTINATION "${stage}/META-INF/licenses/${name}")
  endif()
endfunction()

# Sets `out` to the licence files that came with a Python package or with a libtorch folder.
function(torchlink_find_licences out folder)
  file(GLOB found "${folder}-*.dist-info/licenses/*" "${folder}-*.dist-info/LICENSE*"
       "${folder}/LICENSE*" "${folder}/NOTICE*")
  if(NOT found)
    message(WARNING "${jar} will lack the licence of '${folder}', which has no LICENSE file.")
  endif()
  set(${out} "${found}" PARENT_SCOPE)
endfunction()

# Makes the jar from the libraries given and the licences staged.
function(torchlink_pack_libraries)
  set(folder "${stage}/META-INF/torchlink/${platform}/${artifact}")
  file(MAKE_DIRECTORY "${folder}")
  set(contents "")
  foreach(library IN LISTS ARGN)
    cmake_path(GET library FILENAME name)
    file(REAL_PATH "${library}" library)
    file(CREATE_LINK "${library}" "${folder}/${name}" COPY_ON_ERROR)
    file(SHA256 "${library}" hash)
    file(SIZE "${library}" size)
    string(APPEND contents "${hash} ${size} ${name}\n")
  endforeach()
  string(SHA256 key "${contents}")
  string(SUBSTRING "${key}" 0 20 key)
  file(WRITE "${folder}/contents.txt" "${artifact}-${key}\n${contents}")
  torchlink_stage_licences(torchlink "${notices}")

  string(REPLACE "-" "." module "dev.${artifact}.${platform}")
  file(WRITE "${stage}/manifest" "Automatic-Module-Name: ${module}\n")
  execute_process(
    COMMAND "${jar_tool}" --create --file "${jar}.new" --manifest manifest META-INF
    WORKING_DIRECTORY "${stage}" COMMAND_ERROR_IS_FATAL ANY)
  file(RENAME "${jar}.new" "${jar}")
  file(REMOVE_RECURSE "${stage}")
endfunction()
