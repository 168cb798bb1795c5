// The matrix product behind linear layers, convolutions and attention.
//
// A tile of sums, 6 rows by one panel, stays in registers while a slice of the panel streams past
// it. A slice and a block of input rows fit in L2 together. While the block's tiles go through one
// slice, each prefetches its share of the next, so weights arrive from memory at an even pace.

#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

constexpr Size tileRows = 6;
constexpr Size blockRows = 24 * tileRows;
constexpr Size sliceDepth = 768;
constexpr Size sliceTaps = 25;
constexpr Size lineFloats = 16;

struct Tile {
  /// For each row, where each of its taps starts.
  const float* const* inputs;
  Size taps;
  Size depth;
  const float* weights;
  /// What to prefetch, and how many bytes of it for each step of depth.
  std::uintptr_t ahead;
  Size aheadStep;
  /// The sums' first values.
  const float* start;
  Size startPitch;
  const float* residual;
  float* output;
  Size outputPitch;
  const Activation* clamp;
};

template <Size Rows, Size Vectors>
void runTile(const Tile& tile) {
  Vec sums[Rows][Vectors];
  TORCHLINK_UNROLL
  for (Size r = 0; r < Rows; ++r) {
    TORCHLINK_UNROLL
    for (Size v = 0; v < Vectors; ++v) {
      sums[r][v] = load(tile.start + r * tile.startPitch + v * lanes);
    }
    TORCHLINK_UNROLL
    for (Size i = 0; i < Vectors * lanes; i += lineFloats) {
      __builtin_prefetch(tile.output + r * tile.outputPitch + i);
      if (tile.residual != nullptr) {
        __builtin_prefetch(tile.residual + r * tile.outputPitch + i);
      }
    }
  }

  const float* weights = tile.weights;
  std::uintptr_t ahead = tile.ahead;
  const Size aheadStep = tile.aheadStep;
  const Size depth = tile.depth;
  for (Size tap = 0; tap < tile.taps; ++tap) {
    const float* inputs[Rows];
    TORCHLINK_UNROLL
    for (Size r = 0; r < Rows; ++r) {
      inputs[r] = tile.inputs[r * tile.taps + tap];
    }
    for (Size k = 0; k < depth; ++k, weights += Vectors * lanes, ahead += aheadStep) {
      __builtin_prefetch(reinterpret_cast<const char*>(ahead), 0, 2);
      if constexpr (Vectors * lanes > lineFloats) {
        __builtin_prefetch(reinterpret_cast<const char*>(ahead + 64), 0, 2);
      }
      Vec w[Vectors];
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        w[v] = load(weights + v * lanes);
      }
      TORCHLINK_UNROLL
      for (Size r = 0; r < Rows; ++r) {
        const Vec x = splat(inputs[r][k]);
        TORCHLINK_UNROLL
        for (Size v = 0; v < Vectors; ++v) {
          sums[r][v] += x * w[v];
        }
      }
    }
  }

  const float* const residual = tile.residual;
  float* const output = tile.output;
  const Size pitch = tile.outputPitch;
  const Vec low = splat(tile.clamp != nullptr ? tile.clamp->a : -infinity);
  const Vec high = splat(tile.clamp != nullptr ? tile.clamp->b : infinity);
  TORCHLINK_UNROLL
  for (Size r = 0; r < Rows; ++r) {
    TORCHLINK_UNROLL
    for (Size v = 0; v < Vectors; ++v) {
      const Size at = r * pitch + v * lanes;
      const Vec sum = residual != nullptr ? sums[r][v] + load(residual + at) : sums[r][v];
      store(output + at, atMost(atLeast(sum, low), high));
    }
  }
}

using TileFunction = void (*)(const Tile&);

template <Size... I>
TileFunction tileFunction(Size rows, Size vectors, std::integer_sequence<Size, I...> /*shapes*/) {
  static constexpr TileFunction functions[] = {
      runTile<I / panelVectors + 1, I % panelVectors + 1>...};
  return functions[(rows - 1) * panelVectors + vectors - 1];
}

/// A part of the sum: some whole taps, or some of one tap's depth.
struct Slice {
  Size firstTap;
  Size taps;
  Size firstDepth;
  Size depth;
};

/// Computes a block of rows.
class Block {
 public:
  Block(const Product& product, Range rows)
      : p_(product),
        firstRow_(rows.begin),
        rows_(rows.end - rows.begin),
        taps_(p_.window != nullptr ? p_.window->y.taps * p_.window->x.taps : 1) {}

  void run(Range panels) {
    for (Slice slice = sliceAt(0, 0); slice.taps > 0;) {
      const Slice next = slice.firstDepth + slice.depth < p_.depth
                             ? sliceAt(slice.firstTap, slice.firstDepth + slice.depth)
                             : sliceAt(slice.firstTap + slice.taps, 0);
      findInputs(slice);
      for (Size i = panels.begin; i < panels.end; ++i) {
        const float* ahead = i + 1 < panels.end ? weightsOf(i + 1, slice)
                             : next.taps > 0    ? weightsOf(panels.begin, next)
                                                : nullptr;
        runPanel(i, slice, next.taps == 0, ahead);
      }
      slice = next;
    }
  }

 private:
  Slice sliceAt(Size tap, Size depth) const {
    if (p_.depth > sliceDepth) {
      const Size even = roundUp(divideUp(p_.depth, divideUp(p_.depth, sliceDepth)), lineFloats);
      return {tap, least(1, taps_ - tap), depth, least(even, p_.depth - depth)};
    }
    const Size most = taps_ == 1 ? 1 : least(sliceTaps, sliceDepth / p_.depth);
    return {tap, least(most, taps_ - tap), 0, p_.depth};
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
    for (Size t = 0; t < slice.taps; ++t) {
      const Size top = (slice.firstTap + t) / xs.taps * ys.dilation - ys.padding;
      const Size left = (slice.firstTap + t) % xs.taps * xs.dilation - xs.padding;
      Size column = firstRow_ % xs.output;
      Size line = firstRow_ / xs.output % ys.output;
      Size image = firstRow_ / xs.output / ys.output;
      for (Size r = 0; r < rows_; ++r) {
        const Size y = line * ys.stride + top;
        const Size x = column * xs.stride + left;
        const bool inside = y >= 0 && y < ys.input && x >= 0 && x < xs.input;
        inputs_[r * slice.taps + t] =
            inside ? input + ((image * ys.input + y) * xs.input + x) * p_.inputPitch : p_.zeros;
        if (++column == xs.output) {
          column = 0;
          if (++line == ys.output) {
            line = 0;
            ++image;
          }
        }
      }
    }
  }

  void runPanel(Size index, const Slice& slice, bool last, const float* ahead) {
    static constexpr float noBias[panel] = {};
    const Size column = index * panel;
    const Size width = widthOf(index);
    const bool ragged = column + width > p_.columns;
    const bool first = slice.firstTap == 0 && slice.firstDepth == 0;
    const bool finishes = last && !ragged;
    const bool clamps = p_.activation.kind == Activation::Kind::Clamp;
    const Size origin = firstRow_ * p_.outputPitch + column;
    const Size tiles = divideUp(rows_, tileRows);
    const bool prefetches = ahead != nullptr && tiles > 1;

    Tile tile{.inputs = inputs_,
              .taps = slice.taps,
              .depth = slice.depth,
              .weights = weightsOf(index, slice),
              .ahead = reinterpret_cast<std::uintptr_t>(prefetches ? ahead : noBias),
              .aheadStep = prefetches ? divideUp(panel * sizeof(float), tiles) : 0,
              .start = p_.bias != nullptr ? p_.bias + column : noBias,
              .startPitch = 0,
              .residual = finishes && p_.residual != nullptr ? p_.residual + origin : nullptr,
              .output = ragged ? ragged_ : p_.output + origin,
              .outputPitch = ragged ? panel : p_.outputPitch,
              .clamp = finishes && clamps ? &p_.activation : nullptr};
    // Tiles of nearly equal height: a short one would leave the multipliers waiting.
    const Size shortest = rows_ / tiles;
    const Size taller = rows_ % tiles;
    for (Size t = 0; t < tiles; ++t) {
      const Size rows = shortest + (t < taller ? 1 : 0);
      if (!first) {
        tile.start = tile.output;
        tile.startPitch = tile.outputPitch;
      }
      tileFunction(rows, width / lanes,
                   std::make_integer_sequence<Size, tileRows * panelVectors>{})(tile);
      if (finishes && !clamps && p_.activation.kind != Activation::Kind::None) {
        activate(p_.activation, tile.output, tile.outputPitch, rows, width / lanes);
      }
      tile.inputs += rows * slice.taps;
      tile.ahead += tile.aheadStep * slice.taps * slice.depth;
      tile.output += rows * tile.outputPitch;
      if (tile.residual != nullptr) {
        tile.residual += rows * tile.outputPitch;
      }
    }
    if (last && ragged) {
      finishRagged(origin, p_.columns - column);
    }
  }

  void finishRagged(Size origin, Size count) {
    for (Size r = 0; r < rows_; ++r) {
      float* sums = ragged_ + r * panel;
      const Size at = origin + r * p_.outputPitch;
      for (Size i = 0; p_.residual != nullptr && i < count; i += lanes) {
        store(sums + i, load(sums + i) + load(p_.residual + at + i, count - i));
      }
      activate(p_.activation, sums, 0, 1, divideUp(count, lanes));
      __builtin_memcpy(p_.output + at, sums, count * sizeof(float));
    }
  }

  const Product& p_;
  Size firstRow_;
  Size rows_;
  Size taps_;
  const float* inputs_[blockRows * sliceTaps];
  /// The sums of a last panel that ends inside a vector, which must not be stored whole.
  alignas(Vec) float ragged_[blockRows * panel];
};

}  // namespace

void multiply(const Product& product, Range rows, Range panels) {
  const Size count = rows.end - rows.begin;
  if (count <= 0) {
    return;
  }
  const Size even = roundUp(divideUp(count, divideUp(count, blockRows)), tileRows);
  for (Size row = rows.begin; row < rows.end; row += even) {
    Block(product, {row, least(row + even, rows.end)}).run(panels);
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
