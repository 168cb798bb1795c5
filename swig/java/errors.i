// No C++ exception leaves a wrapper: not from the call, nor from converting what goes in and out.

%{
// The typemap of a parameter that makes its method declare IOException hides this with true.
constexpr bool declaresIo = false;
%}

%define GUARDED(STATEMENT...)
  try {
    STATEMENT;
  } catch (...) {
    tl::jni::raise(jenv, declaresIo);
    return $null;
  }
%enddef

%exception {
  try {
    $action
  } catch (...) {
    tl::jni::raise(jenv, declaresIo);
    return $null;
  }
}

%define %declaresIo(TYPE)
%typemap(arginit) TYPE "const bool declaresIo = true;"
%typemap(check, throws="IOException") TYPE ""
%enddef

// Lets an %extend method take the JNIEnv, unseen from Java.
%typemap(in, numinputs=0) JNIEnv* "$1 = jenv;"
