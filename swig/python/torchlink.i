// The Python binding. The types are named torchlink.X, and live in the extension torchlink._native.
%module torchlink

%begin %{
// Keeps our types apart from those of any other SWIG module in the process.
#define SWIG_TYPE_TABLE torchlink

// SWIG names `self` in functions that do not use it.
#ifdef __GNUC__
#pragma GCC diagnostic ignored "-Wunused-parameter"
#endif
%}

%include "prelude.i"

%{
#include "python/arrays.h"
#include "python/functions.h"
#include "python/mailbox.h"
#include "python/protocols.h"
#include "python/scalars.h"
#include "python/values.h"

namespace py = torchlink::python;
%}

%include "python/names.i"
%include "python/errors.i"
%include "python/lifetime.i"
%include "python/strings.i"
%include "python/shapes.i"
%include "python/buffers.i"
%include "python/values.i"
%include "python/protocols.i"

%include "api.i"
%include "python/functions.h"
%include "python/mailbox.h"

%init %{
  try {
    py::completeModule(m);
  } catch (const std::exception& error) {
    py::setError(error);
    return -1;
  }
%}
