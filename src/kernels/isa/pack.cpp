#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

template <int First, int... I>
TORCHLINK_INLINE Vec interleaved(Vec a, Vec b, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + I / 2 + I % 2 * lanes)...);
}

/// Transposes a square by perfect shuffles, each of which rotates the bits of an element's index.
TORCHLINK_INLINE void transpose(Vec (&square)[lanes]) {
  TORCHLINK_UNROLL
  for (int round = 0; round < __builtin_ctz(lanes); ++round) {
    Vec next[lanes];
    TORCHLINK_UNROLL
    for (Size i = 0; i < lanes / 2; ++i) {
      next[2 * i] = interleaved<0>(square[i], square[i + lanes / 2], Lanes{});
      next[2 * i + 1] = interleaved<lanes / 2>(square[i], square[i + lanes / 2], Lanes{});
    }
    TORCHLINK_UNROLL
    for (Size i = 0; i < lanes; ++i) {
      square[i] = next[i];
    }
  }
}

/// Packs one vector's worth of columns into rows that are `width` apart. Returns zeros, or
/// a NaN among them if some number was not finite.
Vec packColumns(const Matrix& matrix, Size first, float* to, Size width) {
  const Size count = least(lanes, matrix.columns - first);
  const Size stride = matrix.columnStride;
  const float* from = matrix.data + first * stride;
  Words marks{};
  const auto put = [&](Size k, Vec v) {
    store(to + k * width, v);
    marks |= __builtin_bit_cast(Words, v * 0);
  };
  Size k = 0;
  if (stride == 1) {
    for (; k < matrix.depth; ++k) {
      put(k, load(from + k * matrix.depthStride, count));
    }
  } else if (matrix.depthStride == 1) {
    for (; k + lanes <= matrix.depth; k += lanes) {
      Vec square[lanes];
      TORCHLINK_UNROLL
      for (Size i = 0; i < lanes; ++i) {
        square[i] = i < count ? load(from + i * stride + k) : Vec{};
      }
      transpose(square);
      TORCHLINK_UNROLL
      for (Size i = 0; i < lanes; ++i) {
        put(k + i, square[i]);
      }
    }
  }
  for (; k < matrix.depth; ++k) {
    Vec v{};
    for (Size i = 0; i < count; ++i) {
      v[i] = from[i * stride + k * matrix.depthStride];
    }
    put(k, v);
  }
  return __builtin_bit_cast(Vec, marks);
}

}  // namespace

bool pack(const Matrix& matrix, Range panels, float* packed) {
  Vec marks{};
  for (Size first = panels.begin * panel; first < panels.end * panel; first += panel) {
    const Size width = least(panel, roundUp(matrix.columns - first, lanes));
    for (Size i = 0; i < width; i += lanes) {
      marks += packColumns(matrix, first + i, packed + first * matrix.depth + i, width);
    }
  }
  return sumOfLanes(marks)[0] == 0;
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
