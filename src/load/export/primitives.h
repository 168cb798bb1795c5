#pragma once

// The operators that an imported graph needs besides libtorch's.

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/ir/ir.h>

#include <optional>

#include "load/export/arithmetic.h"

namespace torchlink::pt2 {

namespace jit = torch::jit;

/// Inserts a node that has one output, or none if `result` is null.
jit::Value* insertNode(jit::Graph& graph, c10::Symbol kind, at::ArrayRef<jit::Value*> inputs,
                       const c10::TypePtr& result);

/// Inserts a function of numbers, whose result becomes an int, a float or a bool.
jit::Value* insertArithmetic(jit::Graph& graph, const Function& function,
                             at::ArrayRef<jit::Value*> operands, const c10::TypePtr& result);

/// Turns a number or a tensor of one element into an int, a float or a bool.
jit::Value* insertCast(jit::Graph& graph, jit::Value* value, const c10::TypePtr& result);

/// Turns a number into the tensor that stands for it in arithmetic, and does not widen the dtype.
jit::Value* insertWrappedNumber(jit::Graph& graph, jit::Value* number);

/// Inserts a check of a bool that no pass removes.
void insertCheck(jit::Graph& graph, jit::Value* condition, jit::Value* message);

struct Autocast {
  c10::DeviceType device;
  at::ScalarType dtype;
};

/// Returns whether an operator's only effect is to throw, so that passes take it for dead code.
bool isAssertion(const c10::FunctionSchema& schema);

/// Returns a node kind that runs this very overload, whatever the types of its inputs; libtorch
/// would choose among overloads again. An assertion gains a result, true, for insertCheck.
///
/// Autocast is switched on around the one operator. So no failure leaves it on, and no pass
/// mistakes the node for the operator at full precision.
c10::Symbol pin(const c10::OperatorHandle& op, std::optional<Autocast> autocast);

}  // namespace torchlink::pt2
