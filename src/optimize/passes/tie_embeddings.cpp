// A language model's last layer often shares its weight with the embedding. Looking tokens up in
// the packed copy lets the original be freed.

#include <ATen/ATen.h>

#include "optimize/passes.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"
#include "optimize/steps/weights.h"

namespace torchlink::optimizer {
namespace {

class EmbeddingStep : public Step {
 public:
  explicit EmbeddingStep(std::shared_ptr<const PackedWeights> table) : table_(std::move(table)) {}

  void run(Stack& stack) const override { stack.back() = lookUp(stack.back().toTensor()); }

 private:
  at::Tensor lookUp(const at::Tensor& given) const {
    if (given.scalar_type() != at::kLong && given.scalar_type() != at::kInt) {
      // libtorch refuses these whatever the table holds.
      return at::embedding(at::empty({0, table_->depth()}, at::kFloat), given);
    }
    const at::Tensor indices = given.to(at::kLong).contiguous();
    at::DimVector sizes(indices.sizes());
    sizes.push_back(table_->depth());
    at::Tensor output = newTensor(sizes);
    for (std::int64_t i = 0; i < indices.numel(); ++i) {
      const std::int64_t index = indices.const_data_ptr<std::int64_t>()[i];
      TORCH_CHECK_INDEX(index >= 0 && index < table_->columns(), "index out of range in self");
      table_->copyColumn(index, output.mutable_data_ptr<float>() + i * table_->depth());
    }
    return output;
  }

  std::shared_ptr<const PackedWeights> table_;
};

}  // namespace

void tieEmbeddings(Rewriter& rewriter) {
  rewriter.forEachNode([&](Node* node) {
    const at::Tensor table =
        calls(node, aten::embedding) ? rewriter.weight(node->input(0), 2) : at::Tensor();
    if (auto packed = table.defined() ? PackedWeights::find(table) : nullptr;
        packed && packed->precision() == Precision::Float32) {
      auto step = std::make_shared<EmbeddingStep>(std::move(packed));
      rewriter.replace(node,
                       insertStep("embedding", std::move(step), {node->input(1)}, node)->output());
    }
  });
}

}  // namespace torchlink::optimizer
