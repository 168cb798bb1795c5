#include "load/export/primitives.h"

#include <ATen/ScalarOps.h>
#include <ATen/autocast_mode.h>
#include <c10/util/ScopeExit.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>
#include <string>
#include <utility>

namespace torchlink::pt2 {
namespace {

constexpr auto fromSchema = c10::AliasAnalysisKind::FROM_SCHEMA;
/// Passes take such an operator to have side effects, and to write to any tensor that it is given.
constexpr auto withEffects = c10::AliasAnalysisKind::CONSERVATIVE;

Number numberOf(const c10::IValue& value) {
  const at::Scalar scalar = value.toScalar();
  return scalar.isFloatingPoint() ? Number(scalar.toDouble()) : Number(scalar.toLong());
}

/// Replaces a function's number and two operands by nothing, and returns its result.
Number compute(jit::Stack& stack) {
  const auto inputs = jit::last(stack, 3);
  const Function& function = functions()[inputs[0].toInt()];
  const std::optional<Number> result = function.apply(numberOf(inputs[1]), numberOf(inputs[2]));
  TORCH_CHECK(result.has_value(), "cannot compute ", function.name, " of ", inputs[1],
              function.arity == 2 ? c10::str(" and ", inputs[2]) : "");
  jit::drop(stack, 3);
  return *result;  // NOLINT(bugprone-unchecked-optional-access): checked above.
}

void define(const std::string& schema, c10::AliasAnalysisKind kind, void (*run)(jit::Stack&)) {
  jit::registerOperator(jit::Operator("torchlink_export::" + schema, jit::Operation(run), kind));
}

void definePrimitives() {
  define("int_of(int function, Any a, Any b) -> int", fromSchema, [](jit::Stack& stack) {
    const Number result = compute(stack);
    TORCH_CHECK(result.index() == 0, "expected a 64-bit integer, computed ", toReal(result));
    stack.emplace_back(std::get<std::int64_t>(result));
  });
  define("float_of(int function, Any a, Any b) -> float", fromSchema,
         [](jit::Stack& stack) { stack.emplace_back(toReal(compute(stack))); });
  define("bool_of(int function, Any a, Any b) -> bool", fromSchema,
         [](jit::Stack& stack) { stack.emplace_back(isTrue(compute(stack))); });
  define("wrap_number(Any number) -> Tensor", fromSchema, [](jit::Stack& stack) {
    stack.back() = at::native::wrapped_scalar_tensor(stack.back().toScalar());
  });
  define("check(bool condition, str message) -> ()", withEffects, [](jit::Stack& stack) {
    const c10::IValue message = jit::pop(stack);
    TORCH_CHECK(jit::pop(stack).toBool(), message.toStringRef());
  });
}

c10::Symbol primitive(const std::string& name) {
  static std::once_flag defined;
  std::call_once(defined, definePrimitives);
  return c10::Symbol::fromQualString("torchlink_export::" + name);
}

void callUnder(const Autocast& autocast, const c10::OperatorHandle& op, jit::Stack& stack) {
  namespace state = at::autocast;
  const auto restore = c10::make_scope_exit([device = autocast.device,
                                             enabled = state::is_autocast_enabled(autocast.device),
                                             dtype = state::get_autocast_dtype(autocast.device)] {
    state::set_autocast_enabled(device, enabled);
    state::set_autocast_dtype(device, dtype);
  });
  state::set_autocast_enabled(autocast.device, true);
  state::set_autocast_dtype(autocast.device, autocast.dtype);
  op.callBoxed(stack);
}

jit::Operator pinnedOperator(std::string name, const c10::OperatorHandle& op,
                             std::optional<Autocast> autocast) {
  const c10::FunctionSchema& schema = op.schema();
  std::vector<c10::Argument> arguments;
  for (const c10::Argument& argument : schema.arguments()) {
    // In TorchScript a bool is no Scalar.
    const bool takesScalar = c10::NumberType::get()->isSubtypeOf(*argument.type());
    arguments.push_back(takesScalar ? argument.cloneWithType(c10::AnyType::get()) : argument);
  }
  const bool assertion = isAssertion(schema);
  std::vector<c10::Argument> returns = schema.returns();
  if (assertion) {
    returns.emplace_back("", c10::BoolType::get());
  }
  // Passes know random operators by name, and would fold this one into a constant.
  const bool random = op.hasTag(at::Tag::nondeterministic_seeded) && !schema.hasAnyAliasInfo();
  jit::Operation run([op, autocast, assertion](jit::Stack& stack) {
    autocast ? callUnder(*autocast, op, stack) : op.callBoxed(stack);
    if (assertion) {
      stack.emplace_back(true);
    }
  });
  return {std::move(name),
          "",
          std::move(arguments),
          std::move(returns),
          std::move(run),
          random || schema.aliasAnalysis() == withEffects ? withEffects : fromSchema};
}

}  // namespace

jit::Value* insertNode(jit::Graph& graph, c10::Symbol kind, at::ArrayRef<jit::Value*> inputs,
                       const c10::TypePtr& result) {
  jit::Node* node = graph.insertNode(graph.create(kind, inputs, result ? 1 : 0));
  return result ? node->output()->setType(result) : nullptr;
}

jit::Value* insertArithmetic(jit::Graph& graph, const Function& function,
                             at::ArrayRef<jit::Value*> operands, const c10::TypePtr& result) {
  // On ints, TorchScript's operators of these names agree with Python's, and passes know them.
  constexpr auto ordinary = std::to_array<std::string_view>(
      {"add", "sub", "mul", "neg", "eq", "ne", "lt", "le", "gt", "ge"});
  const auto known = std::ranges::find(ordinary, function.name);
  const auto isInt = [](jit::Value* value) { return value->type()->kind() == c10::IntType::Kind; };
  if (known != ordinary.end() && std::ranges::all_of(operands, isInt)) {
    const bool comparison = known >= std::ranges::find(ordinary, "eq");
    if (result->kind() == (comparison ? c10::BoolType::Kind : c10::IntType::Kind)) {
      return insertNode(graph, c10::Symbol::aten(std::string(*known)), operands, result);
    }
  }
  jit::Value* number = graph.insertConstant(std::int64_t{&function - functions().data()});
  return insertNode(graph, primitive(result->str() + "_of"),
                    {number, operands.front(), operands.back()}, result);
}

jit::Value* insertCast(jit::Graph& graph, jit::Value* value, const c10::TypePtr& result) {
  if (value->type()->kind() == result->kind()) {
    return value;
  }
  if (value->type()->kind() == c10::TensorType::Kind) {
    value = insertNode(graph, c10::aten::item, value, c10::NumberType::get());
  }
  const bool toInt = result->kind() == c10::IntType::Kind;
  return insertArithmetic(graph, *findFunction(toInt ? "int" : "pos"), value, result);
}

jit::Value* insertWrappedNumber(jit::Graph& graph, jit::Value* number) {
  return insertNode(graph, primitive("wrap_number"), number, c10::TensorType::get());
}

void insertCheck(jit::Graph& graph, jit::Value* condition, jit::Value* message) {
  insertNode(graph, primitive("check"), {condition, message}, nullptr);
}

bool isAssertion(const c10::FunctionSchema& schema) {
  return schema.returns().empty() && !schema.is_mutable();
}

c10::Symbol pin(const c10::OperatorHandle& op, std::optional<Autocast> autocast) {
  // The operator's own name stays last, where errors and the check for file access look for it.
  const std::string& qualified = op.schema().name();
  const std::size_t separator = qualified.find("::");
  std::string name = c10::str("torchlink_export_", qualified.substr(0, separator), "_",
                              op.schema().overload_name());
  if (autocast) {
    name += c10::str("_autocast_", autocast->device, "_", autocast->dtype);
  }
  name += qualified.substr(separator);

  static std::mutex mutex;
  static std::set<std::string> pinned;
  const std::scoped_lock lock(mutex);
  if (!pinned.contains(name)) {
    jit::registerOperator(pinnedOperator(name, op, autocast));
    pinned.insert(name);
  }
  return c10::Symbol::fromQualString(name);
}

}  // namespace torchlink::pt2
