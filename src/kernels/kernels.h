#pragma once

// Kernels on plain memory. Each runs on the calling thread, on the part that it is given.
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

// In int8, a row of n numbers takes w = ceil(n / 4) words, each in the place of one float, so that
// it is packed and tiled as floats are. Word i holds the numbers i, i + w, i + 2w and i + 3w.

/// How to read a row of unsigned bytes: each stands for (byte + offset) * step.
struct RowScale {
  /// A transformer's rows have a few numbers that dwarf the rest. They stay floats, and leave a
  /// zero among the bytes.
  struct Outlier {
    std::int32_t word;
    /// Shifting the word left by this puts the number's byte at the top.
    std::int32_t shift;
    float value;
  };
  static constexpr std::int32_t mostOutliers = 6;

  float step;
  float offset;
  std::int32_t count;
  Outlier outliers[mostOutliers];
};

/// Dense rows of floats, and where their words go.
struct Quantization {
  const float* input;
  Size depth;
  float* words;
};

/// The scales of a product in int8. Those of the columns are padded to whole vectors.
struct Scales {
  const RowScale* rows;
  /// A weight is its signed byte times its column's step.
  const float* steps;
  /// The sum of each column's bytes.
  const float* sums;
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
  /// If set, the input and the weights are int8, `depth` counts words, and there is no window.
  const Scales* scales;
  /// Whether the input and the weights are bfloat16, as `narrow` writes it. `depth` counts words.
  bool halves;
  /// Whether the weights are finite floats, so that those for an input of zero need not be read.
  bool skipsZeros;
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

/// One step of an LSTM. A row of the gates holds the sums for input, forget, cell and output.
struct Cells {
  const float* gates;
  /// Dense rows, which are updated.
  float* states;
  float* output;
  Size outputPitch;
  Size count;
};

/// The kernels for one instruction set.
struct Kernels {
  const char* name;
  /// Floats in a vector, and columns in a panel of packed weights.
  Size lanes;
  Size panel;

  /// Writes some panels of a matrix. The panel that starts at column c is at `packed + c * depth`,
  /// and holds its columns for each depth in turn. The last is only as many vectors wide as it
  /// needs, and padded with zeros. Returns whether all their numbers are finite.
  bool (*pack)(const Matrix& matrix, Range panels, float* packed);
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
  void (*updateCells)(const Cells& cells, Range rows);
  /// Ends a product whose dense sums were computed elsewhere, in bfloat16.
  void (*finish)(const Product& product, const std::uint16_t* sums, Range rows);
  /// These two are null if the set has no int8. A row that is not finite gets a step of NaN.
  void (*quantizeInputs)(const Quantization& quantization, Range rows, RowScale* scales);
  void (*quantizeWeights)(const Quantization& quantization, Range rows, float* steps, float* sums);
  /// Rounds rows to bfloat16, two neighbours to a word, with a zero after an odd count. Null if the
  /// set cannot multiply them.
  void (*narrow)(const Quantization& quantization, Range rows);
};

/// Returns the kernels that this processor can run, fastest first, and then null.
const Kernels* const* supported();

}  // namespace torchlink::kernels
