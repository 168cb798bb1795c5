// A view costs a call through the dispatcher and a new tensor object. Around the attention of a
// short sequence, where streaming weights have just emptied the caches, that adds up.

#include <ATen/ATen.h>
#include <ATen/InferSize.h>
#include <ATen/TensorGeometry.h>
#include <ATen/TensorUtils.h>
#include <ATen/ops/as_strided_native.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "optimize/passes.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

struct View {
  c10::Symbol kind;
  /// The dimensions that it names. Sizes are inputs of the node instead.
  std::vector<std::int64_t> dims;

  bool takesSizes() const { return kind == aten::view || kind == aten::reshape; }
};

/// A tensor's sizes and strides. Its methods return false for what needs a copy, or is an error.
struct Geometry {
  at::DimVector sizes;
  at::DimVector strides;

  bool apply(const View& view, const c10::IValue* newSizes) {
    if (view.takesSizes()) {
      return reshape(newSizes->toDimVector());
    }
    const std::int64_t rank = std::ssize(sizes);
    const std::int64_t limit = view.kind == aten::unsqueeze ? rank + 1 : rank;
    at::DimVector dims;
    for (const std::int64_t dim : view.dims) {
      if (dim < -limit || dim >= limit) {
        return false;
      }
      dims.push_back(dim < 0 ? dim + limit : dim);
    }
    switch (view.kind) {
      case aten::transpose:
        std::swap(sizes[dims[0]], sizes[dims[1]]);
        std::swap(strides[dims[0]], strides[dims[1]]);
        return true;
      case aten::unsqueeze:
        strides.insert(strides.begin() + dims[0],
                       dims[0] < rank ? sizes[dims[0]] * strides[dims[0]] : 1);
        sizes.insert(sizes.begin() + dims[0], 1);
        return true;
      case aten::permute:
        return permute(dims);
      default:
        return at::geometry_is_contiguous(sizes, strides);
    }
  }

  bool reshape(at::IntArrayRef wanted) {
    at::DimVector inferred = at::infer_size_dv(wanted, c10::multiply_integers(sizes));
    auto found = at::detail::computeStride(sizes, strides, inferred);
    if (!found) {
      return false;
    }
    *this = {std::move(inferred), *std::move(found)};
    return true;
  }

  bool permute(at::IntArrayRef dims) {
    Geometry permuted;
    for (const std::int64_t dim : dims) {
      if (std::count(dims.begin(), dims.end(), dim) > 1) {
        return false;
      }
      permuted.sizes.push_back(sizes[dim]);
      permuted.strides.push_back(strides[dim]);
    }
    const bool complete = dims.size() == sizes.size();
    *this = std::move(permuted);
    return complete;
  }
};

class ViewsStep : public Step {
 public:
  explicit ViewsStep(std::vector<View> views) : views_(std::move(views)) {}

  void run(Stack& stack) const override {
    const std::size_t count = 1 + std::ranges::count_if(views_, &View::takesSizes);
    const c10::IValue* inputs = &stack[stack.size() - count];
    at::Tensor output = atOnce(inputs);
    replaceInputs(stack, count, output.defined() ? std::move(output) : oneByOne(inputs));
  }

  bool isFresh() const override { return false; }

 private:
  at::Tensor atOnce(const c10::IValue* inputs) const {
    const at::Tensor& base = inputs->toTensor();
    if (!base.is_cpu() || base.layout() != at::kStrided || base.is_nested() ||
        base.is_quantized() || base.numel() == 0) {
      return {};
    }
    Geometry geometry{at::DimVector(base.sizes()), at::DimVector(base.strides())};
    for (const View& view : views_) {
      if (!geometry.apply(view, view.takesSizes() ? ++inputs : nullptr)) {
        return {};
      }
    }
    return at::native::as_strided_tensorimpl(base, geometry.sizes, geometry.strides);
  }

  at::Tensor oneByOne(const c10::IValue* inputs) const {
    at::Tensor tensor = inputs->toTensor();
    for (const View& view : views_) {
      switch (view.kind) {
        case aten::view:
          tensor = tensor.view((++inputs)->toDimVector());
          break;
        case aten::reshape:
          tensor = tensor.reshape((++inputs)->toDimVector());
          break;
        case aten::transpose:
          tensor = tensor.transpose(view.dims[0], view.dims[1]);
          break;
        case aten::unsqueeze:
          tensor = tensor.unsqueeze(view.dims[0]);
          break;
        case aten::permute:
          tensor = tensor.permute(view.dims);
          break;
        default:
          tensor = tensor.contiguous();
      }
    }
    return tensor;
  }

  std::vector<View> views_;
};

std::optional<View> viewOf(Rewriter& rewriter, Node* node) {
  if (!calls(node, node->kind()) || !rewriter.readsStable(node)) {
    return std::nullopt;
  }
  View view{node->kind(), {}};
  bool valid = false;
  if (view.takesSizes()) {
    valid = *node->input(1)->type() == *c10::ListType::ofInts();
  } else if (view.kind == aten::permute) {
    view.dims = rewriter.integers(node->input(1));
    valid = !view.dims.empty();
  } else if (view.kind == aten::contiguous) {
    valid = rewriter.known(node->input(1)) == c10::IValue(at::MemoryFormat::Contiguous);
  } else if (view.kind == aten::transpose || view.kind == aten::unsqueeze) {
    for (const Value* input : node->inputs().slice(1)) {
      if (const auto dim = rewriter.known(input); dim && dim->isInt()) {
        view.dims.push_back(dim->toInt());
      }
    }
    valid = view.dims.size() + 1 == node->inputs().size();
  }
  return valid ? std::optional(view) : std::nullopt;
}

}  // namespace

void mergeViews(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* first) {
    std::vector<View> views;
    std::vector<Value*> inputs;
    Node* last = nullptr;
    for (Node* node = first; node != nullptr; node = soleUser(node->output())) {
      auto view = viewOf(rewriter, node);
      if (!view) {
        break;
      }
      if (last == nullptr) {
        inputs.push_back(node->input(0));
      }
      if (view->takesSizes()) {
        inputs.push_back(node->input(1));
      }
      views.push_back(*std::move(view));
      last = node;
    }
    if (views.size() > 1) {
      auto step = std::make_shared<ViewsStep>(std::move(views));
      rewriter.replace(last, insertStep("views", std::move(step), inputs, last)->output());
    }
  });
}

}  // namespace torchlink::optimizer
