#pragma once

// What operators' schemas and types leave unsaid about sharing memory and writing to it.

#include <ATen/core/jit_type_base.h>

#include <string_view>

namespace torch::jit {
struct Node;
}

namespace torchlink {

/// Returns whether nothing can change a value of this type, or anything that it holds.
bool isImmutable(const c10::Type& type);

/// Returns whether an operator may return its first operand, or a view of it, though its schema
/// denies it; or, as `set_` does, turn that operand into a view of another.
bool hidesAlias(std::string_view name);

/// Returns whether a node is a normalization that uses the batch's own statistics. It then writes
/// its running ones in place, which its schema does not say.
bool updatesStatistics(const torch::jit::Node& node);

}  // namespace torchlink
