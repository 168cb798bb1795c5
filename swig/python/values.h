#pragma once

// Plain Python objects as values and tensors, and back.

#include "python/package.h"

#include <optional>
#include <vector>

#include "python/scalars.h"
#include "torchlink/value.h"

namespace torchlink::python {

/// Converts scalars, arrays and containers of them. Arrays are shared where they can be.
Value toValue(PyObject* object);
/// Does so, but returns nothing if the object itself is of no such type.
std::optional<Value> toValueIfAny(PyObject* object);
/// Shares an array where it can be shared, and copies a number or nested lists.
Tensor toTensor(PyObject* object);
std::vector<Tensor> toTensors(PyObject* object);
/// Converts a tuple of a model's arguments.
std::vector<Value> toArguments(PyObject* tuple);
inline Options toOptions(PyObject* object) { return Options::from(toValue(object)); }

/// Returns roughly how many elements an argument makes a call touch, up to largeWork.
std::int64_t workOf(const Tensor& tensor);
std::int64_t workOf(const Value& value);
std::int64_t workOf(const std::vector<Tensor>& tensors);
std::int64_t workOf(const std::vector<Value>& values);
std::int64_t workOf(const Shape& shape);
inline std::int64_t workOf(const Path& /*file*/) { return largeWork; }
inline std::int64_t workOf(const Options& /*load*/) { return largeWork; }

/// The slot that calls a model.
PyObject* callModule(PyObject* self, PyObject* arguments, PyObject* keywords);

}  // namespace torchlink::python
