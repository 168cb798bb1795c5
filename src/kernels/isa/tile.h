#pragma once

// The innermost loops: a tile of sums, up to 6 rows by one panel, stays in registers while a slice
// of the panel's weights streams past it.

#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {

inline constexpr Size tileRows = 6;
inline constexpr Size blockRows = 24 * tileRows;
inline constexpr Size lineFloats = 16;
/// A lone row takes several panels at once, or its few sums would each wait for the last addition.
inline constexpr Size wideVectors = 8;

/// How a tile combines its inputs with its weights.
enum class Sweep : std::uint8_t { Floats, Picked, Channels, Halves, Bytes, BytesWithVnni };

inline constexpr Ints pairsOfOnes = Ints{} + 0x10001;

/// Adds to each lane the four products of x's unsigned bytes with w's signed ones.
template <Sweep Kind>
TORCHLINK_INLINE Ints addBytes(Ints sum, [[maybe_unused]] Vec x, [[maybe_unused]] Vec w) {
  // As assembly, VNNI needs no build of its own, and GCC 12 does not copy the sum around it.
#if defined(__AVX512F__) && TORCHLINK_LANES == 16
  if constexpr (Kind == Sweep::BytesWithVnni) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(x), "v"(w));
  } else {
    const __m512i pairs =
        _mm512_maddubs_epi16(__builtin_bit_cast(__m512i, x), __builtin_bit_cast(__m512i, w));
    asm("vpaddd %1, %0, %0" : "+v"(sum) : "v"(_mm512_madd_epi16(pairs, _mm512_set1_epi16(1))));
  }
#elif defined(__AVX2__) && TORCHLINK_LANES == 8
  if constexpr (Kind == Sweep::BytesWithVnni) {
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(x), "x"(w));
  } else {
    Ints pairs;
    asm("vpmaddubsw %3, %2, %1; vpmaddwd %4, %1, %1; vpaddd %1, %0, %0"
        : "+x"(sum), "=&x"(pairs)
        : "x"(x), "x"(w), "m"(pairsOfOnes));
  }
#endif
  return sum;
}

/// Adds to each lane the two products of x's bfloat16 numbers with w's.
TORCHLINK_INLINE Vec addHalves(Vec sum, [[maybe_unused]] Vec x, [[maybe_unused]] Vec w) {
#if defined(__AVX512F__) && TORCHLINK_LANES == 16
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(w));
#endif
  return sum;
}

struct Tile {
  /// Where each row's input starts. Those for the next tap are `blockRows` further on.
  const float* const* inputs;
  Size taps;
  Size depth;
  /// For a lone row with many zeros, where its other numbers are. `depth` then counts those.
  const std::int32_t* picks;
  /// For a depthwise tile, its first channel.
  Size channel;
  const float* weights;
  /// How far apart the panels of a wide tile are.
  Size panelPitch;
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
  /// For int8, from the tile's first row and column on.
  Scales scales;
};

template <Size Rows, Size Vectors>
class Sums {
 public:
  template <Sweep Kind>
  static void run(const Tile& tile) {
    Sums sums(tile);
    if constexpr (Kind == Sweep::Floats) {
      sums.start(tile);
      addProducts(tile, sums.sums_, [](Vec sum, Vec x, Vec w) { return sum + x * w; });
    } else if constexpr (Kind == Sweep::Picked) {
      sums.start(tile);
      sums.addPicked(tile);
    } else if constexpr (Kind == Sweep::Halves) {
      sums.start(tile);
      addProducts(tile, sums.sums_, [](Vec sum, Vec x, Vec w) { return addHalves(sum, x, w); });
    } else if constexpr (Kind == Sweep::Channels) {
      sums.start(tile);
      sums.addChannels(tile);
    } else {
      Ints counts[Rows][Vectors] = {};
      addProducts(tile, counts, [](Ints sum, Vec x, Vec w) { return addBytes<Kind>(sum, x, w); });
      sums.scale(tile, counts);
    }
    sums.finish(tile);
  }

 private:
  TORCHLINK_INLINE explicit Sums(const Tile& tile) : lastCount_(tile.lastCount) {
    TORCHLINK_UNROLL
    for (Size r = 0; r < Rows; ++r) {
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

  TORCHLINK_INLINE Vec firstValue(const Tile& tile, Size r, Size v) const {
    return load(tile.start + r * tile.startPitch + v * lanes, countOf(v));
  }

  TORCHLINK_INLINE void start(const Tile& tile) {
    TORCHLINK_UNROLL
    for (Size r = 0; r < Rows; ++r) {
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        sums_[r][v] = firstValue(tile, r, v);
      }
    }
  }

  /// Turns the sums of products of bytes into floats, and adds the outliers' share.
  TORCHLINK_INLINE void scale(const Tile& tile, const Ints (&counts)[Rows][Vectors]) {
    TORCHLINK_UNROLL
    for (Size r = 0; r < Rows; ++r) {
      const RowScale& row = tile.scales.rows[r];
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        const Vec count = __builtin_convertvector(counts[r][v], Vec);
        sums_[r][v] = (count + row.offset * load(tile.scales.sums + v * lanes)) * row.step;
      }
      for (std::int32_t i = 0; i < row.count; ++i) {
        const auto [word, shift, value] = row.outliers[i];
        TORCHLINK_UNROLL
        for (Size v = 0; v < Vectors; ++v) {
          const Vec words = load(tile.weights + (word * Vectors + v) * lanes);
          const Ints bytes = __builtin_bit_cast(Ints, __builtin_bit_cast(Words, words) << shift);
          sums_[r][v] += value * __builtin_convertvector(bytes >> 24, Vec);
        }
      }
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        sums_[r][v] = sums_[r][v] * load(tile.scales.steps + v * lanes) + firstValue(tile, r, v);
      }
    }
  }

  template <class Sum, class Add>
  TORCHLINK_INLINE static void addProducts(const Tile& tile, Sum (&sums)[Rows][Vectors], Add add) {
    constexpr Size inPanel = least(Vectors, panelVectors);
    const float* weights = tile.weights;
    const Size panelPitch = tile.panelPitch;
    std::uintptr_t ahead = tile.ahead;
    const Size aheadStep = tile.aheadStep;
    const Size depth = tile.depth;
    for (Size tap = 0; tap < tile.taps; ++tap) {
      const float* inputs[Rows];
      TORCHLINK_UNROLL
      for (Size r = 0; r < Rows; ++r) {
        inputs[r] = tile.inputs[tap * blockRows + r];
      }
      for (Size k = 0; k < depth; ++k, weights += inPanel * lanes, ahead += aheadStep) {
        __builtin_prefetch(reinterpret_cast<const char*>(ahead), 0, 2);
        if constexpr (inPanel * lanes > lineFloats) {
          __builtin_prefetch(reinterpret_cast<const char*>(ahead + 64), 0, 2);
        }
        Vec w[Vectors];
        TORCHLINK_UNROLL
        for (Size v = 0; v < Vectors; ++v) {
          w[v] = load(weights + v / inPanel * panelPitch + v % inPanel * lanes);
        }
        TORCHLINK_UNROLL
        for (Size r = 0; r < Rows; ++r) {
          const Vec x = broadcast(inputs[r] + k);
          TORCHLINK_UNROLL
          for (Size v = 0; v < Vectors; ++v) {
            sums[r][v] = add(sums[r][v], x, w[v]);
          }
        }
      }
    }
  }

  TORCHLINK_INLINE void addPicked(const Tile& tile) {
    constexpr Size inPanel = least(Vectors, panelVectors);
    for (Size i = 0; i < tile.depth; ++i) {
      const Size k = tile.picks[i];
      const Vec x = broadcast(tile.inputs[0] + k);
      const float* weights = tile.weights + k * inPanel * lanes;
      TORCHLINK_UNROLL
      for (Size v = 0; v < Vectors; ++v) {
        sums_[0][v] += x * load(weights + v / inPanel * tile.panelPitch + v % inPanel * lanes);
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

template <Sweep Kind, Size... I>
const TileFunction* tileFunctions(std::integer_sequence<Size, I...> /*shapes*/) {
  static constexpr TileFunction functions[] = {
      Sums<I / panelVectors + 1, I % panelVectors + 1>::template run<Kind>...};
  return functions;
}

/// Returns a function for each count of rows and, within that, of vectors.
template <Sweep Kind, Size MostRows = tileRows>
const TileFunction* tileFunctions() {
  return tileFunctions<Kind>(std::make_integer_sequence<Size, MostRows * panelVectors>{});
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
