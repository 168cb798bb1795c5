#pragma once

// Random tensors and values for property tests, the same on every platform for the same seed.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "torchlink/value.h"

namespace torchlink::test {

/// Returns memory of its own, aligned for any dtype.
inline SharedMemory newMemory(std::size_t size, bool readOnly = false) {
  struct alignas(16) Block {
    std::byte first;
  };
  auto blocks = std::make_shared<std::vector<Block>>((size / sizeof(Block)) + 1);
  return {{reinterpret_cast<std::byte*>(blocks->data()), size}, blocks, readOnly};
}

/// Returns a tensor's elements in logical order, as they are.
inline Bytes rawBytes(const Tensor& tensor) {
  Bytes bytes(tensor.numel() * info(tensor.dtype()).size);
  tensor.copyTo({bytes, tensor.dtype()});
  return bytes;
}

/// Reverses the bytes of each number.
inline Bytes swapped(Bytes bytes, DType dtype) {
  const std::ptrdiff_t width = info(dtype).size / (info(dtype).numpyKind == 'c' ? 2 : 1);
  for (auto number = bytes.begin(); number != bytes.end(); number += width) {
    std::reverse(number, number + width);
  }
  return bytes;
}

/// A tensor, and its elements in logical order as worked out without Torchlink.
struct Sample {
  Tensor tensor;
  Bytes elements;
};

class Samples {
 public:
  explicit Samples(std::uint32_t seed) : random_(seed) {}

  std::int64_t below(std::size_t limit) { return static_cast<std::int64_t>(random_() % limit); }

  /// Returns a tensor of any dtype and up to 5 dimensions: dense, permuted, with gaps or expanded.
  Sample tensor() {
    const DTypeInfo& type = dtypes()[below(dtypes().size())];
    Shape shape(below(6));
    Shape order;
    for (std::int64_t& size : shape) {
      size = below(20) == 0 ? 0 : 1 + below(shape.size() < 3 ? 40 : 4);
      order.insert(order.begin(), std::ssize(order));
    }
    const bool dense = below(3) == 0;
    for (std::size_t i = 1; i < order.size() && !dense; ++i) {
      std::swap(order[i], order[below(i + 1)]);
    }
    Shape strides(shape.size());
    std::int64_t extent = 1;
    for (const std::int64_t dim : order) {
      strides[dim] = extent * (dense || below(2) == 0 ? 1 : below(3));
      extent = std::max(extent, strides[dim] * shape[dim]);
    }
    const SharedMemory memory = newMemory(extent * type.size);
    for (std::byte& byte : memory.bytes) {
      byte = static_cast<std::byte>(below(type.dtype == DType::Bool ? 2 : 256));
    }
    Sample sample{Tensor::wrapStrided(memory, type.dtype, shape, strides), {}};
    gather(memory.bytes.data(), shape, strides, type.size, sample.elements);
    return sample;
  }

  /// Returns a value of any kind, with containers up to this depth.
  Value value(int depth) {
    const auto kind = static_cast<ValueKind>(below(depth > 0 ? 10 : 6));
    std::vector<Value> items(kind >= ValueKind::Tuple ? below(4) : 0);
    std::vector<Value> keys;
    std::vector<std::string> names;
    for (Value& item : items) {
      item = value(depth - 1);
      names.push_back(text() + std::to_string(9 - names.size()));
      keys.push_back(below(2) == 0 ? Value(names.back()) : Value(-std::ssize(keys)));
    }
    switch (kind) {
      case ValueKind::None:
        return {};
      case ValueKind::Bool:
        return below(2) == 0;
      case ValueKind::Int:
        return static_cast<std::int64_t>(random_());
      case ValueKind::Float:
        return static_cast<double>(static_cast<std::int64_t>(random_())) / 7;
      case ValueKind::String:
        return text();
      case ValueKind::Tensor:
        return below(8) == 0 ? Tensor() : tensor().tensor;
      case ValueKind::Tuple:
        return Value::tuple(items);
      case ValueKind::NamedTuple:
        return Value::namedTuple(names, items);
      case ValueKind::List:
        return Value::list(items);
      case ValueKind::Dict:
        break;
    }
    return Value::dict(keys, items);
  }

 private:
  static void gather(const std::byte* first, std::span<const std::int64_t> shape,
                     std::span<const std::int64_t> strides, std::int64_t size, Bytes& out) {
    if (shape.empty()) {
      out.insert(out.end(), first, first + size);
    } else if (std::ranges::count(shape, 0) == 0) {
      for (std::int64_t i = 0; i < shape[0]; ++i) {
        gather(first + (i * strides[0] * size), shape.subspan(1), strides.subspan(1), size, out);
      }
    }
  }

  std::string text() {
    const std::vector<std::string> parts{"a", "\"", "\xc3\xa9", "\xf0\x9f\x94\xa5", {'\0'}};
    std::string text;
    for (std::int64_t count = below(4); count > 0; --count) {
      text += parts[below(parts.size())];
    }
    return text;
  }

  std::mt19937_64 random_;
};

}  // namespace torchlink::test
