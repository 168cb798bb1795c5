// Winograd's F(4x4, 3x3): 36 multiplications for 16 outputs, in place of 144. Each 6 x 6 patch of
// input is transformed, each of its 36 points goes through a matrix product of its own, and the
// results are transformed back.

#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

constexpr float a = winogradInner;
constexpr float b = winogradOuter;

/// The points are in the order 0, a, -a, b, -b, infinity.
TORCHLINK_INLINE void toPoints(const Vec (&d)[6], Vec (&points)[6]) {
  const Vec evenA = d[4] - b * b * d[2];
  const Vec oddA = d[3] - b * b * d[1];
  const Vec evenB = d[4] - a * a * d[2];
  const Vec oddB = d[3] - a * a * d[1];
  points[0] = d[4] - (a * a + b * b) * d[2] + a * a * b * b * d[0];
  points[1] = evenA + a * oddA;
  points[2] = evenA - a * oddA;
  points[3] = evenB + b * oddB;
  points[4] = evenB - b * oddB;
  points[5] = d[5] - (a * a + b * b) * d[3] + a * a * b * b * d[1];
}

TORCHLINK_INLINE void fromPoints(const Vec (&m)[6], Vec (&outputs)[4]) {
  const Vec evenA = m[1] + m[2];
  const Vec oddA = m[1] - m[2];
  const Vec evenB = m[3] + m[4];
  const Vec oddB = m[3] - m[4];
  outputs[0] = m[0] + evenA + evenB;
  outputs[1] = a * oddA + b * oddB;
  outputs[2] = a * a * evenA + b * b * evenB;
  outputs[3] = m[5] + a * a * a * oddA + b * b * b * oddB;
}

/// Where a tile's first output is.
struct Place {
  Size image;
  Size y;
  Size x;
};

Place placeOf(const Window& window, Size tile) {
  const Size across = divideUp(window.x.output, 4);
  const Size down = divideUp(window.y.output, 4);
  return {tile / across / down, tile / across % down * 4, tile % across * 4};
}

void transformInput(const Product& p, Place place, float* points) {
  const auto [ys, xs] = *p.window;
  const float* pixels[6][6];
  for (Size i = 0; i < 6; ++i) {
    for (Size j = 0; j < 6; ++j) {
      const Size y = place.y + i - ys.padding;
      const Size x = place.x + j - xs.padding;
      const bool inside = y >= 0 && y < ys.input && x >= 0 && x < xs.input;
      pixels[i][j] =
          inside ? p.input + ((place.image * ys.input + y) * xs.input + x) * p.inputPitch : p.zeros;
    }
  }
  const Size depth = p.depth;
  for (Size c = 0; c < depth; c += lanes) {
    Vec half[6][6];
    for (Size i = 0; i < 6; ++i) {
      const auto at = [&](Size j) { return load(pixels[i][j] + c); };
      toPoints({at(0), at(1), at(2), at(3), at(4), at(5)}, half[i]);
    }
    for (Size j = 0; j < 6; ++j) {
      Vec whole[6];
      toPoints({half[0][j], half[1][j], half[2][j], half[3][j], half[4][j], half[5][j]}, whole);
      TORCHLINK_UNROLL
      for (Size i = 0; i < 6; ++i) {
        store(points + (i * 6 + j) * depth + c, whole[i]);
      }
    }
  }
}

/// Each output carries rounding errors as large as those of the largest in its tile. So they hold
/// only if the pixels' sums are finite and of like size.
bool areAlike(const Vec (&sizes)[4][4], Size height, Size width) {
  constexpr float mostRatio = 64;
  float smallest = infinity;
  float largest = 0;
  for (Size i = 0; i < 4; ++i) {
    for (Size j = 0; j < 4; ++j) {
      const float size = sumOfLanes(sizes[i][j])[0];
      if (!__builtin_isfinite(size)) {
        return false;
      }
      largest = size > largest ? size : largest;
      smallest = i < height && j < width && size < smallest ? size : smallest;
    }
  }
  return largest <= mostRatio * smallest;
}

/// Returns whether the outputs are accurate.
bool transformOutput(const Product& product, Place place, const float* points) {
  const Product p = product;
  const auto [ys, xs] = *p.window;
  const Size height = least(4, ys.output - place.y);
  const Size width = least(4, xs.output - place.x);
  const Size linePitch = xs.output * p.outputPitch;
  const Size origin = (place.image * ys.output + place.y) * linePitch + place.x * p.outputPitch;
  Vec sizes[4][4] = {};
  for (Size c = 0; c < p.columns; c += lanes) {
    Vec half[6][4];
    for (Size j = 0; j < 6; ++j) {
      const auto at = [&](Size i) { return load(points + (i * 6 + j) * p.columns + c); };
      fromPoints({at(0), at(1), at(2), at(3), at(4), at(5)}, half[j]);
    }
    const Vec bias = p.bias != nullptr ? load(p.bias + c) : Vec{};
    for (Size i = 0; i < 4; ++i) {
      Vec sums[4];
      fromPoints({half[0][i], half[1][i], half[2][i], half[3][i], half[4][i], half[5][i]}, sums);
      TORCHLINK_UNROLL
      for (Size j = 0; j < 4; ++j) {
        sizes[i][j] += magnitude(sums[j]);
        if (i < height && j < width) {
          const Size at = origin + i * linePitch + j * p.outputPitch + c;
          const Vec sum = sums[j] + bias;
          store(p.output + at, p.residual != nullptr ? sum + load(p.residual + at) : sum);
        }
      }
    }
  }
  for (Size i = 0; i < height; ++i) {
    activate(p.activation, p.output + origin + i * linePitch, p.outputPitch, width, p.columns);
  }
  return areAlike(sizes, height, width);
}

}  // namespace

bool convolveTiles(const Product& p, Range tiles, float* scratch) {
  const Size count = tiles.end - tiles.begin;
  float* inputs = scratch;
  float* outputs = scratch + count * 36 * p.depth;
  for (Size t = 0; t < count; ++t) {
    transformInput(p, placeOf(*p.window, tiles.begin + t), inputs + t * 36 * p.depth);
  }
  Product point{};
  point.inputPitch = 36 * p.depth;
  point.depth = p.depth;
  point.columns = p.columns;
  point.outputPitch = 36 * p.columns;
  for (Size i = 0; i < 36; ++i) {
    point.input = inputs + i * p.depth;
    point.weights = p.weights + i * p.depth * p.columns;
    point.nextWeights = i < 35 ? point.weights + p.depth * p.columns : nullptr;
    point.output = outputs + i * p.columns;
    multiply(point, {0, count}, {0, divideUp(p.columns, panel)});
  }
  for (Size t = 0; t < count; ++t) {
    if (!transformOutput(p, placeOf(*p.window, tiles.begin + t), outputs + t * 36 * p.columns)) {
      return false;
    }
  }
  return true;
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
