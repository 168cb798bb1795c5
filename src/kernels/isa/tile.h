#pragma once

// The innermost loops: a tile of sums, up to 6 rows by one panel, stays in registers while a slice
// of the panel's weights streams past it.

#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {

inline constexpr Size tileRows = 6;
inline constexpr Size blockRows = 24 * tileRows;
inline constexpr Size lineFloats = 16;

struct Tile {
  /// Where each row's input starts. Those for the next tap are `blockRows` further on.
  const float* const* inputs;
  Size taps;
  Size depth;
  /// For a depthwise tile, its first channel.
  Size channel;
  const float* weights;
  /// How many columns the last vector holds.
  Size lastCount;
  /// What to prefetch, and how many bytes of it for each step of depth.
  std::uintptr_t ahead;
  Size aheadStep;
  /// The sums' first values.
  const float* start;
  Size startPitch;
  const float* residual;
  float* output;
  Size outputPitch;
  float low;
  float high;
};

template <Size Rows, Size Vectors>
class Sums {
 public:
  static void runDense(const Tile& tile) {
    Sums sums(tile);
    sums.addProducts(tile);
    sums.finish(tile);
  }

  static void runDepthwise(const Tile& tile) {
    Sums sums(tile);
    sums.addChannels(tile);
    sums.finish(tile);
  }

 private:
  TORCHLINK_INLINE explicit Sums(const Tile& tile) : lastCount_(tile.lastCount) {
    TORCHLINK_UNROLL
    for (Size r = 0; r < Rows; ++r) {
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        sums_[r][v] = load(tile.start + r * tile.startPitch + v * lanes, countOf(v));
      }
      TORCHLINK_UNROLL
      for (Size i = 0; i < Vectors * lanes; i += lineFloats) {
        __builtin_prefetch(tile.output + r * tile.outputPitch + i);
        if (tile.residual != nullptr) {
          __builtin_prefetch(tile.residual + r * tile.outputPitch + i);
        }
      }
    }
  }

  TORCHLINK_INLINE Size countOf(Size v) const { return v + 1 < Vectors ? lanes : lastCount_; }

  TORCHLINK_INLINE void addProducts(const Tile& tile) {
    const float* weights = tile.weights;
    std::uintptr_t ahead = tile.ahead;
    const Size aheadStep = tile.aheadStep;
    const Size depth = tile.depth;
    for (Size tap = 0; tap < tile.taps; ++tap) {
      const float* inputs[Rows];
      TORCHLINK_UNROLL
      for (Size r = 0; r < Rows; ++r) {
        inputs[r] = tile.inputs[tap * blockRows + r];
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
            sums_[r][v] += x * w[v];
          }
        }
      }
    }
  }

  TORCHLINK_INLINE void addChannels(const Tile& tile) {
    for (Size tap = 0; tap < tile.taps; ++tap) {
      const float* weights = tile.weights + tap * Vectors * lanes;
      TORCHLINK_UNROLL
      for (Size r = 0; r < Rows; ++r) {
        const float* input = tile.inputs[tap * blockRows + r] + tile.channel;
        TORCHLINK_UNROLL
        for (Size v = 0; v < Vectors; ++v) {
          sums_[r][v] += load(input + v * lanes, countOf(v)) * load(weights + v * lanes);
        }
      }
    }
  }

  TORCHLINK_INLINE void finish(const Tile& tile) const {
    const float* const residual = tile.residual;
    float* const output = tile.output;
    const Size pitch = tile.outputPitch;
    const Vec low = splat(tile.low);
    const Vec high = splat(tile.high);
    TORCHLINK_UNROLL
    for (Size r = 0; r < Rows; ++r) {
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        const Size at = r * pitch + v * lanes;
        Vec sum = sums_[r][v];
        if (residual != nullptr) {
          sum += load(residual + at, countOf(v));
        }
        store(output + at, atMost(atLeast(sum, low), high), countOf(v));
      }
    }
  }

  Vec sums_[Rows][Vectors];
  Size lastCount_;
};

using TileFunction = void (*)(const Tile&);

template <Size... I>
TileFunction tileFunction(Size rows, Size vectors, bool depthwise,
                          std::integer_sequence<Size, I...> /*shapes*/) {
  static constexpr TileFunction dense[] = {
      Sums<I / panelVectors + 1, I % panelVectors + 1>::runDense...};
  static constexpr TileFunction channelwise[] = {
      Sums<I / panelVectors + 1, I % panelVectors + 1>::runDepthwise...};
  return (depthwise ? channelwise : dense)[(rows - 1) * panelVectors + vectors - 1];
}

inline TileFunction tileFunction(Size rows, Size vectors, bool depthwise) {
  return tileFunction(rows, vectors, depthwise,
                      std::make_integer_sequence<Size, tileRows * panelVectors>{});
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
