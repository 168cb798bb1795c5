#pragma once

// Other libraries' arrays as tensors, and tensors as theirs: the buffer protocol and DLPack.

#include "python/package.h"

#include <optional>

namespace torchlink::python {

/// What to do with an array whose memory no tensor can describe, such as a reversed one.
enum class IfIrregular : std::uint8_t { Copy, Refuse };

/// An array in another library's memory.
struct Foreign {
  std::byte* first;  ///< The element at index 0 of every dimension.
  DType dtype;
  Shape shape;
  Shape steps;  ///< In bytes, of any sign. Empty for row-major order.
  bool swapped;
  bool readOnly;
  std::shared_ptr<void> owner;
};

/// Returns a tensor on a foreign array's memory.
Tensor adopt(Foreign array, IfIrregular choice);

/// Returns the error that refuses to share an array, which `has` something that prevents it.
Error cannotShare(std::string_view has);

/// Returns the error for an array of a dtype that tensors lack.
Error unsupportedDType(PyObject* array, const std::string& otherwise);

/// Returns a tensor on the memory of any kind of array, or nothing if the object is no array.
std::optional<Tensor> shareArray(PyObject* object, IfIrregular choice);

/// Does so for a DLPack capsule, or an object that gives one.
std::optional<Tensor> shareDlpack(PyObject* object, IfIrregular choice);

/// Implements Tensor.__dlpack__.
Ref exportDlpack(Tensor tensor, PyObject* maxVersion, PyObject* device, PyObject* copy);

/// Implements Tensor.__dlpack_device__.
Shape dlpackDevice(const Tensor& tensor);

/// The slots of the buffer protocol.
int getBuffer(PyObject* self, Py_buffer* view, int flags);
void releaseBuffer(PyObject* self, Py_buffer* view);

/// Returns the bytes of a bytes-like object, which are valid while `keeper` is held.
ByteView borrowBytes(PyObject* object, std::shared_ptr<void>& keeper);

}  // namespace torchlink::python
