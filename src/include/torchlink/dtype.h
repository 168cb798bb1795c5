#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "torchlink/api.h"

namespace torchlink {

/// The type of a tensor's elements.
enum class DType : std::uint8_t {
  Bool,          ///< True or false, one byte each.
  Uint8,         ///< Unsigned 8-bit integers.
  Int8,          ///< Signed 8-bit integers.
  Int16,         ///< Signed 16-bit integers.
  Int32,         ///< Signed 32-bit integers.
  Int64,         ///< Signed 64-bit integers.
  Float16,       ///< IEEE half precision.
  Bfloat16,      ///< The upper half of a float32.
  Float32,       ///< IEEE single precision.
  Float64,       ///< IEEE double precision.
  Complex64,     ///< Pairs of float32.
  Complex128,    ///< Pairs of float64.
  Float8E4m3fn,  ///< 8 bits with 4 of exponent, and no infinity.
  Float8E5m2,    ///< 8 bits with 5 of exponent.
};

/// The order of a tensor's elements in memory. Its shape is always given in logical order.
enum class MemoryFormat : std::uint8_t {
  Contiguous,      ///< Row-major.
  ChannelsLast,    ///< A tensor of shape [N, C, H, W] stored as N, H, W, C.
  ChannelsLast3d,  ///< A tensor of shape [N, C, D, H, W] stored as N, D, H, W, C.
  Strided,         ///< Any other order, as in a transposed view. Reported, never asked for.
};

/// One row of the dtype table, from which the bindings and the file formats derive their own.
struct DTypeInfo {
  DType dtype;
  std::string_view name;         ///< PyTorch's name, such as "float32".
  std::uint8_t size;             ///< Bytes in an element.
  char numpyKind;                ///< 'b', 'u', 'i', 'f' or 'c'; 0 if NumPy has no such dtype.
  const char* bufferFormat;      ///< Python's struct code; null if it has none.
  std::uint8_t dlpackCode;       ///< A DLDataTypeCode.
  std::string_view safetensors;  ///< Empty if safetensors has no such dtype.
};

/// Returns every dtype's row, in the order of DType.
TORCHLINK_API std::span<const DTypeInfo> dtypes() noexcept;

/// Returns one dtype's row.
TORCHLINK_API const DTypeInfo& info(DType dtype);

/// Returns the dtype with PyTorch's name `name`.
TORCHLINK_API DType dtypeNamed(std::string_view name);

/// Returns a format's name: "contiguous", "channels_last", "channels_last_3d" or "strided".
TORCHLINK_API std::string_view nameOf(MemoryFormat format);

/// Returns the format that nameOf calls `name`.
TORCHLINK_API MemoryFormat memoryFormatNamed(std::string_view name);

}  // namespace torchlink
