#include <ATen/ATen.h>

#include <algorithm>
#include <map>
#include <vector>

#include "optimize/layouts.h"
#include "optimize/passes.h"
#include "optimize/steps/bfloat16.h"
#include "optimize/steps/convolution.h"

namespace torchlink::optimizer {
namespace {

/// Returns whether a value is None, or a constant with a number for each channel.
bool isPerChannel(Rewriter& rewriter, const Value* value, std::int64_t channels) {
  const at::Tensor tensor = rewriter.weight(value, 1);
  return tensor.defined() ? tensor.size(0) == channels : isNone(value);
}

std::optional<ConvolutionStep::Form> formOf(Rewriter& rewriter, Node* node) {
  const bool general = calls(node, aten::convolution) || calls(node, aten::_convolution);
  if (general ? rewriter.known(node->namedInput("transposed")) != false
              : !calls(node, aten::conv2d)) {
    return std::nullopt;
  }
  const at::Tensor weight = rewriter.weight(node->input(1), 4);
  const auto stride = pairOf(rewriter.integers(node->input(3)), 1);
  const auto padding = pairOf(rewriter.integers(node->input(4)), 0);
  const auto dilation = pairOf(rewriter.integers(node->input(5)), 1);
  if (!weight.defined() || !stride || !padding || !dilation ||
      !isPerChannel(rewriter, node->input(2), weight.size(0)) ||
      !PackedWeights::isCompact(weight)) {
    return std::nullopt;
  }
  const auto groups = rewriter.number(node->namedInput("groups"));
  const bool depthwise = groups != 1 && groups == weight.size(0) && weight.size(1) == 1;
  if (groups != 1 && !depthwise) {
    return std::nullopt;
  }
  return ConvolutionStep::Form{
      .sliding = {{weight.size(2), weight.size(3)}, *stride, *padding, *dilation},
      .depthwise = depthwise,
      .batchesOnly = general};
}

/// Returns the batch norm with stored statistics that alone reads a value, or null.
Node* normAfter(Rewriter& rewriter, Value* value, std::int64_t channels) {
  static const auto decomposed = c10::Symbol::aten("_native_batch_norm_legit_no_training");
  Node* norm = soleReader(value);
  const bool evaluates = calls(norm, decomposed) ||
                         (calls(norm, aten::batch_norm) && rewriter.known(norm->input(5)) == false);
  const auto isParameter = [&](const Value* input) {
    return isPerChannel(rewriter, input, channels);
  };
  return evaluates && std::ranges::all_of(norm->inputs().slice(1, 4), isParameter) &&
                 !isNone(norm->input(3)) && !isNone(norm->input(4)) &&
                 rewriter.number(norm->namedInput("eps")) &&
                 std::ranges::none_of(norm->outputs().slice(1), &Value::hasUses)
             ? norm
             : nullptr;
}

/// Returns how many floats Winograd's weights may take: a sixth of the graph's own, or 4 MB.
std::int64_t winogradBudget(Rewriter& rewriter) {
  std::int64_t floats = 0;
  rewriter.forEachNode([&](Node* node) {
    if (node->kind() == prim::Constant) {
      const auto constant = rewriter.known(node->output());
      floats += constant && constant->isTensor() ? constant->toTensor().numel() : 0;
    }
  });
  return std::max<std::int64_t>(floats / 6, 1 << 20);
}

bool gainsByBfloat16(const at::Tensor& matrix, std::int64_t channels, bool suitsWinograd) {
  if (usesAmx()) {
    return channels > 1 && PackedWeights::isLarge(matrix);
  }
  // A word holds two channels of one pixel. Winograd's tiles in float32 are a little faster still.
  return channels % 2 == 0 && !suitsWinograd && matrix.numel() >= 10'000 && matrix.size(1) >= 64 &&
         matrix.size(0) >= 32;
}

class Packer {
 public:
  explicit Packer(Rewriter& rewriter) : rewriter_(rewriter), budget_(winogradBudget(rewriter)) {}

  void pack(Node* node, ConvolutionStep::Form form) {
    const at::Tensor weight = rewriter_.weight(node->input(1), 4);
    Node* norm = normAfter(rewriter_, node->output(), weight.size(0));
    constexpr Pair ones{1, 1};
    const bool isDense = form.sliding.stride == ones && form.sliding.dilation == ones;

    // A layer that is applied several times, as in a feature pyramid, is packed once.
    std::vector<Value*> sources = node->inputs().slice(1, 2).vec();
    if (norm != nullptr) {
      sources.insert(sources.end(), norm->inputs().begin() + 1, norm->inputs().end());
    }
    Packed& packed = packed_[sources];
    if (!packed.layer.weights) {
      at::Tensor matrix = weight.permute({0, 2, 3, 1}).reshape({weight.size(0), -1});
      packed.layer.bias = rewriter_.weight(node->input(2), 1);
      if (norm != nullptr) {
        fold(norm, matrix, packed.layer.bias);
      } else if (packed.layer.bias.defined()) {
        packed.layer.bias = packed.layer.bias.contiguous();
      }
      // First come, first served: early layers have the largest images and the smallest weights.
      const bool tiles = isDense && 4 * weight.numel() <= budget_ && WinogradWeights::suits(weight);
      const bool narrows = rewriter_.precision() == Precision::Bfloat16 &&
                           gainsByBfloat16(matrix, weight.size(1), tiles);
      packed.layer.weights = std::make_shared<const PackedWeights>(
          matrix, memory_, narrows ? Precision::Bfloat16 : Precision::Float32);
      if (tiles && !narrows) {
        budget_ -= 4 * weight.numel();
        packed.winograd = std::make_shared<const WinogradWeights>(matrix, *bestKernels(), memory_);
      }
    }

    if (norm != nullptr) {
      // On an image without a batch, the norm would take the lines for channels.
      form.batchesOnly = true;
      rewriter_.replace(norm, node->output());
    }
    auto step =
        std::make_shared<ConvolutionStep>(form, packed.layer, isDense ? packed.winograd : nullptr);
    rewriter_.replace(node, insertStep("convolution", std::move(step), {node->input(0)}, node, 1,
                                       packed.layer.weights->precision())
                                ->output());
  }

 private:
  struct Packed {
    Layer layer;
    std::shared_ptr<const WinogradWeights> winograd;
  };

  void fold(Node* norm, at::Tensor& matrix, at::Tensor& bias) {
    const auto wide = [](const at::Tensor& tensor, double otherwise) {
      return tensor.defined() ? tensor.to(at::kDouble) : at::scalar_tensor(otherwise, at::kDouble);
    };
    const auto operand = [&](const char* name, double otherwise) {
      return wide(rewriter_.weight(norm->namedInput(name), 1), otherwise);
    };
    const double epsilon = rewriter_.number(norm->namedInput("eps")).value_or(0);
    const at::Tensor scale = operand("weight", 1) / (operand("running_var", 1) + epsilon).sqrt();
    matrix = matrix * scale.to(at::kFloat).unsqueeze(1);
    bias =
        ((wide(bias, 0) - operand("running_mean", 0)) * scale + operand("bias", 0)).to(at::kFloat);
  }

  Rewriter& rewriter_;
  std::int64_t budget_;
  WeightMemory memory_;
  std::map<std::vector<Value*>, Packed> packed_;
};

}  // namespace

void packConvolutions(Rewriter& rewriter) {
  std::vector<std::pair<Node*, ConvolutionStep::Form>> found;
  std::vector<Value*> results;
  rewriter.forEachNode([&](Node* node) {
    if (const auto form = formOf(rewriter, node)) {
      found.emplace_back(node, *form);
      results.push_back(node->output());
    }
  });
  if (found.empty() || !allowAnyStrides(rewriter, results)) {
    return;
  }
  Packer packer(rewriter);
  for (const auto& [node, form] : found) {
    packer.pack(node, form);
  }
}

}  // namespace torchlink::optimizer
