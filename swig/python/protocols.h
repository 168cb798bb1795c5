#pragma once

// What makes a tensor behave as a Python array: operators, indexing and conversions to numbers.
// These are slot functions, not generated methods, because SWIG's own slots know no reflected
// operand and lose exceptions from len() and bool().

#include "python/package.h"

namespace torchlink::python {

using Operation = Tensor (Tensor::*)(const Value&) const;

/// Applies `direct` if the left operand is a tensor, and otherwise `reflected` to the right one.
PyObject* applyBinary(PyObject* left, PyObject* right, Operation direct, Operation reflected);
/// Writes the result into the left operand.
PyObject* applyInPlace(PyObject* left, PyObject* right, Operation operation);
PyObject* applyUnary(PyObject* self, Tensor (Tensor::*operation)() const);
PyObject* power(PyObject* left, PyObject* right, PyObject* modulus);
PyObject* powerInPlace(PyObject* left, PyObject* right, PyObject* modulus);
PyObject* multiplyMatrices(PyObject* left, PyObject* right);
PyObject* compare(PyObject* self, PyObject* other, int relation);

Py_ssize_t length(PyObject* self);
PyObject* iterate(PyObject* self);
PyObject* getRow(PyObject* self, Py_ssize_t position);
PyObject* getItem(PyObject* self, PyObject* key);
int setItem(PyObject* self, PyObject* key, PyObject* source);

int asBool(PyObject* self);
PyObject* asInt(PyObject* self);
PyObject* asFloat(PyObject* self);
PyObject* asIndex(PyObject* self);

Ref toList(const Tensor& tensor);
Ref toItem(const Tensor& tensor);

}  // namespace torchlink::python
