#pragma once

// What joins the helpers to the generated types and to the package's Python modules.

#include "python/interpreter.h"

#include <vector>

#include "torchlink/module.h"
#include "torchlink/tensor.h"

namespace torchlink::python {

/// Objects that are looked up once, at import, and never released.
struct Package {
  PyObject* error;      ///< torchlink.Error
  PyObject* queueFull;  ///< torchlink.QueueFull
  PyObject* plain;      ///< _values.plain
  PyObject* nameOf;     ///< _values.name_of
  PyObject* tupleType;  ///< _values.tuple_type
  PyObject* dtypes;     ///< A tuple of the members of DType, in the order of the C++ enum.
  PyObject* formats;    ///< The same for MemoryFormat.
};

const Package& package();

/// Returns an interned name, for a static variable to keep.
inline PyObject* interned(const char* name) {
  return Ref(PyUnicode_InternFromString(name)).release();
}

/// Adds the enums, the properties and the methods written in Python to the generated module.
void completeModule(PyObject* module);

// The generated wrapper defines these, since only it sees SWIG's runtime.

/// Returns the tensor in a torchlink.Tensor, or null for any other object.
const Tensor* tensorIn(PyObject* object);
/// Returns the model in an object that is known to be a torchlink.Module.
const Module& moduleIn(PyObject* object);
Ref toPython(Tensor tensor);
Ref toPython(Slot slot);

}  // namespace torchlink::python
