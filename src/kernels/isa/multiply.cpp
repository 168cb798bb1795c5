// The matrix product behind linear layers, convolutions and attention.
//
// A slice of one panel's weights and a block of input rows fit in L2 together. While the block's
// tiles go through one slice, each prefetches its share of the next, so weights arrive from memory
// at an even pace.

#include "kernels/isa/tile.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

constexpr Size sliceDepth = 768;
constexpr Size sliceTaps = 25;

/// A part of the sum: some whole taps, or some of one tap's depth.
struct Slice {
  Size firstTap;
  Size taps;
  Size firstDepth;
  Size depth;
};

/// Lists the lanes that are not zero, counted from `first`, and returns how many. It may write as
/// many numbers as there are lanes.
TORCHLINK_INLINE Size listNonzero(Vec v, Size first, std::int32_t* list) {
  const Ints places = numbered(Lanes{}) + static_cast<std::int32_t>(first);
#if defined(__AVX512F__) && TORCHLINK_LANES == 16
  const __mmask16 found = _mm512_cmp_ps_mask(v, Vec{}, _CMP_NEQ_UQ);
  _mm512_storeu_si512(list,
                      _mm512_maskz_compress_epi32(found, __builtin_bit_cast(__m512i, places)));
  return __builtin_popcount(found);
#else
  const Ints found = v != 0;
  Size count = 0;
  TORCHLINK_UNROLL
  for (Size i = 0; i < lanes; ++i) {
    list[count] = places[i];
    count -= found[i];
  }
  return count;
#endif
}

/// Computes a block of rows.
class Block {
 public:
  Block(const Product& product, Range rows, const TileFunction* tiles)
      : p_(product),
        tileFunctions_(tiles),
        firstRow_(rows.begin),
        rows_(rows.end - rows.begin),
        taps_(p_.window != nullptr ? p_.window->y.taps * p_.window->x.taps : 1) {}

  void run(Range panels) {
    for (Slice slice = sliceAt(0, 0); slice.taps > 0;) {
      const Slice next = slice.firstDepth + slice.depth < p_.depth
                             ? sliceAt(slice.firstTap, slice.firstDepth + slice.depth)
                             : sliceAt(slice.firstTap + slice.taps, 0);
      findInputs(slice);
      pickCount_ = rows_ == 1 && p_.skipsZeros && p_.window == nullptr ? pick(slice.depth) : -1;
      for (Size i = panels.begin, count = 0; i < panels.end; i += count) {
        count = panelsAtOnce(i, panels.end);
        const float* ahead = i + count < panels.end ? weightsOf(i + count, slice)
                             : next.taps > 0        ? weightsOf(panels.begin, next)
                                                    : p_.nextWeights;
        runPanels(i, count, slice, next.taps == 0, ahead);
      }
      slice = next;
    }
  }

 private:
  Slice sliceAt(Size tap, Size depth) const {
    if (p_.depth > sliceDepth && p_.scales == nullptr) {
      const Size even = roundUp(divideUp(p_.depth, divideUp(p_.depth, sliceDepth)), lineFloats);
      return {tap, least(1, taps_ - tap), depth, least(even, p_.depth - depth)};
    }
    const Size most = taps_ == 1 ? 1 : least(sliceTaps, sliceDepth / p_.depth);
    return {tap, least(most, taps_ - tap), 0, p_.depth};
  }

  Size panelsAtOnce(Size index, Size end) const {
    constexpr Size wide = wideVectors / panelVectors;
    const bool suits = rows_ == 1 && p_.scales == nullptr && !p_.halves && !p_.depthwise;
    return suits && index + wide <= least(end, p_.columns / panel) ? wide : 1;
  }

  Size widthOf(Size index) const {
    return least(panel, roundUp(p_.columns - index * panel, lanes));
  }

  const float* weightsOf(Size index, const Slice& slice) const {
    return p_.weights + index * panel * taps_ * p_.depth +
           (slice.firstTap * p_.depth + slice.firstDepth) * widthOf(index);
  }

  void findInputs(const Slice& slice) {
    const float* input = p_.input + slice.firstDepth;
    if (p_.window == nullptr) {
      for (Size r = 0; r < rows_; ++r) {
        inputs_[r] = input + (firstRow_ + r) * p_.inputPitch;
      }
      return;
    }
    const auto [ys, xs] = *p_.window;
    for (Size r = 0; r < rows_;) {
      const Size line = (firstRow_ + r) / xs.output;
      const Size column = (firstRow_ + r) % xs.output;
      const Size count = least(xs.output - column, rows_ - r);
      const float* image = input + line / ys.output * ys.input * xs.input * p_.inputPitch;
      const Size top = line % ys.output * ys.stride - ys.padding;
      Size tapY = slice.firstTap / xs.taps;
      Size tapX = slice.firstTap % xs.taps;
      for (Size t = 0; t < slice.taps; ++t) {
        const Size y = top + tapY * ys.dilation;
        const Size x = column * xs.stride - xs.padding + tapX * xs.dilation;
        const bool inside = y >= 0 && y < ys.input;
        findPixels(inside ? image + y * xs.input * p_.inputPitch : nullptr, x, count,
                   inputs_ + t * blockRows + r);
        if (++tapX == xs.taps) {
          tapX = 0;
          ++tapY;
        }
      }
      r += count;
    }
  }

  /// Finds the pixels under one tap along a line of the input, which is null in the padding.
  void findPixels(const float* line, Size x, Size count, const float** found) const {
    const Size width = line != nullptr ? p_.window->x.input : 0;
    const Size stride = p_.window->x.stride;
    const Size pitch = p_.inputPitch;
    const float* const zeros = p_.zeros;
    for (Size i = 0; i < count; ++i, x += stride) {
      found[i] = x >= 0 && x < width ? line + x * pitch : zeros;
    }
  }

  /// A lone row's time goes into loading weights, and after a ReLU half of them meet a zero.
  /// Lists its other numbers and returns their count, or -1 if the zeros are too few to matter.
  Size pick(Size depth) {
    Size count = 0;
    for (Size k = 0; k < depth; k += lanes) {
      count += listNonzero(load(inputs_[0] + k, depth - k), k, picks_ + count);
    }
    return 4 * count <= 3 * depth ? count : -1;
  }

  void runPanels(Size index, Size count, const Slice& slice, bool last, const float* ahead) {
    static constexpr float noBias[wideVectors * lanes] = {};
    const Size column = index * panel;
    const Size columns = least(count * panel, p_.columns - column);
    const Size vectors = divideUp(columns, lanes);
    const bool first = slice.firstTap == 0 && slice.firstDepth == 0;
    const bool clamps = last && p_.activation.kind == Activation::Kind::Clamp;
    const bool activates = last && !clamps && p_.activation.kind != Activation::Kind::None;
    const Size origin = firstRow_ * p_.outputPitch + column;
    const Size tiles = divideUp(rows_, tileRows);
    const bool prefetches = ahead != nullptr && tiles > 1;

    Tile tile{.inputs = inputs_,
              .taps = slice.taps,
              .depth = pickCount_ >= 0 ? pickCount_ : slice.depth,
              .picks = picks_,
              .channel = column,
              .weights = weightsOf(index, slice),
              .panelPitch = panel * taps_ * p_.depth,
              .lastCount = columns - (vectors - 1) * lanes,
              .ahead = reinterpret_cast<std::uintptr_t>(prefetches ? ahead : noBias),
              .aheadStep = prefetches ? divideUp(panel * sizeof(float), tiles) : 0,
              .start = p_.bias != nullptr ? p_.bias + column : noBias,
              .startPitch = 0,
              .residual = last && p_.residual != nullptr ? p_.residual + origin : nullptr,
              .output = p_.output + origin,
              .outputPitch = p_.outputPitch,
              .low = clamps ? p_.activation.a : -infinity,
              .high = clamps ? p_.activation.b : infinity,
              .scales = {}};
    if (const Scales* scales = p_.scales) {
      tile.scales = {scales->rows + firstRow_, scales->steps + column, scales->sums + column};
    }
    // Tiles of nearly equal height: a short one would leave the multipliers waiting.
    const Size shortest = rows_ / tiles;
    const Size taller = rows_ % tiles;
    for (Size t = 0; t < tiles; ++t) {
      const Size rows = shortest + (t < taller ? 1 : 0);
      if (!first) {
        tile.start = tile.output;
        tile.startPitch = tile.outputPitch;
      }
      if (count > 1 && pickCount_ >= 0) {
        Sums<1, wideVectors>::run<Sweep::Picked>(tile);
      } else if (count > 1) {
        Sums<1, wideVectors>::run<Sweep::Floats>(tile);
      } else if (pickCount_ >= 0) {
        tileFunctions<Sweep::Picked, 1>()[vectors - 1](tile);
      } else {
        tileFunctions_[(rows - 1) * panelVectors + vectors - 1](tile);
      }
      if (activates) {
        activate(p_.activation, tile.output, tile.outputPitch, rows, columns);
      }
      tile.inputs += rows;
      tile.ahead += tile.aheadStep * slice.taps * slice.depth;
      tile.output += rows * tile.outputPitch;
      if (tile.scales.rows != nullptr) {
        tile.scales.rows += rows;
      }
      if (tile.residual != nullptr) {
        tile.residual += rows * tile.outputPitch;
      }
    }
  }

  const Product& p_;
  const TileFunction* tileFunctions_;
  Size firstRow_;
  Size rows_;
  Size taps_;
  const float* inputs_[sliceTaps * blockRows];
  std::int32_t picks_[sliceDepth + lanes];
  Size pickCount_ = -1;
};

template <Sweep Bytes>
void multiplyBlocks(const Product& product, Range rows, Range panels) {
  const TileFunction* tiles = product.scales != nullptr ? tileFunctions<Bytes>()
                              : product.halves          ? tileFunctions<Sweep::Halves>()
                              : product.depthwise       ? tileFunctions<Sweep::Channels>()
                                                        : tileFunctions<Sweep::Floats>();
  const Size count = rows.end - rows.begin;
  if (count <= 0) {
    return;
  }
  const Size even = roundUp(divideUp(count, divideUp(count, blockRows)), tileRows);
  for (Size row = rows.begin; row < rows.end; row += even) {
    Block(product, {row, least(row + even, rows.end)}, tiles).run(panels);
  }
}

}  // namespace

void multiply(const Product& product, Range rows, Range panels) {
  multiplyBlocks<Sweep::Bytes>(product, rows, panels);
}

void multiplyWithVnni(const Product& product, Range rows, Range panels) {
  multiplyBlocks<Sweep::BytesWithVnni>(product, rows, panels);
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
