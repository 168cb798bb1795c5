#pragma once

// The functions that only Python has. SWIG reads this header as it reads the facade's.

#include "python/package.h"

#include <optional>

namespace torchlink::python {

/// Copies an array, a number or nested lists into a new tensor. Without a dtype, an array keeps its
/// own, and numbers become bool, int64 or float32, whichever first holds them all.
Tensor tensor(PyObject* data, std::optional<DType> dtype = std::nullopt);

/// Shares the memory of a NumPy array, a PyTorch tensor or any object with a buffer or DLPack, and
/// keeps it alive. Read-only memory is never written. Numbers and lists are copied.
Ref asarray(PyObject* obj);

/// Shares the memory of an object with DLPack, or of a DLPack capsule, and keeps it alive.
Tensor fromDlpack(PyObject* obj);

/// Returns tensors, scalars and containers of them in the byte format, which any language reads.
Ref dumps(PyObject* value);

/// Reads what dumps wrote.
Value loads(ByteView data);

}  // namespace torchlink::python
