#pragma once

// Numbers, text, shapes and the names of dtypes, both ways.

#include "python/package.h"

#include <optional>
#include <vector>

namespace torchlink::python {

bool toBool(PyObject* object);
int toInt(PyObject* object);
std::int64_t toLong(PyObject* object);
double toDouble(PyObject* object);
/// Returns UTF-8 that lives as long as the object.
std::string_view toText(PyObject* object);
Path toPath(PyObject* object);
/// Takes a sequence of integers, or one integer.
Shape toShape(PyObject* object);
/// Takes a name, or a dtype of Torchlink, NumPy or PyTorch.
DType toDType(PyObject* object);
MemoryFormat toMemoryFormat(PyObject* object);

template <auto convert>
auto orNone(PyObject* object) {
  return object == Py_None ? std::nullopt : std::optional(convert(object));
}

/// Lets `reshape(2, 3)` stand for `reshape((2, 3))`: returns the arguments with several sizes
/// gathered in one tuple, which `keeper` owns.
PyObject* gatherSizes(PyObject* arguments, Ref& keeper);

inline Ref toPython(bool flag) { return Ref(PyBool_FromLong(static_cast<long>(flag))); }
inline Ref toPython(std::int64_t number) { return Ref(PyLong_FromLongLong(number)); }
inline Ref toPython(double number) { return Ref(PyFloat_FromDouble(number)); }
inline Ref toPython(Ref object) { return object; }
Ref toPython(const std::string& text);
Ref toPython(const Bytes& bytes);
Ref toPython(DType dtype);
Ref toPython(MemoryFormat format);
inline Ref toPython(Precision precision) { return toPython(std::string(nameOf(precision))); }
/// Gives a tuple.
Ref toPython(const Shape& shape);
/// Defined in values.cpp. The templates below must see it.
Ref toPython(const Value& value);

template <class Item>
Ref toPython(const std::optional<Item>& item) {
  return item ? toPython(*item) : Ref::to(Py_None);
}

/// Gives a list.
template <class Item>
Ref toPython(const std::vector<Item>& items) {
  Ref list(PyList_New(std::ssize(items)));
  for (Py_ssize_t i = 0; i < std::ssize(items); ++i) {
    PyList_SET_ITEM(list.get(), i, toPython(items[i]).release());
  }
  return list;
}

}  // namespace torchlink::python
