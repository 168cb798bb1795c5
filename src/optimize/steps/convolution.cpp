#include "optimize/steps/convolution.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>

#include "optimize/steps/bfloat16.h"
#include "optimize/steps/buffers.h"

namespace torchlink::optimizer {
namespace {

constexpr auto channelsLast = at::MemoryFormat::ChannelsLast;

/// With fewer channels, a tap is too short for the kernel's inner loop.
constexpr std::int64_t fewChannels = 8;

/// Returns a channels-last copy of images, with zeros at each end of their lines.
at::Tensor interleave(const at::Tensor& images, std::int64_t margin) {
  const std::int64_t channels = images.size(1);
  const std::int64_t height = images.size(2);
  const std::int64_t width = images.size(3);
  const std::int64_t pitch = (width + 2 * margin) * channels;
  at::Tensor copy = newTensor({images.size(0), channels, height, width + 2 * margin}, channelsLast);
  auto* data = copy.mutable_data_ptr<float>();
  const auto strides = images.strides();
  at::parallel_for(0, images.size(0) * height, at::divup(1 << 14, pitch),
                   [&](std::int64_t begin, std::int64_t end) {
                     for (std::int64_t line = begin; line < end; ++line) {
                       const float* from = floatsOf(images) + line / height * strides[0] +
                                           line % height * strides[2];
                       float* to = std::fill_n(data + line * pitch, margin * channels, 0.0F);
                       for (std::int64_t c = 0; c < channels; ++c) {
                         for (std::int64_t x = 0; x < width; ++x) {
                           to[x * channels + c] = from[c * strides[1] + x * strides[3]];
                         }
                       }
                       std::fill_n(to + width * channels, margin * channels, 0.0F);
                     }
                   });
  return copy;
}

}  // namespace

ConvolutionStep::ConvolutionStep(const Form& form, Layer packed,
                                 std::shared_ptr<const WinogradWeights> winograd)
    : ProductStep(std::move(packed)),
      form_(form),
      channels_(form.depthwise
                    ? layer().weights->columns()
                    : layer().weights->depth() / form.sliding.taps[0] / form.sliding.taps[1]),
      zeros_(channels_ * form.sliding.taps[1]),
      winograd_(std::move(winograd)) {}

at::Tensor ConvolutionStep::allocate(const at::Tensor& input) const {
  if (!isPlain(input) || input.dim() != 4 || input.size(1) != channels_ || input.numel() == 0) {
    return {};
  }
  const auto [y, x] = form_.sliding.over(input);
  return y.output > 0 && x.output > 0
             ? newTensor({input.size(0), layer().weights->columns(), y.output, x.output},
                         channelsLast)
             : at::Tensor();
}

void ConvolutionStep::compute(const at::Tensor& input, const at::Tensor& output,
                              Ending ending) const {
  kernels::Window window = form_.sliding.over(input);
  kernels::Product product = layer().product(nullptr, output.mutable_data_ptr<float>());
  product.inputPitch = channels_;
  product.depth = form_.depthwise ? 1 : channels_;
  product.window = &window;
  product.zeros = zeros_.data();
  product.depthwise = form_.depthwise;
  product.residual = ending.residual;
  product.activation = ending.activation;
  if (layer().weights->forAmx().defined()) {
    const at::Tensor images = narrowed(input).contiguous(channelsLast);
    finish(product, withAten(images, layer().weights->forAmx(), {}).contiguous(channelsLast));
    return;
  }

  at::Tensor pixels = input;
  if (kernels::Axis& x = window.x; channels_ < fewChannels && !form_.depthwise && x.dilation == 1) {
    // Once the lines are padded, the pixels under each row of the window make one long tap.
    pixels = interleave(input, x.padding);
    product.depth *= x.taps;
    x.input += 2 * x.padding;
    x.taps = 1;
    x.padding = 0;
  } else if (!input.is_contiguous(channelsLast)) {
    pixels = interleave(input, 0);
  }
  if (product.halves) {
    pixels = halvesOf(pixels, channels_);
    product.inputPitch /= 2;
    product.depth /= 2;
  }
  product.input = floatsOf(pixels);
  if (!winograd_ || !winograd_->convolve(product, input.size(0))) {
    multiply({&product, 1}, output.numel() / product.columns);
  }
}

at::Tensor ConvolutionStep::fallBack(const at::Tensor& input) const {
  return withAten(input, layer().weights->unpack(), layer().bias);
}

at::Tensor ConvolutionStep::withAten(const at::Tensor& input, const at::Tensor& matrix,
                                     const at::Tensor& bias) const {
  const auto& [taps, stride, padding, dilation] = form_.sliding;
  const at::Tensor weight = matrix.unflatten(1, {taps[0], taps[1], -1}).permute({0, 3, 1, 2});
  const std::int64_t groups = form_.depthwise ? channels_ : 1;
  return form_.batchesOnly
             ? at::convolution(input, weight, bias, stride, padding, dilation, false, 0, groups)
             : at::conv2d(input, weight, bias, stride, padding, dilation, groups);
}

}  // namespace torchlink::optimizer
