#include "load/writes.h"

#include <torch/csrc/jit/ir/ir.h>

#include <unordered_map>
#include <unordered_set>

#include "core/aliasing.h"
#include "core/nodes.h"

namespace torchlink {
namespace {

using torch::jit::Block;
using torch::jit::Node;
using Variable = const torch::jit::Value*;

bool isTensor(Variable variable) { return variable->type()->kind() == c10::TypeKind::TensorType; }

// Returns whether a node may return an argument, or a view of it, though its schema denies it.
bool returnsArgument(Node& node, std::size_t argument) {
  if (node.kind() == c10::aten::einsum) {
    const Node& operands = *node.input(1)->node();
    return operands.kind() != c10::prim::ListConstruct || operands.inputs().size() == 1;
  }
  return argument == 0 && hidesAlias(node.kind().toUnqualString());
}

// Returns whether a node points its first operand at its second's memory. Any name for the first
// may then write there, so the second counts as written.
bool sharesSource(const Node& node) {
  const std::string_view name = node.kind().toUnqualString();
  return (name == "set_" || name == "set_data") && node.inputs().size() > 1;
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
      const bool statistic = schema.arguments()[i].name().starts_with("running_");
      if ((alias != nullptr && alias->isWrite()) || (statistic && updatesStatistics(node))) {
        (generic ? containerWrites_ : tensorWrites_).insert(node.input(i));
        if (generic) {
          store(node);
        } else if (sharesSource(node)) {
          tensorWrites_.insert(node.input(1));
        }
      }
      // Generic operators on containers hand out their items; those on tensors make new ones.
      if (alias != nullptr || generic || returnsArgument(node, i)) {
        flowAll(node.inputs().slice(i, 1), node.outputs());
      }
    }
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
