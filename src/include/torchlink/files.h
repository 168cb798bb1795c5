#pragma once

#include "torchlink/api.h"
#include "torchlink/memory.h"
#include "torchlink/tensor.h"
#include "torchlink/value.h"

namespace torchlink {

/// Reads and writes tensors in NumPy's and safetensors' files. A save that fails leaves the old
/// file whole.
class TORCHLINK_API TensorFiles {
 public:
  TensorFiles() = delete;

  /// Reads a .npy file.
  static Tensor loadNpy(const Path& path);
  /// Writes a .npy file.
  static void saveNpy(const Path& path, const Tensor& tensor);
  /// Reads a safetensors file as a dict from names to tensors.
  static Value loadSafetensors(const Path& path);
  /// Reads only the metadata of a safetensors file, as a dict from strings to strings.
  static Value loadSafetensorsMetadata(const Path& path);
  /// Writes a dict from names to tensors, and one from strings to strings, as a safetensors file.
  static void saveSafetensors(const Path& path, const Value& tensors,
                              const Value& metadata = Value());
};

}  // namespace torchlink
