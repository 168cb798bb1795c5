// Inserts the nodes that take subgraphs: branches, loops, and wrappers that are simply inlined.

#include <algorithm>
#include <array>
#include <utility>

#include "load/export/builder.h"
#include "load/export/schema.h"

namespace torchlink::pt2 {
namespace {

using Body = c10::function_ref<Values()>;

const Json& argumentAt(const Json& node, std::size_t position) {
  return node.at("inputs").at(position).at("arg");
}

Values join(Values first, at::ArrayRef<jit::Value*> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// Returns the values of the positional arguments from `first` on. Keywords are only hints.
Values operandsFrom(const Builder& builder, const Json& node, std::size_t first) {
  Values operands;
  const Json& inputs = node.at("inputs");
  for (std::size_t i = first; i < inputs.size() && textOf(inputs.at(i).at("name")).empty(); ++i) {
    operands = join(std::move(operands), builder.values(argumentAt(node, i)));
  }
  return operands;
}

/// Returns the type of a value that is either of two, whose shapes may differ.
c10::TypePtr commonType(jit::Value* a, jit::Value* b) {
  if (a->type()->kind() != b->type()->kind()) {
    malformed("a branch or a loop mixes ", a->type()->str(), " with ", b->type()->str());
  }
  return c10::unshapedType(a->type());
}

void checkCount(const Values& given, std::size_t expected) {
  if (given.size() != expected) {
    malformed("a branch or a loop gives ", given.size(), " values, expected ", expected);
  }
}

Values insertIf(jit::Graph& graph, jit::Value* condition, Body ifTrue, Body ifFalse) {
  condition = insertCast(graph, condition, c10::BoolType::get());
  jit::Node* node = graph.insertNode(graph.create(c10::prim::If, condition, 0));
  const auto branch = [&](Body body) {
    jit::Block* block = node->addBlock();
    const jit::WithInsertPoint inside(block);
    Values results = body();
    for (jit::Value* result : results) {
      block->registerOutput(result);
    }
    return results;
  };
  const Values first = branch(ifTrue);
  const Values second = branch(ifFalse);
  checkCount(second, first.size());
  for (std::size_t i = 0; i < first.size(); ++i) {
    node->addOutput()->setType(commonType(first[i], second[i]));
  }
  return node->outputs().vec();
}

/// One turn of a loop: whether to go on, and the values to carry into the next.
struct Turn {
  jit::Value* again;
  Values carried;
};

Values insertLoop(jit::Graph& graph, jit::Value* mostTurns, const Values& initial,
                  c10::function_ref<Turn(jit::Value* index, const Values& carried)> body) {
  const Values inputs = join({mostTurns, graph.insertConstant(true)}, initial);
  jit::Node* node = graph.insertNode(graph.create(c10::prim::Loop, inputs, 0));
  jit::Block* block = node->addBlock();
  const jit::WithInsertPoint inside(block);
  jit::Value* index = block->addInput()->setType(c10::IntType::get());
  for (jit::Value* value : initial) {
    block->addInput()->setType(c10::unshapedType(value->type()));
  }
  const Turn turn = body(index, block->inputs().slice(1).vec());
  checkCount(turn.carried, initial.size());
  block->registerOutput(turn.again);
  for (std::size_t i = 0; i < initial.size(); ++i) {
    block->registerOutput(turn.carried[i]);
    node->addOutput()->setType(commonType(initial[i], turn.carried[i]));
  }
  return node->outputs().vec();
}

Values rowsAt(jit::Graph& graph, const Values& tensors, jit::Value* index) {
  Values rows;
  for (jit::Value* tensor : tensors) {
    rows.push_back(graph.insert(c10::aten::select, {tensor, 0, index}));
  }
  return rows;
}

/// Gives each tensor of no rows one row of zeros: its sum over them.
Values withOneRow(jit::Graph& graph, const Values& tensors) {
  Values padded;
  for (jit::Value* tensor : tensors) {
    const jit::NamedValue dtype("dtype", graph.insert(c10::prim::dtype, {tensor}));
    padded.push_back(
        graph.insert(c10::aten::sum, {tensor, c10::List<std::int64_t>({0}), true}, {dtype}));
  }
  return padded;
}

/// Runs `step` on each row of `tensors`. It gives the values to carry, and then those to stack.
/// If there are no rows it runs once on zeros, as in PyTorch, to find the shapes of its results.
Values insertScan(
    jit::Graph& graph, const Values& initial, const Values& tensors,
    c10::function_ref<Values(jit::Value* index, const Values& carried, const Values& rows)> step) {
  if (tensors.empty()) {
    malformed("a map or a scan has no tensor to go over");
  }
  jit::Value* length = graph.insert(c10::aten::size, {tensors.front(), 0});
  const Values padded =
      insertIf(graph, length, [&] { return tensors; }, [&] { return withOneRow(graph, tensors); });
  Values lists;
  const auto turn = [&](jit::Value* index, const Values& carried) {
    Values outputs = step(index, carried, rowsAt(graph, padded, index));
    for (std::size_t i = initial.size(); i < outputs.size(); ++i) {
      if (outputs[i]->mustBeNone()) {
        lists.push_back(nullptr);
        continue;
      }
      jit::Node* list = graph.createList(c10::TensorType::get(), {})->insertBefore(length->node());
      lists.push_back(list->output());
      graph.insert(c10::aten::append, {list->output(), outputs[i]});
    }
    outputs.resize(std::min(outputs.size(), initial.size()));
    return Turn{graph.insertConstant(true), outputs};
  };
  Values last =
      insertLoop(graph, graph.insert(c10::aten::size, {padded.front(), 0}), initial, turn);
  Values results = insertIf(graph, length, [&] { return last; }, [&] { return initial; });
  for (jit::Value* list : lists) {
    results.push_back(list == nullptr
                          ? graph.insertConstant(c10::IValue())
                          : graph.insert(c10::aten::narrow,
                                         {graph.insert(c10::aten::stack, {list}), 0, 0, length}));
  }
  return results;
}

Values lowerCond(const Builder& builder, const Json& node) {
  const Values operands = builder.values(argumentAt(node, 3));
  return insertIf(
      builder.graph(), builder.value(argumentAt(node, 0)),
      [&] { return builder.inlineGraph(argumentAt(node, 1), operands); },
      [&] { return builder.inlineGraph(argumentAt(node, 2), operands); });
}

/// The test is inside the loop, so that it is inserted once however deep loops nest in it.
Values lowerWhile(const Builder& builder, const Json& node) {
  jit::Graph& graph = builder.graph();
  const Values extra = builder.values(argumentAt(node, 3));
  const auto turn = [&](jit::Value* /*index*/, const Values& carried) {
    const Values operands = join(carried, extra);
    const Values test = builder.inlineGraph(argumentAt(node, 0), operands);
    checkCount(test, 1);
    jit::Value* again = insertCast(graph, test.front(), c10::BoolType::get());
    const auto body = [&] { return builder.inlineGraph(argumentAt(node, 1), operands); };
    return Turn{again, insertIf(graph, again, body, [&] { return carried; })};
  };
  return insertLoop(graph, graph.insertConstant(std::int64_t{INT64_MAX}),
                    builder.values(argumentAt(node, 2)), turn);
}

Values lowerMap(const Builder& builder, const Json& node) {
  const Values extra = builder.values(argumentAt(node, 2));
  return insertScan(builder.graph(), {}, builder.values(argumentAt(node, 1)),
                    [&](jit::Value*, const Values&, const Values& rows) {
                      return builder.inlineGraph(argumentAt(node, 0), join(rows, extra));
                    });
}

Values lowerScan(const Builder& builder, const Json& node) {
  const Values extra = builder.values(argumentAt(node, 3));
  return insertScan(
      builder.graph(), builder.values(argumentAt(node, 1)), builder.values(argumentAt(node, 2)),
      [&](jit::Value*, const Values& carried, const Values& rows) {
        return builder.inlineGraph(argumentAt(node, 0), join(join(carried, rows), extra));
      });
}

/// Combines from the left, which associativity allows. The first row is its own result.
Values lowerAssociativeScan(const Builder& builder, const Json& node) {
  jit::Graph& graph = builder.graph();
  const Values tensors = builder.values(argumentAt(node, 1));
  const Values extra = builder.values(argumentAt(node, 2));
  const auto step = [&](jit::Value* index, const Values& carried, const Values& rows) {
    const Values combined = insertIf(
        graph, index,
        [&] { return builder.inlineGraph(argumentAt(node, 0), join(join(carried, rows), extra)); },
        [&] { return rows; });
    return join(combined, combined);
  };
  const Values results = insertScan(graph, tensors, tensors, step);
  return {results.begin() + std::ssize(tensors), results.end()};
}

Values lowerAutocast(const Builder& builder, const Json& node) {
  const std::string& device = textOf(argumentAt(node, 0).at("as_string"));
  const Json& dtype = optionalMember(argumentAt(node, 1), "as_scalar_type");
  const Json& body = argumentAt(node, 4);
  // Autocast for one kind of device did nothing to a model that was traced on another. Where it
  // did apply, it follows the model to the device that it now runs on.
  bool applies = false;
  for (const Json& meta : body.at("as_graph").at("graph").at("tensor_values")) {
    applies |= textOf(meta.at("device").at("type")) == device;
  }
  std::optional<Autocast> autocast = applies ? std::nullopt : builder.autocast();
  if (applies && argumentAt(node, 2).at("as_bool").get<bool>()) {
    const at::ScalarType usual = builder.autocast() ? builder.autocast()->dtype
                                 : device == "cpu"  ? at::kBFloat16
                                                    : at::kHalf;
    autocast = Autocast{builder.device().type(), dtype.is_null() ? usual : scalarTypeOf(dtype)};
  }
  return builder.inlineGraph(body, operandsFrom(builder, node, 5), autocast);
}

/// A wrapper that matters only to training or to compilers.
template <std::size_t Subgraph, std::size_t FirstOperand>
Values lowerWrapper(const Builder& builder, const Json& node) {
  return builder.inlineGraph(argumentAt(node, Subgraph), operandsFrom(builder, node, FirstOperand));
}

Values lowerHints(const Builder& builder, const Json& node) {
  return builder.inlineGraph(argumentAt(node, 0), builder.values(argumentAt(node, 1)));
}

constexpr auto lowerings = std::to_array<std::pair<std::string_view, Lowering>>({
    {"cond", lowerCond},
    {"while_loop", lowerWhile},
    {"map_impl", lowerMap},
    {"scan", lowerScan},
    {"associative_scan", lowerAssociativeScan},
    {"wrap_with_autocast", lowerAutocast},
    {"wrap_with_set_grad_enabled", lowerWrapper<1, 2>},
    {"invoke_subgraph", lowerWrapper<0, 2>},
    {"strict_mode", lowerWrapper<0, 1>},
    {"hints_wrapper", lowerHints},
});

}  // namespace

Lowering findHigherOrder(std::string_view target) {
  constexpr std::string_view prefix = "torch.ops.higher_order.";
  for (const auto& [name, lowering] : lowerings) {
    if (target.starts_with(prefix) && target.substr(prefix.size()) == name) {
      return lowering;
    }
  }
  return nullptr;
}

}  // namespace torchlink::pt2
