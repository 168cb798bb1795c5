#include "load/export/interface.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "load/export/schema.h"

namespace torchlink::pt2 {
namespace {

/// Returns the kind of an argument that refers to a value of the graph.
ValueKind kindOf(const Json& argument) {
  const std::string_view tag = tagged(argument).tag;
  if (referenceOf(argument) == nullptr) {
    fail(ErrorKind::Model, "the model takes or gives a value of the unsupported kind '", tag, "'");
  }
  return tag == "as_tensor"     ? ValueKind::Tensor
         : tag == "as_sym_int"  ? ValueKind::Int
         : tag == "as_sym_bool" ? ValueKind::Bool
                                : ValueKind::Float;
}

/// Returns the order in memory of the example that was traced, since the graph's views rely on it.
/// It is empty for row-major, and for an example that was expanded.
std::vector<std::int64_t> dimOrderOf(const Json& meta) {
  const auto example = [](const Json& size) {
    const Json& known = size.contains("as_int") ? size : optionalMember(size.at("as_expr"), "hint");
    return known.is_null() ? 0 : integerOf(known.at("as_int"));
  };
  std::vector<std::int64_t> strides;
  std::vector<std::int64_t> significant;
  for (const Json& size : meta.at("sizes")) {
    strides.push_back(example(meta.at("strides").at(strides.size())));
    if (example(size) != 1) {
      significant.push_back(strides.back());
    }
  }
  if (std::ranges::is_sorted(significant, std::greater()) ||
      std::ranges::count(significant, 0) > 0) {
    return {};
  }
  std::vector<std::int64_t> order(strides.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int64_t dim) { return strides[dim]; });
  return order;
}

std::string sizeOf(const Json& size) {
  return size.contains("as_int") ? std::to_string(integerOf(size.at("as_int")))
                                 : printSize(textOf(size.at("as_expr").at("expr_str")));
}

Leaf readLeaf(const Json& argument, const Json& graph) {
  if (const std::optional<c10::IValue> literal = literalOf(argument)) {
    const Value constant = toValue(*literal);
    return {.kind = constant.kind(), .constant = constant};
  }
  Leaf leaf{.kind = kindOf(argument)};
  const std::string& name = *referenceOf(argument);
  if (leaf.kind == ValueKind::Int) {
    leaf.sizes.push_back(sizeOf(graph.at("sym_int_values").at(name)));
  } else if (leaf.kind == ValueKind::Tensor) {
    const Json& meta = graph.at("tensor_values").at(name);
    leaf.dtype = scalarTypeOf(meta.at("dtype"));
    for (const Json& size : meta.at("sizes")) {
      leaf.sizes.push_back(sizeOf(size));
    }
    leaf.dimOrder = dimOrderOf(meta);
  }
  return leaf;
}

Ranges readRanges(const Json& constraints) {
  // A product of sizes may have a bound that no size reaches.
  const auto bound = [](const Json& value) {
    return value.is_null() || std::abs(realOf(value)) > 0x1p62 ? std::nullopt
                                                               : std::optional(integerOf(value));
  };
  Ranges ranges;
  for (const auto& [size, range] : constraints.get_ref<const Json::object_t&>()) {
    ranges[size] = {bound(range.at("min_val")), bound(range.at("max_val"))};
  }
  return ranges;
}

std::vector<std::string> textsOf(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& text : list) {
    texts.push_back(textOf(text));
  }
  return texts;
}

}  // namespace

Interface readInterface(const Json& program) {
  const Json& module = program.at("graph_module");
  TupleFields fields;
  for (const auto& entry : optionalMember(module, "treespec_namedtuple_fields").items()) {
    fields.emplace(entry.key(), textsOf(entry.value().at("field_names")));
  }
  const Json& call = module.at("module_call_graph").at(0).at("signature");
  Interface description{
      .parameters = Parameters(Tree::parse(textOf(call.at("in_spec")), fields),
                               textsOf(optionalMember(call, "forward_arg_names"))),
      .result = Tree::parse(textOf(call.at("out_spec")), fields),
      .ranges = readRanges(program.at("range_constraints")),
      .guards = textsOf(optionalMember(program, "guards_code"))};
  const Json& graph = module.at("graph");
  for (const Json& spec : module.at("signature").at("input_specs")) {
    if (const auto [role, content] = tagged(spec);
        role == "user_input" || role == "constant_input") {
      description.inputs.push_back(
          readLeaf(content.at(role == "user_input" ? "arg" : "value"), graph));
    }
  }
  for (const Json& spec : module.at("signature").at("output_specs")) {
    if (const auto [role, content] = tagged(spec); role == "user_output") {
      description.outputs.push_back(readLeaf(content.at("arg"), graph));
    }
  }
  return description;
}

}  // namespace torchlink::pt2
