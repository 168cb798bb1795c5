#include "load/export/builder.h"

#include <torch/csrc/jit/frontend/source_range.h>

#include <string>

#include "load/export/schema.h"

namespace torchlink::pt2 {
namespace {

Operand literal(c10::IValue value) { return {.literal = std::move(value)}; }

template <class Read>
Operand listOf(const Json& items, Read read) {
  std::vector<Operand> operands;
  operands.reserve(items.size());
  for (const Json& item : items) {
    operands.push_back(read(item));
  }
  return {.items = std::move(operands)};
}

Operand integers(const Json& items) {
  return listOf(items, [](const Json& item) { return literal(integerOf(item)); });
}

Operand reals(const Json& items) {
  return listOf(items, [](const Json& item) { return literal(realOf(item)); });
}

}  // namespace

Values Builder::run(const Values& inputs) {
  const Json& declared = source_.at("inputs");
  if (declared.size() != inputs.size()) {
    malformed("a graph takes ", declared.size(), " inputs, but is given ", inputs.size());
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const std::string* name = referenceOf(declared.at(i))) {
      names_[*name] = inputs[i];
    }
  }
  for (const Json& node : source_.at("nodes")) {
    insert(node);
  }
  Values outputs;
  for (const Json& output : source_.at("outputs")) {
    flatten(operand(output), outputs);
  }
  return outputs;
}

Values Builder::inlineGraph(const Json& argument, const Values& inputs) const {
  return inlineGraph(argument, inputs, autocast_);
}

Values Builder::inlineGraph(const Json& argument, const Values& inputs,
                            std::optional<Autocast> autocast) const {
  return Builder(program_, argument.at("as_graph").at("graph"), autocast).run(inputs);
}

Operand Builder::operand(const Json& argument) const {
  if (const std::string* name = referenceOf(argument)) {
    return {.value = lookUp(*name)};
  }
  if (std::optional<c10::IValue> value = literalOf(argument)) {
    return literal(*std::move(value));
  }
  const auto tensors = [this](const Json& items) {
    return listOf(items, [this](const Json& item) {
      return Operand{.value = lookUp(textOf(item.at("name")))};
    });
  };
  const auto [tag, content] = tagged(argument);
  if (tag == "as_ints") {
    return integers(content);
  }
  if (tag == "as_sym_ints" || tag == "as_sym_floats" || tag == "as_sym_bools" ||
      tag == "as_optional_tensors") {
    return listOf(content, [this](const Json& item) { return operand(item); });
  }
  if (tag == "as_tensors") {
    return tensors(content);
  }
  if (tag == "as_scalar_type") {
    return literal(scalarTypeOf(content));
  }
  if (tag == "as_device") {
    return literal(textOf(content.at("type")) == "meta" ? c10::Device(c10::kMeta) : device());
  }
  if (tag == "as_layout") {
    return literal(layoutOf(content));
  }
  if (tag == "as_memory_format") {
    return literal(memoryFormatOf(content));
  }
  if (tag == "as_floats") {
    return reals(content);
  }
  if (tag == "as_bools") {
    return listOf(content, [](const Json& item) { return literal(item.get<bool>()); });
  }
  if (tag == "as_strings") {
    return listOf(content, [](const Json& item) { return literal(textOf(item)); });
  }
  if (tag == "as_complex") {
    return literal(c10::complex<double>(realOf(content.at("real")), realOf(content.at("imag"))));
  }
  if (tag == "as_optional_tensor") {
    return operand(content);
  }
  if (tag == "as_nested_tensors") {
    return listOf(content, tensors);
  }
  if (tag == "as_int_lists" || tag == "as_float_lists") {
    return listOf(content, tag == "as_int_lists" ? integers : reals);
  }
  fail(ErrorKind::Model, "the exported program has an argument of the unsupported kind '", tag,
       "'");
}

Values Builder::values(const Json& argument) const {
  Values values;
  flatten(operand(argument), values);
  return values;
}

jit::Value* Builder::value(const Json& argument) const {
  const Values all = values(argument);
  if (all.size() != 1) {
    malformed("expected one value, found ", all.size());
  }
  return all.front();
}

c10::TypePtr Builder::typeOf(const Json& argument) const {
  const auto [tag, content] = tagged(argument);
  if (tag == "as_tensor") {
    return tensorType(textOf(content.at("name")));
  }
  if (tag == "as_sym_int") {
    return c10::IntType::get();
  }
  if (tag == "as_sym_float") {
    return c10::FloatType::get();
  }
  if (tag == "as_sym_bool") {
    return c10::BoolType::get();
  }
  fail(ErrorKind::Model, "the exported program has a value of the unsupported kind '", tag, "'");
}

void Builder::flatten(const Operand& operand, Values& values) const {
  if (!operand.items) {
    values.push_back(operand.value != nullptr ? operand.value
                                              : graph().insertConstant(operand.literal));
    return;
  }
  for (const Operand& item : *operand.items) {
    flatten(item, values);
  }
}

jit::Value* Builder::lookUp(std::string_view name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) {
    malformed("it uses the value '", name, "' before defining it");
  }
  return found->second;
}

c10::TypePtr Builder::tensorType(const std::string& name) const {
  const Json& meta = optionalMember(source_.at("tensor_values"), name);
  if (meta.is_null()) {
    return c10::TensorType::get();
  }
  std::vector<c10::ShapeSymbol> sizes;
  for (const Json& size : meta.at("sizes")) {
    const auto [tag, content] = tagged(size);
    if (tag == "as_int") {
      sizes.push_back(
          c10::ShapeSymbol::fromStaticSize(std::max<std::int64_t>(integerOf(content), 0)));
    } else {
      const std::string& expression = textOf(content.at("expr_str"));
      sizes.push_back(
          program_.sizes.emplace(expression, c10::ShapeSymbol::newSymbol()).first->second);
    }
  }
  const c10::VaryingShape<c10::Stride> unknownStrides(sizes.size());
  return c10::TensorType::create(scalarTypeOf(meta.at("dtype")), device(),
                                 c10::SymbolicShape(std::move(sizes)), unknownStrides, false);
}

void Builder::insert(const Json& node) {
  const std::string& target = textOf(node.at("target"));
  const Lowering lowering = findLowering(target);
  if (lowering == nullptr) {
    malformed("it has the operator ", target, " in an unexpected place");
  }
  jit::Node* previous = graph().insertPoint()->prev();
  define(node.at("outputs"), lowering(*this, node));
  const jit::SourceRange source = sourceOf(node);
  for (jit::Node* added = previous->next(); added != graph().insertPoint(); added = added->next()) {
    if (added->kind() != c10::prim::Constant && !added->sourceRange().source()) {
      added->setSourceRange(source);
    }
  }
}

void Builder::define(const Json& arguments, const Values& values) {
  std::size_t count = 0;
  const auto next = [&] {
    if (count == values.size()) {
      malformed("a node declares more results than the ", count, " that its operator gives");
    }
    return values[count++];
  };
  const auto defineTensor = [&](const std::string& name) {
    jit::Value* value = next();
    // An optional result is declared as a tensor where the operator gives one.
    if (!value->type()->isSubtypeOf(*c10::OptionalType::ofTensor()) || value->mustBeNone()) {
      malformed("the tensor '", name, "' is the result of type ", value->type()->str());
    }
    names_[name] = value->setType(tensorType(name));
  };
  for (const Json& argument : arguments) {
    const auto [tag, content] = tagged(argument);
    if (tag == "as_tensors") {
      for (const Json& item : content) {
        defineTensor(textOf(item.at("name")));
      }
    } else if (tag == "as_tensor") {
      defineTensor(textOf(content.at("name")));
    } else if (const std::string* name = referenceOf(argument)) {
      names_[*name] = insertCast(graph(), next(), typeOf(argument));
    } else if (count < values.size()) {
      next();
    }
  }
}

/// The interpreter prints a node's source with its error.
jit::SourceRange Builder::sourceOf(const Json& node) const {
  const Json& metadata = optionalMember(node, "metadata");
  if (!metadata.is_string() || textOf(metadata).empty()) {
    return {};
  }
  const std::string& traceback = textOf(metadata);
  const auto [entry, isNew] = program_.tracebacks.try_emplace(traceback);
  if (isNew) {
    const std::size_t end = traceback.find_last_not_of('\n') + 1;
    const std::size_t line = std::string_view(traceback).substr(0, end).rfind('\n') + 1;
    entry->second = {std::make_shared<jit::Source>(traceback.substr(0, end) + "\n"),
                     std::min(traceback.find_first_not_of(' ', line), end), end};
  }
  return entry->second;
}

}  // namespace torchlink::pt2
