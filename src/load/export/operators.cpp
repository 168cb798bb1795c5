// Inserts the nodes that call one of libtorch's operators.

#include <ATen/ScalarOps.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <array>
#include <string>

#include "load/export/builder.h"
#include "load/export/schema.h"

namespace torchlink::pt2 {
namespace {

using c10::TypeKind;

/// Returns the operator for a target such as "torch.ops.aten.add.Tensor". Those that only
/// TorchScript has are left out: no export holds one.
std::optional<c10::OperatorHandle> findHandle(std::string_view target) {
  if (!target.starts_with(operatorPrefix) || std::ranges::count(target, '.') != 4) {
    return std::nullopt;
  }
  target.remove_prefix(operatorPrefix.size());
  const std::size_t dot = target.rfind('.');
  const std::string_view overload = target.substr(dot + 1);
  std::string name(target.substr(0, dot));
  name.replace(name.find('.'), 1, "::");
  return c10::Dispatcher::singleton().findSchema(
      {name, std::string(overload == "default" ? "" : overload)});
}

bool isNone(const Operand& operand) {
  return operand.value != nullptr ? operand.value->mustBeNone()
                                  : !operand.items && operand.literal.isNone();
}

bool isNumber(TypeKind kind) {
  return kind == TypeKind::IntType || kind == TypeKind::FloatType || kind == TypeKind::BoolType;
}

/// Converts the arguments of one node as Python's bindings do, which are more lenient than schemas.
class Converter {
 public:
  Converter(const Builder& builder, const c10::FunctionSchema& schema, const c10::Argument& formal)
      : builder_(builder), graph_(builder.graph()), schema_(schema), formal_(formal) {}

  jit::Value* operator()(const Operand& operand) const {
    return materialize(convert(operand, formal_.type()));
  }

 private:
  [[noreturn]] void refuse() const {
    malformed("the argument '", formal_.name(), "' of ", schema_.operator_name(), " is no ",
              formal_.type()->str());
  }

  jit::Value* materialize(const Operand& operand) const {
    return operand.value != nullptr ? operand.value : graph_.insertConstant(operand.literal);
  }

  Operand convert(const Operand& operand, const c10::TypePtr& type) const {
    if (type->kind() == TypeKind::OptionalType) {
      return isNone(operand) ? Operand() : convert(operand, type->containedType(0));
    }
    if (type->kind() == TypeKind::ListType) {
      // One number stands for each of a fixed-size list's.
      return convertList(
          operand.items ? *operand.items : std::vector(formal_.N().value_or(1), operand), type);
    }
    if (operand.items) {
      refuse();
    }
    return operand.value != nullptr ? Operand{.value = convertValue(operand.value, type)}
                                    : Operand{.literal = convertLiteral(operand.literal, type)};
  }

  Operand convertList(const std::vector<Operand>& given, const c10::TypePtr& type) const {
    const c10::TypePtr element = type->containedType(0);
    std::vector<Operand> items;
    items.reserve(given.size());
    for (const Operand& item : given) {
      items.push_back(convert(item, element));
    }
    if (isNumber(element->kind()) && std::ranges::none_of(items, &Operand::value)) {
      c10::impl::GenericList list(element);
      for (const Operand& item : items) {
        list.push_back(item.literal);
      }
      return {.literal = list};
    }
    Values values;
    for (const Operand& item : items) {
      values.push_back(materialize(item));
    }
    return {.value = insertNode(graph_, c10::prim::ListConstruct, values, type)};
  }

  c10::IValue convertLiteral(const c10::IValue& literal, const c10::TypePtr& type) const {
    if (literal.isScalar()) {
      switch (type->kind()) {
        case TypeKind::TensorType:
          return at::native::wrapped_scalar_tensor(literal.toScalar());
        case TypeKind::IntType:
          return literal.toScalar().toLong();
        case TypeKind::FloatType:
          return literal.toScalar().toDouble();
        case TypeKind::BoolType:
          return literal.toScalar().toBool();
        case TypeKind::NumberType:
          return literal;
        default:
          break;
      }
    }
    if (literal.isString() && type->kind() == TypeKind::DeviceObjType) {
      return builder_.device();
    }
    if (!literal.type()->isSubtypeOf(*type)) {
      refuse();
    }
    return literal;
  }

  jit::Value* convertValue(jit::Value* value, const c10::TypePtr& type) const {
    const TypeKind given = value->type()->kind();
    if (value->type()->isSubtypeOf(*type) ||
        (given == TypeKind::BoolType && type->kind() == TypeKind::NumberType)) {
      return value;
    }
    if (isNumber(given) && type->kind() == TypeKind::TensorType) {
      return insertWrappedNumber(graph_, value);
    }
    if (given == TypeKind::TensorType && type->kind() == TypeKind::NumberType) {
      return insertNode(graph_, c10::aten::item, value, type);
    }
    if (!isNumber(type->kind()) || !(isNumber(given) || given == TypeKind::TensorType)) {
      refuse();
    }
    return insertCast(graph_, value, type);
  }

  const Builder& builder_;
  jit::Graph& graph_;
  const c10::FunctionSchema& schema_;
  const c10::Argument& formal_;
};

const Json* findArgument(const Json& node, std::string_view name) {
  for (const Json& input : node.at("inputs")) {
    if (textOf(input.at("name")) == name) {
      return &input.at("arg");
    }
  }
  return nullptr;
}

Values argumentsOf(const Builder& builder, const Json& node, const c10::FunctionSchema& schema) {
  Values arguments;
  std::size_t used = 0;
  for (const c10::Argument& formal : schema.arguments()) {
    if (const Json* argument = findArgument(node, formal.name())) {
      arguments.push_back(Converter(builder, schema, formal)(builder.operand(*argument)));
      ++used;
    } else if (formal.name() == "device" && !builder.device().is_cpu()) {
      arguments.push_back(builder.graph().insertConstant(builder.device()));
    } else if (const std::optional<c10::IValue>& usual = formal.default_value()) {
      arguments.push_back(builder.graph().insertConstant(*usual));
    } else {
      malformed("a call of ", schema.operator_name(), " lacks the argument '", formal.name(), "'");
    }
  }
  if (used != node.at("inputs").size()) {
    fail(ErrorKind::Model, "the exported program gives an argument that this libtorch's ",
         schema.operator_name(), " does not have");
  }
  return arguments;
}

/// Inserts the operator under its own name if libtorch then picks the same overload.
jit::Node* insertCall(const Builder& builder, const c10::OperatorHandle& op, const Values& inputs) {
  jit::Graph& graph = builder.graph();
  const c10::FunctionSchema& schema = op.schema();
  if (!builder.autocast()) {
    jit::Node* node = graph.create(c10::Symbol::fromQualString(schema.name()), inputs, 0);
    const c10::FunctionSchema* picked = node->maybeSchema();
    if (picked != nullptr && picked->overload_name() == schema.overload_name()) {
      return graph.insertNode(node);
    }
    node->destroy();
  }
  return graph.insertNode(graph.create(pin(op, builder.autocast()), inputs, 0));
}

Values lowerOperator(const Builder& builder, const Json& node) {
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): findOperator has found it.
  const c10::OperatorHandle op = findHandle(textOf(node.at("target"))).value();
  const c10::FunctionSchema& schema = op.schema();
  jit::Graph& graph = builder.graph();
  const Values inputs = argumentsOf(builder, node, schema);
  if (isAssertion(schema)) {
    jit::Value* passed = insertNode(graph, pin(op, std::nullopt), inputs, c10::BoolType::get());
    insertCheck(graph, passed, graph.insertConstant(schema.name()));
    return {};
  }
  jit::Node* call = insertCall(builder, op, inputs);
  Values results;
  for (const c10::Argument& formal : schema.returns()) {
    const Json& declared = node.at("outputs").at(call->outputs().size());
    jit::Value* result = call->addOutput()->setType(formal.type());
    if (formal.type()->kind() == TypeKind::ListType && declared.contains("as_tensors")) {
      jit::Node* items = graph.createListUnpack(result, declared.at("as_tensors").size());
      std::ranges::copy(graph.insertNode(items)->outputs(), std::back_inserter(results));
    } else {
      results.push_back(result);
    }
  }
  return results;
}

Values operandsOf(const Builder& builder, const Json& node, std::size_t count) {
  Values operands;
  for (const Json& input : node.at("inputs")) {
    operands.push_back(builder.value(input.at("arg")));
  }
  if (operands.size() != count) {
    malformed(textOf(node.at("target")), " takes ", count, " operands, not ", operands.size());
  }
  return operands;
}

Values lowerArithmetic(const Builder& builder, const Json& node) {
  const Function& function = *findFunction(textOf(node.at("target")));
  const Values operands = operandsOf(builder, node, function.arity);
  const c10::TypePtr result = builder.typeOf(node.at("outputs").at(0));
  if (!isNumber(result->kind())) {
    malformed(textOf(node.at("target")), " gives a tensor");
  }
  return {insertArithmetic(builder.graph(), function, operands, result)};
}

Values lowerChoice(const Builder& builder, const Json& node) {
  jit::Graph& graph = builder.graph();
  const Values operands = operandsOf(builder, node, 3);
  const c10::TypePtr result = builder.typeOf(node.at("outputs").at(0));
  const std::array branches{insertCast(graph, operands[1], result),
                            insertCast(graph, operands[2], result)};
  jit::Value* condition = insertCast(graph, operands[0], c10::BoolType::get());
  jit::Value* chosen = insertNode(graph, c10::prim::If, condition, result);
  for (jit::Value* branch : branches) {
    chosen->node()->addBlock()->registerOutput(branch);
  }
  return {chosen};
}

/// TorchScript's own aten::size is quicker than the symbolic one, and passes know it.
Values lowerSize(const Builder& builder, const Json& node) {
  const Values operands = operandsOf(builder, node, 2);
  return {builder.graph().insert(c10::aten::size, {operands[0], operands[1]})};
}

Values lowerAssertScalar(const Builder& builder, const Json& node) {
  jit::Graph& graph = builder.graph();
  const Values operands = operandsOf(builder, node, 2);
  if (operands[1]->type()->kind() != TypeKind::StringType) {
    malformed("an assertion has no message");
  }
  insertCheck(graph, insertCast(graph, operands[0], c10::BoolType::get()), operands[1]);
  return {};
}

/// Once the inputs are checked, every tensor has the dtype and the layout that were traced.
Values lowerAssertMetadata(const Builder& builder, const Json& node) {
  for (const std::string_view name : {"size", "stride"}) {
    if (const Json* expected = findArgument(node, name);
        expected && !expected->contains("as_none")) {
      return lowerOperator(builder, node);
    }
  }
  return {};
}

}  // namespace

Lowering findOperator(std::string_view target) {
  if (target == "torch.ops.aten.sym_size.int") {
    return lowerSize;
  }
  if (target == "torch.ops.aten._assert_scalar.default") {
    return lowerAssertScalar;
  }
  if (target == "torch.ops.aten._assert_tensor_metadata.default") {
    return lowerAssertMetadata;
  }
  if (target == "torch.sym_ite") {
    return lowerChoice;
  }
  if (findHandle(target)) {
    return lowerOperator;
  }
  return findFunction(target) != nullptr ? lowerArithmetic : nullptr;
}

}  // namespace torchlink::pt2
