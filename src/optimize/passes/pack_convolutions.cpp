#include <ATen/ATen.h>

#include <algorithm>
#include <vector>

#include "optimize/layouts.h"
#include "optimize/passes.h"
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

void pack(Rewriter& rewriter, Node* node, ConvolutionStep::Form form, WeightMemory& memory) {
  const at::Tensor weight = rewriter.weight(node->input(1), 4);
  at::Tensor bias = rewriter.weight(node->input(2), 1);
  at::Tensor matrix = weight.permute({0, 2, 3, 1}).reshape({weight.size(0), -1});
  if (Node* norm = normAfter(rewriter, node->output(), weight.size(0))) {
    const auto operand = [&](const Value* value, double otherwise) {
      const at::Tensor tensor = rewriter.weight(value, 1);
      return tensor.defined() ? tensor.to(at::kDouble) : at::scalar_tensor(otherwise, at::kDouble);
    };
    const double epsilon = rewriter.number(norm->namedInput("eps")).value_or(0);
    const at::Tensor scale =
        operand(norm->input(1), 1) / (operand(norm->input(4), 1) + epsilon).sqrt();
    bias = (operand(node->input(2), 0) - operand(norm->input(3), 0)) * scale +
           operand(norm->input(2), 0);
    matrix = matrix * scale.to(at::kFloat).unsqueeze(1);
    bias = bias.to(at::kFloat);
    // On an image without a batch, the norm would take the lines for channels.
    form.batchesOnly = true;
    rewriter.replace(norm, node->output());
  }
  auto step = std::make_shared<ConvolutionStep>(form, matrix, bias, memory);
  rewriter.replace(node,
                   insertStep("convolution", std::move(step), {node->input(0)}, node)->output());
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
  WeightMemory memory;
  // First come, first served: early layers have the largest images and the smallest weights.
  std::int64_t budget = winogradBudget(rewriter);
  for (auto& [node, form] : found) {
    const at::Tensor weight = rewriter.weight(node->input(1), 4);
    constexpr Pair ones{1, 1};
    form.winograd = form.sliding.stride == ones && form.sliding.dilation == ones &&
                    WinogradWeights::suits(weight) && 4 * weight.numel() <= budget;
    budget -= form.winograd ? 4 * weight.numel() : 0;
    pack(rewriter, node, form, memory);
  }
}

}  // namespace torchlink::optimizer
