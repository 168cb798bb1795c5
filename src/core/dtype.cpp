#include "torchlink/dtype.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/aten.h"
#include "core/errors.h"
#include "core/numbers.h"

namespace torchlink {
namespace {

using Type = at::ScalarType;

struct Row {
  DTypeInfo info;
  Type type;
  int digits;       // Significant bits of a value, or of each half of a complex one.
  int maxExponent;  // Every finite magnitude is at most 2 to this power.
};

constexpr std::array rows{
    Row{{DType::Bool, "bool", 1, 'b', "?", 6, "BOOL"}, Type::Bool, 1, 1},
    Row{{DType::Uint8, "uint8", 1, 'u', "B", 1, "U8"}, Type::Byte, 8, 8},
    Row{{DType::Int8, "int8", 1, 'i', "b", 0, "I8"}, Type::Char, 7, 7},
    Row{{DType::Int16, "int16", 2, 'i', "h", 0, "I16"}, Type::Short, 15, 15},
    Row{{DType::Int32, "int32", 4, 'i', "i", 0, "I32"}, Type::Int, 31, 31},
    // NumPy's int64 is a C long wherever that has 64 bits.
    Row{{DType::Int64, "int64", 8, 'i', sizeof(long) == 8 ? "l" : "q", 0, "I64"},
        Type::Long,
        63,
        63},
    Row{{DType::Float16, "float16", 2, 'f', "e", 2, "F16"}, Type::Half, 11, 16},
    Row{{DType::Bfloat16, "bfloat16", 2, 0, nullptr, 4, "BF16"}, Type::BFloat16, 8, 128},
    Row{{DType::Float32, "float32", 4, 'f', "f", 2, "F32"}, Type::Float, 24, 128},
    Row{{DType::Float64, "float64", 8, 'f', "d", 2, "F64"}, Type::Double, 53, 1024},
    Row{{DType::Complex64, "complex64", 8, 'c', "Zf", 5, "C64"}, Type::ComplexFloat, 24, 128},
    Row{{DType::Complex128, "complex128", 16, 'c', "Zd", 5, ""}, Type::ComplexDouble, 53, 1024},
    Row{{DType::Float8E4m3fn, "float8_e4m3fn", 1, 0, nullptr, 10, "F8_E4M3"},
        Type::Float8_e4m3fn,
        4,
        9},
    Row{{DType::Float8E5m2, "float8_e5m2", 1, 0, nullptr, 12, "F8_E5M2"}, Type::Float8_e5m2, 3, 16},
};

constexpr auto infos = [] {
  std::array<DTypeInfo, rows.size()> column{};
  std::ranges::transform(rows, column.begin(), &Row::info);
  return column;
}();

constexpr auto dtypeOfType = [] {
  std::array<std::optional<DType>, 256> inverse{};
  for (const Row& row : rows) {
    inverse[static_cast<std::uint8_t>(row.type)] = row.info.dtype;
  }
  return inverse;
}();

constexpr std::array<std::string_view, 4> formatNames{"contiguous", "channels_last",
                                                      "channels_last_3d", "strided"};

std::size_t positionOf(DType dtype) {
  const auto position = static_cast<std::size_t>(dtype);
  if (position >= rows.size()) {
    fail(ErrorKind::InvalidArgument, "there is no dtype with the number ", position);
  }
  return position;
}

}  // namespace

std::span<const DTypeInfo> dtypes() noexcept { return infos; }

const DTypeInfo& info(DType dtype) { return infos[positionOf(dtype)]; }

DType dtypeNamed(std::string_view name) {
  if (const auto row = std::ranges::find(infos, name, &DTypeInfo::name); row != infos.end()) {
    return row->dtype;
  }
  std::string known;
  for (const DTypeInfo& row : infos) {
    known.append(known.empty() ? "" : ", ").append(row.name);
  }
  fail(ErrorKind::WrongType, "dtype '", name, "' is not supported, expected one of ", known);
}

std::string_view nameOf(MemoryFormat format) {
  const auto position = static_cast<std::size_t>(format);
  if (position >= formatNames.size()) {
    fail(ErrorKind::InvalidArgument, "there is no memory format with the number ", position);
  }
  return formatNames[position];
}

MemoryFormat memoryFormatNamed(std::string_view name) {
  const auto found = std::ranges::find(formatNames, name);
  if (found == formatNames.end()) {
    fail(ErrorKind::InvalidArgument, "unknown memory format '", name,
         "', expected contiguous, channels_last or channels_last_3d");
  }
  return static_cast<MemoryFormat>(found - formatNames.begin());
}

at::ScalarType toAten(DType dtype) { return rows[positionOf(dtype)].type; }

std::optional<DType> findDType(at::ScalarType type) noexcept {
  return dtypeOfType[static_cast<std::uint8_t>(type)];
}

std::string nameOf(at::ScalarType type) {
  const bool named = type >= Type::Byte && type < Type::Undefined;
  return named ? std::string(c10::getDtypeNames(type).first) : "undefined";
}

bool holdsExactly(DType holder, DType held) {
  const Row& to = rows[positionOf(holder)];
  const Row& from = rows[positionOf(held)];
  const bool losesSign = holder == DType::Uint8 && held == DType::Int8;
  return c10::canCast(from.type, to.type) && !losesSign && to.digits >= from.digits &&
         to.maxExponent >= from.maxExponent;
}

}  // namespace torchlink
