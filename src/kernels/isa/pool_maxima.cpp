#include "kernels/isa/isa.h"

namespace torchlink::kernels::TORCHLINK_ISA {
namespace {

/// Returns the input positions under a window without dilation, less the padding.
Range covered(const Axis& axis, Size output) {
  const Size start = output * axis.stride - axis.padding;
  return {start < 0 ? 0 : start, least(start + axis.taps, axis.input)};
}

}  // namespace

void poolMaxima(const Pooling& pooling, Range lines) {
  const auto [ys, xs] = pooling.window;
  const Size channels = pooling.channels;
  float* output = pooling.output + lines.begin * xs.output * channels;
  for (Size line = lines.begin; line < lines.end; ++line) {
    const float* image = pooling.input + line / ys.output * ys.input * xs.input * channels;
    const Range down = covered(ys, line % ys.output);
    for (Size column = 0; column < xs.output; ++column, output += channels) {
      const Range across = covered(xs, column);
      for (Size c = 0; c < channels; c += lanes) {
        Vec largest = splat(-infinity);
        for (Size y = down.begin; y < down.end; ++y) {
          for (Size x = across.begin; x < across.end; ++x) {
            const Vec v = load(image + (y * xs.input + x) * channels + c, channels - c);
            // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
            largest = v != v ? v : atLeast(largest, v);
          }
        }
        store(output + c, largest, channels - c);
      }
    }
  }
}

}  // namespace torchlink::kernels::TORCHLINK_ISA
