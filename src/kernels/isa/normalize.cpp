#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

/// Returns the mean of term(i) over a row. Two sums halve the chain of dependent additions.
template <class Term>
TORCHLINK_INLINE Vec meanOf(Size columns, Term term) {
  Vec even{};
  Vec odd{};
  Size i = 0;
  for (; i + 2 * lanes <= columns; i += 2 * lanes) {
    even += term(i, lanes);
    odd += term(i + lanes, lanes);
  }
  for (; i < columns; i += lanes) {
    even += firstLanes(term(i, columns - i), columns - i, 0);
  }
  return sumOfLanes(even + odd) / static_cast<float>(columns);
}

}  // namespace

void normalize(const Normalization& normalization, Range rows) {
  const Normalization n = normalization;
  for (Size row = rows.begin; row < rows.end; ++row) {
    const float* input = n.input + row * n.columns;
    float* output = n.output + row * n.columns;
    // The second sum takes out the first one's rounding, which a small variance would magnify.
    const Vec rough = meanOf(n.columns, [=](Size i, Size count) { return load(input + i, count); });
    const Vec mean = rough + meanOf(n.columns, [=](Size i, Size count) {
                       return load(input + i, count) - rough;
                     });
    const Vec variance = meanOf(n.columns, [=](Size i, Size count) {
      const Vec distance = load(input + i, count) - mean;
      return distance * distance;
    });
    const float scale = 1 / __builtin_sqrtf(variance[0] + n.epsilon);
    for (Size i = 0; i < n.columns; i += lanes) {
      const Size count = n.columns - i;
      Vec v = (load(input + i, count) - mean) * scale;
      if (n.weight != nullptr) {
        v *= load(n.weight + i, count);
      }
      if (n.bias != nullptr) {
        v += load(n.bias + i, count);
      }
      store(output + i, v, count);
    }
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
