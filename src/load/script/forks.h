#pragma once

namespace torch::jit {
struct Graph;
}

namespace torchlink {

/// Makes each `torch.jit.fork` run in place, and returns whether there was one. A fork would run on
/// threads outside our budget, where no timeout reaches. libtorch's own pass for this breaks a
/// graph whose future goes anywhere but straight to a `wait`, such as into a list.
bool inlineForks(torch::jit::Graph& graph);

}  // namespace torchlink
