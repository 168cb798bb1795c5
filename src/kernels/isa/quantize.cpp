// Rounds rows of floats to bytes. Each row has scales of its own, so none depends on another.

#include "kernels/isa/isa.h"

#ifdef __AVX2__

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

/// Adding this rounds a small number to an integer, and leaves that in the lowest bits.
constexpr float rounder = 0x1.8p23F;
/// Its reciprocal is finite.
constexpr float leastStep = 0x1p-120F;
/// A number is an outlier if it is this many times the row's root mean square.
constexpr float outlierRatio = 8;
/// Narrowing the range further than this many times gains little, and takes more outliers.
constexpr float mostGain = 6;

/// Loads the numbers that go into one byte of the words from `word` on.
TORCHLINK_INLINE Vec loadPart(const float* row, Size depth, Size byte, Size word) {
  const Size words = divideUp(depth, 4);
  const Size at = byte * words + word;
  return at < depth ? load(row + at, least(words - word, depth - at)) : Vec{};
}

/// Writes a row's words. `round` gives each number's byte, with the rounder added.
template <class Round>
TORCHLINK_INLINE void writeWords(const float* row, Size depth, float* to, Round round) {
  const Size words = divideUp(depth, 4);
  for (Size i = 0; i < words; i += lanes) {
    Words word{};
    TORCHLINK_UNROLL
    for (Size byte = 0; byte < 4; ++byte) {
      word |= (__builtin_bit_cast(Words, round(loadPart(row, depth, byte, i))) & 0xff) << 8 * byte;
    }
    store(to + i, __builtin_bit_cast(Vec, word), words - i);
  }
}

/// Returns a bit for each lane of `v` that is larger than that of `limit`.
TORCHLINK_INLINE unsigned lanesAbove(Vec v, Vec limit) {
#if TORCHLINK_LANES == 16
  return _mm512_cmp_ps_mask(v, limit, _CMP_GT_OQ);
#else
  return _mm256_movemask_ps(__builtin_bit_cast(Vec, v > limit));
#endif
}

/// Returns the size above which a row's numbers are outliers; NaN if any is not finite.
TORCHLINK_INLINE float outlierLimit(const float* row, Size depth) {
  Vec largest{};
  Vec squares{};
  for (Size i = 0; i < depth; i += lanes) {
    const Vec v = load(row + i, depth - i);
    largest = atLeast(largest, magnitude(v));
    squares += v * v;
  }
  const float peak = maxOfLanes(largest)[0];
  const float usual = outlierRatio * __builtin_sqrtf(sumOfLanes(squares)[0] / depth);
  if (peak == infinity) {
    return __builtin_nanf("");
  }
  return usual < peak / mostGain ? peak / mostGain : usual;
}

/// Lists the outliers, and sets the scale for the rest. Returns false if they are too many.
TORCHLINK_INLINE bool measure(const float* row, Size depth, float limit, RowScale& scale) {
  const auto words = static_cast<std::int32_t>(divideUp(depth, 4));
  Vec low{};
  Vec high{};
  scale.count = 0;
  for (Size i = 0; i < depth; i += lanes) {
    Vec v = load(row + i, depth - i);
    if (unsigned found = lanesAbove(magnitude(v), splat(limit)); found != 0) [[unlikely]] {
      for (; found != 0; found &= found - 1) {
        if (scale.count == RowScale::mostOutliers) {
          return false;
        }
        const auto at = static_cast<std::int32_t>(i) + __builtin_ctz(found);
        scale.outliers[scale.count++] = {at % words, 24 - 8 * (at / words), row[at]};
      }
      v = magnitude(v) > limit ? Vec{} : v;
    }
    low = atMost(low, v);
    high = atLeast(high, v);
  }
  // Zero falls on a step, for the sake of sparse rows. That shifts the range by up to one.
  const float below = maxOfLanes(-low)[0];
  const float step = maxOfLanes(high)[0] / 254 + below / 254;
  scale.step = step < leastStep ? leastStep : step;
  scale.offset = -__builtin_ceilf(below / scale.step);
  return true;
}

}  // namespace

void quantizeInputs(const Quantization& q, Range rows, RowScale* scales) {
  for (Size r = rows.begin; r < rows.end; ++r) {
    const float* row = q.input + r * q.depth;
    RowScale& scale = scales[r];
    float limit = outlierLimit(row, q.depth);
    while (!measure(row, q.depth, limit, scale)) {
      limit = 2 * limit + leastStep;
    }
    const float factor = 1 / scale.step;
    const float zero = rounder - scale.offset;
    writeWords(row, q.depth, q.words + r * divideUp(q.depth, 4),
               [=](Vec v) { return (magnitude(v) > limit ? Vec{} : v) * factor + zero; });
    scale.step = __builtin_isnan(limit) ? limit : scale.step;
  }
}

void quantizeWeights(const Quantization& q, Range rows, float* steps, float* sums) {
  const Size words = divideUp(q.depth, 4);
  for (Size r = rows.begin; r < rows.end; ++r) {
    const float* row = q.input + r * q.depth;
    // Without VNNI, the products of two neighbouring bytes are summed in 16 bits. So the sum of
    // each such pair is kept within a byte too, which costs a fraction of a bit.
    Vec largest{};
    for (Size i = 0; i < words; i += lanes) {
      for (Size byte = 0; byte < 4; byte += 2) {
        const Vec a = loadPart(row, q.depth, byte, i);
        const Vec b = loadPart(row, q.depth, byte + 1, i);
        largest = atLeast(atLeast(largest, magnitude(a + b)), atLeast(magnitude(a), magnitude(b)));
      }
    }
    steps[r] = atLeast(maxOfLanes(largest) / 127, splat(leastStep))[0];
    const float factor = 1 / steps[r];
    Vec sum{};
    writeWords(row, q.depth, q.words + r * words, [&](Vec v) {
      const Vec rounded = v * factor + rounder;
      sum += rounded - rounder;
      return rounded;
    });
    sums[r] = sumOfLanes(sum)[0];
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA

#endif
