#pragma once

// Float32 kernels on plain memory. Each runs on the calling thread, on the part that it is given.
// A result's bits never depend on how the work was divided.
//
// This header is compiled for several instruction sets, so it defines no function: the linker could
// keep a copy that the processor cannot run.

#include <cstdint>

namespace torchlink::kernels {

using Size = std::int64_t;

struct Range {
  Size begin;
  Size end;
};

struct Activation {
  enum class Kind : std::uint8_t {
    None,
    Clamp,
    LeakyRelu,
    Gelu,
    GeluTanh,
    Silu,
    Sigmoid,
    Tanh,
    HardSwish,
    HardSigmoid
  };
  Kind kind;
  /// Clamp's bounds. LeakyRelu's slope, and the factor inside Silu's sigmoid, are in `a`.
  float a;
  float b;
};

/// How a window slides along one axis of an image.
struct Axis {
  Size input;
  Size output;
  Size taps;
  Size stride;
  Size padding;
  Size dilation;
};

/// A window over channels-last images. Output pixels are numbered across the whole batch.
struct Window {
  Axis y;
  Axis x;
};

/// A matrix with any strides, whose columns are a layer's outputs.
struct Matrix {
  const float* data;
  Size depth;
  Size columns;
  Size depthStride;
  Size columnStride;
};

/// output = activation(input x weights + bias + residual). Pitches are in floats.
struct Product {
  const float* input;
  Size inputPitch;
  Size depth;
  /// If set, a row of the input is the pixels under a window, `depth` channels each, and `zeros`
  /// is one pixel of padding.
  const Window* window;
  const float* zeros;
  /// Under a window, each column reads only its own channel, and `depth` is 1.
  bool depthwise;
  /// As `pack` writes them.
  const float* weights;
  /// Null, or weights to prefetch for a product that follows.
  const float* nextWeights;
  /// May be null.
  const float* bias;
  Size columns;
  /// Null, or laid out as the output.
  const float* residual;
  float* output;
  Size outputPitch;
  Activation activation;
};

/// Winograd's convolution F(4x4, 3x3) interpolates at 0, infinity, and plus and minus these two,
/// which round less than the usual 1 and 2.
inline constexpr float winogradInner = 0.625F;
inline constexpr float winogradOuter = 1.5F;

/// One head of softmax(query x key' * scale + mask) x value.
struct Attention {
  const float* query;
  const float* key;
  const float* value;
  float* output;
  Size queryPitch;
  Size keyPitch;
  /// How far apart the numbers of one key are, and those of one value.
  Size keyStep;
  Size valuePitch;
  Size valueStep;
  Size outputPitch;
  Size keys;
  Size depth;
  float scale;
  /// At most one mask is set: numbers to add, or which keys to keep.
  const float* addend;
  const std::uint8_t* keep;
  Size maskPitch;
  bool causal;
  /// Whether a row with every key masked gives zeros. Otherwise it gives NaN.
  bool safe;
};

/// Layer normalization of dense rows. The weight and the bias may be null.
struct Normalization {
  const float* input;
  const float* weight;
  const float* bias;
  float* output;
  Size columns;
  float epsilon;
};

/// The largest value of each channel under a window, which has no dilation.
struct Pooling {
  const float* input;
  float* output;
  Size channels;
  Window window;
};

/// The kernels for one instruction set.
struct Kernels {
  const char* name;
  /// Floats in a vector, and columns in a panel of packed weights.
  Size lanes;
  Size panel;

  /// Writes some panels of a matrix. The panel that starts at column c is at `packed + c * depth`,
  /// and holds its columns for each depth in turn. The last is only as many vectors wide as it
  /// needs, and padded with zeros.
  void (*pack)(const Matrix& matrix, Range panels, float* packed);
  void (*multiply)(const Product& product, Range rows, Range panels);
  /// Computes some 4 x 4 tiles of a 3 x 3 convolution with no stride or dilation, whose depth and
  /// columns are whole vectors. The weights are 36 packed matrices, one for each pair of points.
  /// The scratch memory holds 36 * (depth + columns) floats for each tile. Returns false if a sum
  /// was not finite, or so large as to spoil its neighbours: `multiply` must then compute them.
  bool (*convolveTiles)(const Product& product, Range tiles, float* scratch);
  /// Returns how many floats of scratch memory `attend` needs.
  Size (*attentionScratch)(Size keys, Size depth);
  void (*attend)(const Attention& attention, Range queries, float* scratch);
  void (*normalize)(const Normalization& normalization, Range rows);
  /// Lines are those of the output, numbered across the batch.
  void (*poolMaxima)(const Pooling& pooling, Range lines);
};

/// Returns the kernels that this processor can run, fastest first, and then null.
const Kernels* const* supported();

}  // namespace torchlink::kernels
