#pragma once

// The vector type of the instruction set being compiled, and its kernels. Everything here is in
// that set's own namespace and calls no inline function from outside it, so no code for one set can
// stand in for another's at link time.

#include <utility>

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "kernels/kernels.h"

#define TORCHLINK_INLINE [[gnu::always_inline]] inline
// Arrays of vectors stay in registers only if every loop over them is unrolled.
#define TORCHLINK_UNROLL _Pragma("GCC unroll 16")

namespace torchlink::kernels::TORCHLINK_ISA {

inline constexpr Size lanes = TORCHLINK_LANES;
inline constexpr Size panelVectors = TORCHLINK_REGISTERS / 8;
inline constexpr Size panel = panelVectors * lanes;
inline constexpr float infinity = __builtin_inff();

using Vec [[gnu::vector_size(lanes * 4)]] = float;
using Ints [[gnu::vector_size(lanes * 4)]] = std::int32_t;
using Words [[gnu::vector_size(lanes * 4)]] = std::uint32_t;
using Bytes [[gnu::vector_size(lanes)]] = std::uint8_t;
using Lanes = std::make_integer_sequence<int, lanes>;

bool pack(const Matrix& matrix, Range panels, float* packed);
void multiply(const Product& product, Range rows, Range panels);
/// The same, with VNNI's instruction for int8.
void multiplyWithVnni(const Product& product, Range rows, Range panels);
bool convolveTiles(const Product& product, Range tiles, float* scratch);
Size attentionScratch(Size keys, Size depth);
void attend(const Attention& attention, Range queries, float* scratch);
void normalize(const Normalization& normalization, Range rows);
void poolMaxima(const Pooling& pooling, Range lines);
void updateCells(const Cells& cells, Range rows);
void finish(const Product& product, const std::uint16_t* sums, Range rows);
void quantizeInputs(const Quantization& quantization, Range rows, RowScale* scales);
void quantizeWeights(const Quantization& quantization, Range rows, float* steps, float* sums);
void narrow(const Quantization& quantization, Range rows);

/// Applies an activation in place.
void activate(const Activation& activation, float* data, Size pitch, Size rows, Size columns);

constexpr Size least(Size a, Size b) { return a < b ? a : b; }
constexpr Size divideUp(Size a, Size b) { return (a + b - 1) / b; }
constexpr Size roundUp(Size a, Size b) { return divideUp(a, b) * b; }

TORCHLINK_INLINE Vec splat(float x) { return x - Vec{}; }

TORCHLINK_INLINE Vec load(const float* from) {
  Vec v;
  __builtin_memcpy(&v, from, sizeof v);
  return v;
}

/// Repeats a word with its bits as they are, which arithmetic would change if they spelled a NaN.
TORCHLINK_INLINE Vec broadcast(const float* from) {
  std::uint32_t word;
  __builtin_memcpy(&word, from, sizeof word);
  return __builtin_bit_cast(Vec, Words{} + word);
}

TORCHLINK_INLINE void store(float* to, Vec v) { __builtin_memcpy(to, &v, sizeof v); }

template <int... I>
TORCHLINK_INLINE Ints numbered(std::integer_sequence<int, I...> /*lanes*/) {
  return Ints{I...};
}

/// Returns all ones in the first `count` lanes.
TORCHLINK_INLINE Ints maskOf(Size count) {
  return numbered(Lanes{}) < static_cast<std::int32_t>(least(count, lanes));
}

/// Loads at most `count` floats, and zeros after them.
TORCHLINK_INLINE Vec load(const float* from, Size count) {
  if (count >= lanes) [[likely]] {
    return load(from);
  }
#if defined(__AVX512F__) && TORCHLINK_LANES == 16
  return _mm512_maskz_loadu_ps((1U << count) - 1, from);
#elif defined(__AVX2__) && TORCHLINK_LANES == 8
  return _mm256_maskload_ps(from, __builtin_bit_cast(__m256i, maskOf(count)));
#else
  Vec v{};
  for (Size i = 0; i < lanes; ++i) {
    v[i] = i < count ? from[i] : 0;
  }
  return v;
#endif
}

/// Stores at most `count` floats.
TORCHLINK_INLINE void store(float* to, Vec v, Size count) {
  if (count >= lanes) [[likely]] {
    store(to, v);
    return;
  }
#if defined(__AVX512F__) && TORCHLINK_LANES == 16
  _mm512_mask_storeu_ps(to, (1U << count) - 1, v);
#elif defined(__AVX2__) && TORCHLINK_LANES == 8
  _mm256_maskstore_ps(to, __builtin_bit_cast(__m256i, maskOf(count)), v);
#else
  for (Size i = 0; i < count; ++i) {
    to[i] = v[i];
  }
#endif
}

TORCHLINK_INLINE Ints widened(Bytes bytes) {
  // GCC 12 converts the lanes one by one.
#if defined(__AVX512F__) && TORCHLINK_LANES == 16
  return __builtin_bit_cast(Ints,
                            _mm512_maskz_cvtepu8_epi32(0xffff, __builtin_bit_cast(__m128i, bytes)));
#elif defined(__AVX2__) && TORCHLINK_LANES == 8
  const __m128i low = _mm_cvtsi64_si128(__builtin_bit_cast(std::int64_t, bytes));
  return __builtin_bit_cast(Ints, _mm256_cvtepu8_epi32(low));
#else
  return __builtin_convertvector(bytes, Ints);
#endif
}

TORCHLINK_INLINE Vec magnitude(Vec x) {
  return __builtin_bit_cast(Vec, __builtin_bit_cast(Ints, x) & 0x7fffffff);
}

/// These keep a NaN in `v`.
TORCHLINK_INLINE Vec atLeast(Vec v, Vec low) { return v < low ? low : v; }
TORCHLINK_INLINE Vec atMost(Vec v, Vec high) { return v > high ? high : v; }

/// Returns `v` in the first `count` lanes and `rest` in the others.
TORCHLINK_INLINE Vec firstLanes(Vec v, Size count, float rest) {
  return maskOf(count) != 0 ? v : splat(rest);
}

template <int Distance, int... I>
TORCHLINK_INLINE Vec swapped(Vec v, std::integer_sequence<int, I...> /*lanes*/) {
  return __builtin_shufflevector(v, v, (I ^ Distance)...);
}

/// These return their result in every lane.
template <int Distance = lanes / 2>
TORCHLINK_INLINE Vec sumOfLanes(Vec v) {
  if constexpr (Distance == 0) {
    return v;
  } else {
    return sumOfLanes<Distance / 2>(v + swapped<Distance>(v, Lanes{}));
  }
}

template <int Distance = lanes / 2>
TORCHLINK_INLINE Vec maxOfLanes(Vec v) {
  if constexpr (Distance == 0) {
    return v;
  } else {
    return maxOfLanes<Distance / 2>(atLeast(v, swapped<Distance>(v, Lanes{})));
  }
}

/// Returns e^x for x <= 0, to 2e-7 of itself; 0 where that would be subnormal. Keeps a NaN.
TORCHLINK_INLINE Vec expOfNegative(Vec x) {
  // Adding this rounds to an integer, and leaves it in the low bits with a float's exponent bias.
  constexpr float rounder = 0x1.8p23F + 127;
  const Vec shifted = x * 1.44269504F + rounder;
  const Vec n = shifted - rounder;
  // ln 2 in two parts, the first short enough for an exact product.
  const Vec r = x - n * 0.693359375F + n * 2.12194440e-4F;
  Vec series = r * (1.0F / 720) + 1.0F / 120;
  series = series * r + 1.0F / 24;
  series = series * r + 1.0F / 6;
  series = series * r + 0.5F;
  series = series * r + 1.0F;
  series = series * r + 1.0F;
  const Vec power = __builtin_bit_cast(Vec, (__builtin_bit_cast(Ints, shifted) & 0xff) << 23);
  return x < -87.3F ? Vec{} : series * power;
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
