// Converts to bfloat16 before a product, and from it after one.

#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

/// Loads at most `count` bfloat16 numbers, each of which is the upper half of a float.
TORCHLINK_INLINE Vec loadHalves(const std::uint16_t* from, Size count) {
  using Halves [[gnu::vector_size(lanes * 2)]] = std::uint16_t;
  Halves halves{};
  if (count >= lanes) [[likely]] {
    __builtin_memcpy(&halves, from, sizeof halves);
  } else {
    __builtin_memcpy(&halves, from, count * sizeof *from);
  }
  return __builtin_bit_cast(Vec, __builtin_convertvector(halves, Words) << 16);
}

}  // namespace

#if defined(__AVX512F__) && TORCHLINK_LANES == 16
void narrow(const Quantization& quantization, Range rows) {
  const Quantization q = quantization;
  const Size words = divideUp(q.depth, 2);
  for (Size row = rows.begin; row < rows.end; ++row) {
    const float* from = q.input + row * q.depth;
    for (Size i = 0; i < words; i += lanes, from += 2 * lanes) {
      const Size left = q.depth - 2 * i;
      const Vec low = load(from, left);
      const Vec high = left > lanes ? load(from + lanes, left - lanes) : Vec{};
      Vec pairs;
      asm("vcvtne2ps2bf16 %2, %1, %0" : "=v"(pairs) : "v"(high), "v"(low));
      store(q.words + row * words + i, pairs, words - i);
    }
  }
}
#endif

void finish(const Product& product, const std::uint16_t* sums, Range rows) {
  const Product p = product;
  for (Size row = rows.begin; row < rows.end; ++row) {
    const Size start = row * p.outputPitch;
    for (Size i = 0; i < p.columns; i += lanes) {
      const Size count = p.columns - i;
      Vec sum = loadHalves(sums + row * p.columns + i, count);
      if (p.bias != nullptr) {
        sum += load(p.bias + i, count);
      }
      if (p.residual != nullptr) {
        sum += load(p.residual + start + i, count);
      }
      store(p.output + start + i, sum, count);
    }
    activate(p.activation, p.output + start, p.outputPitch, 1, p.columns);
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
