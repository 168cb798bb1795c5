# The JNI library, and the Java classes that SWIG generates beside it.

find_package(Java 17 REQUIRED COMPONENTS Development)
# FindJNI does not follow the link from the compiler on the PATH to its JDK.
if(NOT JAVA_HOME AND NOT DEFINED ENV{JAVA_HOME} AND NOT APPLE)
  file(REAL_PATH "${Java_JAVAC_EXECUTABLE}" javac)
  get_filename_component(JAVA_HOME "${javac}/../.." ABSOLUTE)
endif()
find_package(JNI REQUIRED OPTIONAL_COMPONENTS JVM)

torchlink_add_binding(torchlink_jni java
  OUTDIR "${PROJECT_BINARY_DIR}/java/generated/dev/torchlink" FLAGS -package dev.torchlink)
target_include_directories(torchlink_jni SYSTEM PRIVATE ${JNI_INCLUDE_DIRS})
# A tensor may outlive the class loader that wrapped its memory, and its deleter is in this library.
target_link_options(torchlink_jni PRIVATE "$<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>")
if(APPLE)
  set_target_properties(torchlink_jni PROPERTIES SUFFIX .dylib BUILD_RPATH @loader_path)
elseif(WIN32)
  set_target_properties(torchlink_jni PROPERTIES PREFIX "")
else()
  set_target_properties(torchlink_jni PROPERTIES BUILD_RPATH "$ORIGIN")
endif()

include(JavaPackages)
