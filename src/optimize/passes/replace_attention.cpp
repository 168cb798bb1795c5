#include "optimize/passes.h"
#include "optimize/steps/attention.h"
#include "optimize/steps/bfloat16.h"

namespace torchlink::optimizer {

void replaceAttention(Rewriter& rewriter) {
  static const auto name = c10::Symbol::aten("scaled_dot_product_attention");
  // Without AMX, libtorch's kernel in bfloat16 takes nearly three times as long as ours in float32.
  const bool narrows = rewriter.precision() == Precision::Bfloat16 && usesAmx();
  const Precision precision = narrows ? Precision::Bfloat16 : Precision::Float32;
  rewriter.forEachNode([&](Node* node) {
    if (!calls(node, name) || rewriter.number(node->namedInput("dropout_p")) != 0) {
      return;
    }
    const auto inputs = {node->input(0),
                         node->input(1),
                         node->input(2),
                         node->namedInput("attn_mask"),
                         node->namedInput("is_causal"),
                         node->namedInput("scale"),
                         node->namedInput("enable_gqa")};
    rewriter.replace(
        node, insertStep("attention", makeAttentionStep(precision), inputs, node, 1, precision)
                  ->output());
  });
}

}  // namespace torchlink::optimizer
