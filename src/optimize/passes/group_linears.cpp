#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "optimize/passes.h"
#include "optimize/steps/linear.h"

namespace torchlink::optimizer {
namespace {

void group(Rewriter& rewriter, std::span<Node* const> members) {
  std::vector<Layer> layers;
  for (Node* member : members) {
    layers.push_back(stepAs<LinearStep>(member)->layer());
  }
  const Precision precision = layers.front().weights->precision();
  Node* step = insertStep("linear_group", std::make_shared<LinearGroupStep>(std::move(layers)),
                          {members[0]->input(0)}, members[0], members.size(), precision);
  for (std::size_t i = 0; i < members.size(); ++i) {
    rewriter.replace(members[i], step->output(i));
  }
}

}  // namespace

void groupLinears(Rewriter& rewriter) {
  std::map<std::tuple<Block*, Value*, Precision>, std::size_t> open;
  std::vector<std::vector<Node*>> groups;
  rewriter.forEachNode([&](Node* node) {
    const auto* step = stepAs<LinearStep>(node);
    if (step == nullptr || !step->isSingle() || !rewriter.readsStable(node)) {
      return;
    }
    const auto [entry, isNew] =
        open.try_emplace({node->owningBlock(), node->input(0), step->layer().weights->precision()});
    if (isNew || groups[entry->second].size() == LinearGroupStep::mostLayers) {
      entry->second = groups.size();
      groups.emplace_back();
    }
    groups[entry->second].push_back(node);
  });
  for (const auto& members : groups) {
    if (members.size() > 1) {
      group(rewriter, members);
    }
  }
}

}  // namespace torchlink::optimizer
