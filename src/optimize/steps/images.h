#pragma once

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "kernels/kernels.h"

namespace torchlink::optimizer {

/// A number for the vertical axis, and one for the horizontal.
using Pair = std::array<std::int64_t, 2>;

/// Reads an operator's argument of one or two numbers, none below `least`.
inline std::optional<Pair> pairOf(std::span<const std::int64_t> numbers, std::int64_t least) {
  // Far below where sums and products of them could overflow.
  constexpr std::int64_t most = 1 << 20;
  if (numbers.empty() || numbers.size() > 2 || std::min(numbers.front(), numbers.back()) < least ||
      std::max(numbers.front(), numbers.back()) > most) {
    return std::nullopt;
  }
  return Pair{numbers.front(), numbers.back()};
}

/// A window, before the size of its image is known.
struct Sliding {
  Pair taps;
  Pair stride;
  Pair padding;
  Pair dilation;

  /// An axis that the window does not fit in has no outputs.
  kernels::Window over(const at::Tensor& images) const {
    const auto axis = [&](std::size_t i) {
      const std::int64_t size = images.sizes()[2 + i];
      const std::int64_t room = size + 2 * padding[i] - dilation[i] * (taps[i] - 1) - 1;
      return kernels::Axis{
          size, room < 0 ? 0 : room / stride[i] + 1, taps[i], stride[i], padding[i], dilation[i]};
    };
    return {axis(0), axis(1)};
  }
};

}  // namespace torchlink::optimizer
