// The Java binding. The classes that SWIG generates from the facade are the public ones.

%module Binding

%pragma(java) moduleclassmodifiers="final class"
%pragma(java) jniclassclassmodifiers="final class"
%pragma(java) jniclassimports="import java.io.IOException;"

%include "prelude.i"

%{
#include "java/arrays.h"
#include "java/budget.h"
#include "java/buffers.h"
#include "java/calls.h"
#include "java/errors.h"
#include "java/handles.h"
#include "java/values.h"

namespace tl = torchlink;
%}

%define IMPORTS
"
import java.io.IOException;
import java.io.InputStream;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
"
%enddef
%typemap(javaimports) SWIGTYPE IMPORTS

// Names a C++ type's three counterparts: in JNI, in the native method and in the public method.
%define %crossing(JNI, NATIVE, PUBLIC, TYPES...)
%typemap(jni) TYPES JNI
%typemap(jtype) TYPES NATIVE
%typemap(jstype) TYPES PUBLIC
%enddef

// Each method loads the library. In a class initializer, a failure would be reported only once.
%define %returning(EXPRESSION, TYPES...)
%typemap(javaout) TYPES {
    NativeLoader.load();
    return EXPRESSION;
  }
%enddef

%typemap(javaout) void {
    NativeLoader.load();
    $jnicall;
  }

%include "java/errors.i"
%include "java/scalars.i"
%include "java/strings.i"
%include "java/shapes.i"
%include "java/lifetime.i"
%include "java/buffers.i"
%include "java/bytes.i"
%include "java/values.i"
%include "java/calls.i"

%include "api.i"
