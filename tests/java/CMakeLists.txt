# The JUnit suite, run on the packaged jars from outside their package, as a user's code is.

find_package(Java 17 REQUIRED COMPONENTS Development)

set(junit_version 1.13.4)
set(junit "${CMAKE_CURRENT_BINARY_DIR}/junit-platform-console-standalone-${junit_version}.jar")
add_custom_command(OUTPUT "${junit}"
  COMMAND "${MAVEN_EXECUTABLE}" --batch-mode --quiet
          org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy
          "-Dartifact=org.junit.platform:junit-platform-console-standalone:${junit_version}"
          "-DoutputDirectory=${CMAKE_CURRENT_BINARY_DIR}"
  COMMENT "Fetching JUnit" VERBATIM)

set(classes "${CMAKE_CURRENT_BINARY_DIR}/classes")
cmake_path(CONVERT "${junit};${classes};${TORCHLINK_JAR};${TORCHLINK_NATIVE_JAR}"
           TO_NATIVE_PATH_LIST class_path)
string(REPLACE ";" "$<SEMICOLON>" class_path "${class_path}")

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.java)
add_custom_command(OUTPUT "${classes}.stamp"
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${classes}"
  COMMAND "${Java_JAVAC_EXECUTABLE}" --release 17 -encoding UTF-8 -Xlint:all,-try,-path -Werror
          -cp "${class_path}" -d "${classes}" ${sources}
  COMMAND "${CMAKE_COMMAND}" -E touch "${classes}.stamp"
  DEPENDS ${sources} "${junit}" "${TORCHLINK_JAR}"
  COMMENT "Compiling the Java tests" VERBATIM)
add_custom_target(java-tests ALL DEPENDS "${classes}.stamp")
add_dependencies(java-tests jars)

file(GLOB recent_jdks /usr/lib/jvm/*-2[1-9]*)
find_program(TORCHLINK_RECENT_JAVA java PATHS ${recent_jdks} PATH_SUFFIXES bin NO_DEFAULT_PATH
             DOC "Java 21 or later, for the test of virtual threads")

# The locale lets the JVM name files with emoji.
set(java "${CMAKE_COMMAND}" -E env "TORCHLINK_CASES=${TORCHLINK_CASES}" LC_ALL=C.UTF-8
  "${Java_JAVA_EXECUTABLE}" -Xcheck:jni -ea --enable-native-access=ALL-UNNAMED -cp "${class_path}"
  "-XX:ErrorFile=${CMAKE_CURRENT_BINARY_DIR}/hs_err_%p.log"
  "-Dtorchlink.libtorch=${TORCHLINK_TORCH_DIR}"
  "-Dtorchlink.cache=${CMAKE_CURRENT_BINARY_DIR}/cache"
  "-Drecent.java=${TORCHLINK_RECENT_JAVA}"
  "-Dapi.listing=${CMAKE_CURRENT_SOURCE_DIR}/api.txt")
set(junit_run ${java} org.junit.platform.console.ConsoleLauncher execute
  "--scan-classpath=${classes}" --fail-if-no-tests --disable-banner --disable-ansi-colors
  --details=summary --config=junit.jupiter.execution.timeout.default=5m)

function(torchlink_add_java_test name tags)
  add_test(NAME java.${name} COMMAND ${junit_run} "--include-tag=${tags}")
  set_tests_properties(java.${name} PROPERTIES LABELS "unit;java"
    FAIL_REGULAR_EXPRESSION "in native method;WARNING: JNI;Warning: Calling other JNI")
endfunction()
torchlink_add_java_test(api "none()")
torchlink_add_java_test(cases cases)
torchlink_add_java_test(processes processes)

# On demand. The first takes 5 GiB each of memory and disk.
add_custom_target(java-large-tests COMMAND ${junit_run} --include-tag=large USES_TERMINAL VERBATIM)
add_custom_target(java-api-listing COMMAND ${java} dev.torchlink.test.ApiListing VERBATIM)
list(TRANSFORM java REPLACE "^-ea$" "-ea;-Xms128m;-Xmx128m;-XX:+AlwaysPreTouch;-Dseconds=1200" OUTPUT_VARIABLE soak)
add_custom_target(soak-java COMMAND ${soak} dev.torchlink.test.Stress USES_TERMINAL VERBATIM)
add_custom_target(exit-trials-java
  COMMAND ${java} -Drepeats=12 org.junit.platform.console.ConsoleLauncher execute --disable-banner
          "--select-method=dev.torchlink.test.ProcessTest#exitingWhileThreadsLoadAndRunIsNormal(int)"
  USES_TERMINAL VERBATIM)
foreach(target IN ITEMS soak-java exit-trials-java)
  add_dependencies(${target} java-tests cases-basics cases-serving)
endforeach()
add_dependencies(java-large-tests java-tests cases-basics cases-scripts)
add_dependencies(java-api-listing java-tests)

# The pretrained models' cases, which tests/cases writes to a folder of their own.
list(TRANSFORM junit_run REPLACE "^TORCHLINK_CASES=.*" "\\0-pretrained" OUTPUT_VARIABLE pretrained_run)
add_custom_target(conformance-pretrained
  COMMAND ${pretrained_run} --include-tag=cases USES_TERMINAL VERBATIM)
add_dependencies(conformance-pretrained java-tests pretrained-cases)
