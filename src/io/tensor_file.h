#pragma once

// The elements of a tensor as part of a file.

#include <ATen/core/Tensor.h>

#include <cstdint>

#include "core/elements.h"
#include "core/storage.h"
#include "io/file.h"

namespace torchlink {

/// Reads dense elements, which the caller knows to be in the file, into a new tensor.
inline at::Tensor readTensor(InputFile& file, std::uint64_t offset, at::IntArrayRef sizes,
                             DType dtype, bool swap) {
  at::Tensor tensor = allocate("reading a file", sizes, dtype);
  const std::span<std::byte> bytes = bytesOf(tensor);
  file.read(offset, bytes);
  copyElements(bytes, bytes.data(), dtype, swap);
  return tensor;
}

/// Appends a tensor's elements in logical order, little-endian.
inline void writeTensor(OutputFile& file, const at::Tensor& tensor) {
  static_assert(littleEndian, "a big-endian machine must swap the pieces");
  const DType dtype = dtypeOf(tensor);
  forEachPiece(tensor, dtype, [&](ByteView piece) {
    if (dtype != DType::Bool) {
      file.write(piece);
      return;
    }
    // Wrapped memory may hold any byte as true.
    Bytes bools;
    for (; !piece.empty(); piece = piece.subspan(bools.size())) {
      bools.resize(std::min<std::size_t>(piece.size(), 65536));
      copyElements(piece.first(bools.size()), bools.data(), dtype, false);
      file.write(bools);
    }
  });
}

}  // namespace torchlink
