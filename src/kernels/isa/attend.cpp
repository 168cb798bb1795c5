// Attention for one head: its keys and values are packed once, then each block of queries goes
// through two products and a softmax while its scores are in cache.

#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

constexpr Size blockQueries = 24;

/// Returns 0 for each of `count` keys that is kept, and minus infinity for the others.
TORCHLINK_INLINE Vec addendOf(const std::uint8_t* keep, Size count) {
  Bytes bytes{};
  if (count >= lanes) {
    __builtin_memcpy(&bytes, keep, lanes);
  } else {
    for (Size i = 0; i < count; ++i) {
      bytes[i] = keep[i];
    }
  }
  return widened(bytes) != 0 ? Vec{} : splat(-infinity);
}

/// Scales and masks one query's scores, and returns what to subtract before taking exponentials.
TORCHLINK_INLINE Vec maskRow(const Attention& a, Size query, float* scores) {
  const Size visible = a.causal ? least(a.keys, query + 1) : a.keys;
  Vec largest = splat(-infinity);
  for (Size i = 0; i < a.keys; i += lanes) {
    Vec v = load(scores + i) * a.scale;
    if (a.addend != nullptr) {
      v += load(a.addend + query * a.maskPitch + i, a.keys - i);
    } else if (a.keep != nullptr) {
      v += addendOf(a.keep + query * a.maskPitch + i, a.keys - i);
    }
    if (i + lanes > visible) {
      v = firstLanes(v, visible - i, -infinity);
    }
    store(scores + i, v);
    largest = atLeast(largest, v);
  }
  largest = maxOfLanes(largest);
  return largest == -infinity ? Vec{} : largest;
}

/// Leaves the softmax's numerators in the scores, and the parts of its denominators in `perRow`.
/// Each stage goes over all the rows, so that short rows' chains of latency overlap.
void exponentiate(const Attention& attention, Size first, Size rows, float* scores, Size pitch,
                  Vec* perRow) {
  const Attention a = attention;
  for (Size r = 0; r < rows; ++r) {
    perRow[r] = maskRow(a, first + r, scores + r * pitch);
  }
  for (Size r = 0; r < rows; ++r) {
    const Vec largest = perRow[r];
    Vec sum{};
    for (float* at = scores + r * pitch; at < scores + (r + 1) * pitch; at += lanes) {
      const Vec e = expOfNegative(load(at) - largest);
      store(at, e);
      sum += e;
    }
    perRow[r] = sum;
  }
}

/// Dividing the outputs is less work than dividing the scores.
void divide(const Attention& a, float* output, Size rows, const Vec* sums) {
  const Size depth = a.depth;
  for (Size r = 0; r < rows; ++r, output += a.outputPitch) {
    const Vec sum = sumOfLanes(sums[r]);
    const Vec factor = a.safe && sum[0] == 0 ? Vec{} : 1 / sum;
    for (Size i = 0; i < depth; i += lanes) {
      store(output + i, load(output + i, depth - i) * factor, depth - i);
    }
  }
}

}  // namespace

Size attentionScratch(Size keys, Size depth) {
  return roundUp(keys, lanes) * (depth + blockQueries) + keys * roundUp(depth, lanes);
}

void attend(const Attention& a, Range queries, float* scratch) {
  const Size pitch = roundUp(a.keys, lanes);
  float* keys = scratch;
  float* scores = keys + pitch * a.depth;
  float* values = scores + pitch * blockQueries;
  const Range keyPanels{0, divideUp(a.keys, panel)};
  const Range valuePanels{0, divideUp(a.depth, panel)};
  pack({a.key, a.depth, a.keys, a.keyStep, a.keyPitch}, keyPanels, keys);
  pack({a.value, a.keys, a.depth, a.valuePitch, a.valueStep}, valuePanels, values);

  Product scoring{};
  scoring.inputPitch = a.queryPitch;
  scoring.depth = a.depth;
  scoring.weights = keys;
  scoring.columns = pitch;
  scoring.output = scores;
  scoring.outputPitch = pitch;

  Product mixing{};
  mixing.input = scores;
  mixing.inputPitch = pitch;
  mixing.depth = a.keys;
  mixing.weights = values;
  mixing.columns = a.depth;
  mixing.outputPitch = a.outputPitch;

  for (Size first = queries.begin; first < queries.end; first += blockQueries) {
    const Size rows = least(blockQueries, queries.end - first);
    scoring.input = a.query + first * a.queryPitch;
    multiply(scoring, {0, rows}, keyPanels);
    Vec sums[blockQueries];
    exponentiate(a, first, rows, scores, pitch, sums);
    mixing.output = a.output + first * a.outputPitch;
    multiply(mixing, {0, rows}, valuePanels);
    divide(a, mixing.output, rows, sums);
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
