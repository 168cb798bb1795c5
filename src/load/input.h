#pragma once

// A model file's bytes, wherever they come from.

#include <caffe2/serialize/read_adapter_interface.h>

#include <memory>
#include <string>

#include "torchlink/memory.h"

namespace torchlink {

using Input = caffe2::serialize::ReadAdapterInterface;

std::shared_ptr<Input> inputFrom(const Path& path);

/// Borrows the bytes.
std::shared_ptr<Input> inputFrom(ByteView bytes);

/// Reads the whole stream now, since a zip file is read from its end.
std::shared_ptr<Input> inputFrom(const Reader& stream);

/// Returns `count` bytes from a position, or fewer at the end.
std::string readAt(const Input& input, std::uint64_t position, std::size_t count);

}  // namespace torchlink
