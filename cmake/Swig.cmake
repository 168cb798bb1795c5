# The one SWIG rule.

torchlink_find_python_package(swig_package swig)
find_program(SWIG_EXECUTABLE swig HINTS "${swig_package}/data/bin" REQUIRED)
file(GLOB swig_library "${swig_package}/data/share/swig/*")
if(swig_package AND swig_library)
  set(TORCHLINK_SWIG "${CMAKE_COMMAND}" -E env "SWIG_LIB=${swig_library}" "${SWIG_EXECUTABLE}")
else()
  set(TORCHLINK_SWIG "${SWIG_EXECUTABLE}")
endif()

# Generates the wrapper from swig/<language>/torchlink.i, with the proxies in OUTDIR, and builds it
# with the helpers in swig/<language>/ as the loadable library <target>. It sees no torch header.
function(torchlink_add_binding target language)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "OUTDIR" "FLAGS")
  set(swig "${PROJECT_SOURCE_DIR}/swig")
  set(include "${PROJECT_SOURCE_DIR}/src/include")
  set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${target}_wrap.cxx")
  file(GLOB inputs CONFIGURE_DEPENDS "${swig}/*.i" "${swig}/${language}/*.i" "${include}/torchlink/*.h")
  file(GLOB helpers CONFIGURE_DEPENDS "${swig}/${language}/*.cpp")
  add_custom_command(OUTPUT "${wrapper}"
    COMMAND "${CMAKE_COMMAND}" -E rm -rf "${arg_OUTDIR}"
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${arg_OUTDIR}"
    COMMAND ${TORCHLINK_SWIG} -c++ -std=c++20 -${language} -doxygen -Wextra -Werror ${arg_FLAGS}
            "-I${swig}" "-I${include}" -outdir "${arg_OUTDIR}" -o "${wrapper}.new"
            "${swig}/${language}/torchlink.i"
    COMMAND "${CMAKE_COMMAND}" "-Dwrapper=${wrapper}" "-Dproxies=${arg_OUTDIR}"
            -P "${PROJECT_SOURCE_DIR}/cmake/AcceptWrapper.cmake"
    DEPENDS ${inputs}
    COMMENT "Generating the ${language} binding" VERBATIM)
  add_library(${target} MODULE "${wrapper}" ${helpers})
  torchlink_compile_by_folder(${target})
  target_include_directories(${target} PRIVATE "${swig}")
  target_link_libraries(${target} PRIVATE torchlink)
endfunction()
