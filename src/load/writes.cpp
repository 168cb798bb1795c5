#include "load/writes.h"

#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "core/nodes.h"

namespace torchlink {
namespace {

using torch::jit::Block;
using torch::jit::Node;
using Variable = const torch::jit::Value*;

bool isImmutable(const c10::Type& type) {
  return type.isSubtypeOf(*c10::NumberType::get()) || type.kind() == c10::TypeKind::BoolType ||
         type.kind() == c10::TypeKind::StringType || type.kind() == c10::TypeKind::NoneType ||
         type.kind() == c10::TypeKind::DeviceObjType;
}

bool isTensor(Variable variable) { return variable->type()->kind() == c10::TypeKind::TensorType; }

// Operators that may return their first operand, or a view of it, though their schemas deny it.
bool hidesAlias(Node& node, std::size_t argument) {
  if (node.kind() == c10::aten::einsum) {
    const Node& operands = *node.input(1)->node();
    return operands.kind() != c10::prim::ListConstruct || operands.inputs().size() == 1;
  }
  static constexpr auto names = std::to_array<std::string_view>({"alpha_dropout",
                                                                 "atleast_1d",
                                                                 "atleast_2d",
                                                                 "atleast_3d",
                                                                 "cartesian_prod",
                                                                 "broadcast_tensors",
                                                                 "conj_physical",
                                                                 "dequantize",
                                                                 "dropout",
                                                                 "feature_dropout",
                                                                 "feature_alpha_dropout",
                                                                 "meshgrid",
                                                                 "sum_to_size",
                                                                 "to_dense",
                                                                 "type_as",
                                                                 "_unsafe_view",
                                                                 "unsafe_chunk",
                                                                 "unsafe_split",
                                                                 "unsafe_split_with_sizes",
                                                                 "data",
                                                                 "lift"});
  return argument == 0 && std::ranges::find(names, node.kind().toUnqualString()) != names.end();
}

// Follows each write back to the inputs that it can reach.
class Analysis {
 public:
  explicit Analysis(torch::jit::Graph& graph) {
    forEachNode(*graph.block(), [this](Node& node) { note(node); });
    spread(tensorWrites_, [](Variable) { return true; });
    // Changing a container leaves the tensors in it as they are.
    spread(containerWrites_, [](Variable source) { return source == stored || !isTensor(source); });
  }

  bool isWritten(Variable variable) const {
    return tensorWrites_.contains(variable) || containerWrites_.contains(variable);
  }

 private:
  // Stands for whatever was stored in a container after its making, and so for any alias of it.
  static constexpr Variable stored = nullptr;

  void spread(std::unordered_set<Variable>& written, bool (*reaches)(Variable)) {
    for (std::vector<Variable> pending(written.begin(), written.end()); !pending.empty();) {
      const Variable variable = pending.back();
      pending.pop_back();
      for (const Variable source : sources_[variable]) {
        if (reaches(source) && written.insert(source).second) {
          pending.push_back(source);
        }
      }
    }
  }

  void flow(Variable from, Variable to) {
    if (!isImmutable(*from->type()) && !isImmutable(*to->type())) {
      sources_[to].push_back(from);
      if (!isTensor(from)) {
        sources_[to].push_back(stored);
      }
    }
  }

  void flowAll(at::ArrayRef<torch::jit::Value*> from, at::ArrayRef<torch::jit::Value*> to) {
    for (const Variable target : to) {
      for (const Variable source : from) {
        flow(source, target);
      }
    }
  }

  void flowPairs(at::ArrayRef<torch::jit::Value*> from, at::ArrayRef<torch::jit::Value*> to) {
    for (std::size_t i = 0; i < from.size(); ++i) {
      flow(from[i], to[i]);
    }
  }

  void store(const Node& node) {
    sources_[stored].insert(sources_[stored].end(), node.inputs().begin() + 1, node.inputs().end());
  }

  void note(Node& node) {
    if (node.kind() == c10::prim::If) {
      for (Block* branch : node.blocks()) {
        flowPairs(branch->outputs(), node.outputs());
      }
    } else if (node.kind() == c10::prim::Loop) {
      Block& body = *node.blocks().front();
      for (const auto carried : {node.inputs().slice(2), body.outputs().slice(1)}) {
        flowPairs(carried, body.inputs().slice(1));
        flowPairs(carried, node.outputs());
      }
    } else if (node.kind() == c10::prim::SetAttr) {
      containerWrites_.insert(node.input(0));
      store(node);
    } else if (const c10::FunctionSchema* schema = node.maybeSchema();
               schema != nullptr && !schema->is_vararg() && !schema->is_varret()) {
      noteOperator(node, *schema);
    } else {
      flowAll(node.inputs(), node.outputs());
      if (node.kind() == c10::prim::CallMethod || node.kind() == c10::prim::CallFunction ||
          node.hasAttribute(c10::attr::Subgraph) || !node.blocks().empty()) {
        tensorWrites_.insert(node.inputs().begin(), node.inputs().end());
      }
    }
  }

  void noteOperator(Node& node, const c10::FunctionSchema& schema) {
    for (std::size_t i = 0; i < node.inputs().size(); ++i) {
      const c10::AliasInfo* alias = schema.arguments()[i].alias_info();
      const bool generic = schema.arguments()[i].type()->hasFreeVariables();
      if ((alias != nullptr && alias->isWrite()) || updatesStatistics(node, schema, i)) {
        (generic ? containerWrites_ : tensorWrites_).insert(node.input(i));
        if (generic || node.kind() == c10::aten::set_) {
          store(node);
        }
      }
      // Generic operators on containers hand out their items; those on tensors make new ones.
      if (alias != nullptr || generic || hidesAlias(node, i)) {
        flowAll(node.inputs().slice(i, 1), node.outputs());
      }
    }
  }

  // Normalization in training mode writes its running statistics, which its schema does not say.
  static bool updatesStatistics(const Node& node, const c10::FunctionSchema& schema,
                                std::size_t argument) {
    if (!schema.arguments()[argument].name().starts_with("running_")) {
      return false;
    }
    for (const char* flag : {"training", "use_input_stats"}) {
      if (const auto index = schema.argumentIndexWithName(flag)) {
        return torch::jit::constant_as<bool>(node.inputs()[*index]).value_or(true);
      }
    }
    return false;
  }

  std::unordered_map<Variable, std::vector<Variable>> sources_;
  std::unordered_set<Variable> tensorWrites_;
  std::unordered_set<Variable> containerWrites_;
};

}  // namespace

std::vector<bool> writtenInputs(torch::jit::Graph& graph) {
  const Analysis analysis(graph);
  std::vector<bool> written;
  for (const Variable input : graph.inputs()) {
    written.push_back(analysis.isWritten(input));
  }
  return written;
}

}  // namespace torchlink
