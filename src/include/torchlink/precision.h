#pragma once

#include <cstdint>
#include <string_view>

#include "torchlink/api.h"

namespace torchlink {

/// The arithmetic of a float32 model's large layers. Its inputs and outputs keep their dtypes.
enum class Precision : std::uint8_t {
  Float32,   ///< Full precision, as the model was saved.
  Bfloat16,  ///< Linear layers, convolutions and attention on 16-bit floats.
  Int8,      ///< Linear layers on 8-bit integers.
};

/// Returns "float32", "bfloat16" or "int8".
TORCHLINK_API std::string_view nameOf(Precision precision);

}  // namespace torchlink
