#pragma once

#include <torch/csrc/jit/ir/ir.h>

#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "load/export/json.h"
#include "load/export/primitives.h"

namespace torchlink::pt2 {

using Values = std::vector<jit::Value*>;

/// How the target of a node starts, unless it is a function of Python's.
inline constexpr std::string_view operatorPrefix = "torch.ops.";

/// An argument of a node: a value of the graph, a list, or else a literal.
struct Operand {
  jit::Value* value = nullptr;
  std::optional<std::vector<Operand>> items = std::nullopt;
  c10::IValue literal = {};
};

/// Turns one graph of a program, or one subgraph, into nodes at a jit::Graph's insertion point.
class Builder {
 public:
  /// What all the graphs of one program share. Its keys point into the program's JSON.
  struct Program {
    jit::Graph& graph;
    c10::Device device;
    std::unordered_map<std::string_view, c10::ShapeSymbol> sizes = {};
    std::unordered_map<std::string_view, jit::SourceRange> tracebacks = {};
  };

  Builder(Program& program, const Json& source, std::optional<Autocast> autocast = std::nullopt)
      : program_(program), source_(source), autocast_(autocast) {}

  /// Inserts the nodes, given a value for each of the graph's inputs, and returns its outputs.
  Values run(const Values& inputs);
  /// Inserts the subgraph that an argument holds.
  Values inlineGraph(const Json& argument, const Values& inputs) const;
  Values inlineGraph(const Json& argument, const Values& inputs,
                     std::optional<Autocast> autocast) const;

  jit::Graph& graph() const { return program_.graph; }
  c10::Device device() const { return program_.device; }
  const std::optional<Autocast>& autocast() const { return autocast_; }

  Operand operand(const Json& argument) const;
  /// Returns the values of an argument: one, or all those in a list.
  Values values(const Json& argument) const;
  jit::Value* value(const Json& argument) const;
  /// Returns the type that the file declares for a tensor or a symbolic number.
  c10::TypePtr typeOf(const Json& argument) const;

 private:
  void flatten(const Operand& operand, Values& values) const;
  jit::Value* lookUp(std::string_view name) const;
  c10::TypePtr tensorType(const std::string& name) const;
  void insert(const Json& node);
  void define(const Json& arguments, const Values& values);
  jit::SourceRange sourceOf(const Json& node) const;

  Program& program_;
  const Json& source_;
  std::optional<Autocast> autocast_;
  std::unordered_map<std::string_view, jit::Value*> names_;
};

/// Inserts a node of the file, and returns its results with every list unpacked.
using Lowering = Values (*)(const Builder& builder, const Json& node);

/// Return how to insert the nodes that have this target; null if it is not of their kind.
Lowering findOperator(std::string_view target);
Lowering findHigherOrder(std::string_view target);

inline Lowering findLowering(std::string_view target) {
  const Lowering lowering = findHigherOrder(target);
  return lowering != nullptr ? lowering : findOperator(target);
}

}  // namespace torchlink::pt2
