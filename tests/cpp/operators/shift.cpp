// A library of one custom operator, as a user would build it.

#include <ATen/ops/add.h>
#include <torch/library.h>

TORCH_LIBRARY(torchlink_test, library) {
  library.def("shift(Tensor x, int amount) -> Tensor",
              [](const at::Tensor& x, std::int64_t amount) { return at::add(x, amount); });
}
