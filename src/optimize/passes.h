#pragma once

// Each pass is in the file of its name, under passes/. optimize.cpp gives their order.

#include "optimize/rewriter.h"

namespace torchlink::optimizer {

/// Removes dropout that is switched off, and other operators that change nothing.
void removeIdentities(Rewriter& rewriter);

/// Computes once whatever depends on constants alone.
void foldConstants(Rewriter& rewriter);

/// Keeps one of each set of equal constants and equal computations.
void shareValues(Rewriter& rewriter);

/// Removes what nothing uses. Checks and writes stay.
void removeDeadCode(Rewriter& rewriter);

/// Writes the batched products of a decomposed graph as matmul again.
void restoreMatmuls(Rewriter& rewriter);

/// Turns linear, matmul, mm and addmm with constant weights into steps on packed weights.
void packLinears(Rewriter& rewriter);

/// Has an embedding read the packed copy of its table, if a linear layer made one.
void tieEmbeddings(Rewriter& rewriter);

/// Turns 2-D convolutions, with the batch norms that follow them, into channels-last steps.
void packConvolutions(Rewriter& rewriter);

/// Moves the bias, the residual and the activation that follow a product into its step.
void fuseEpilogues(Rewriter& rewriter);

/// Makes one step of a chain of small linear layers.
void chainLinears(Rewriter& rewriter);

/// Makes one step of linear layers that read the same input, such as query, key and value.
void groupLinears(Rewriter& rewriter);

/// Makes one step of attention that is written as two products and a softmax.
void fuseAttention(Rewriter& rewriter);

/// Runs scaled_dot_product_attention and layer_norm on our kernels.
void replaceAttention(Rewriter& rewriter);
void replaceLayerNorms(Rewriter& rewriter);

/// Runs lstm on our kernels, with packed weights.
void replaceLstms(Rewriter& rewriter);

/// Runs max_pool2d on our kernel, which takes channels-last images and finds no indices.
void replaceMaxPools(Rewriter& rewriter);

/// Has the product of two convolutions' results reuse memory, as the steps do.
void replaceGates(Rewriter& rewriter);

/// Has libtorch's own linear layers, convolutions and attention compute in bfloat16, on any device.
void castToBfloat16(Rewriter& rewriter);

/// Has steps compute only the row that `x[:, 0]` or `x[:, -1]` goes on to take.
void skipUnusedRows(Rewriter& rewriter);

/// Makes one step of a run of views, reshapes and transpositions.
void mergeViews(Rewriter& rewriter);

}  // namespace torchlink::optimizer
