#pragma once

#include <cstdint>
#include <optional>
#include <variant>

#include "torchlink/tensor.h"

namespace torchlink {

/// One item between the brackets of `tensor[...]`. A tensor holds positions or a mask.
struct Index {
  struct Slice {
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> stop;
    std::int64_t step = 1;
  };
  struct NewAxis {};
  struct Ellipsis {};

  std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Tensor> item;
};

}  // namespace torchlink
