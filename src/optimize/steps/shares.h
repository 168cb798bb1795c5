#pragma once

// Cores run at unequal speeds when they share hardware with other work, as most in a cloud do. So a
// thread that finishes its own share of a job goes on with what is left of the others'.

#include <c10/util/FunctionRef.h>

#include <cstdint>

#include "kernels/kernels.h"

namespace torchlink::optimizer {

/// Gives each of `shares` threads the units that `unitsOf` returns for its share, and has `job` do
/// each unit once. They come in ever shorter runs, down to about `shortest`.
void runShares(std::int64_t shares, c10::function_ref<kernels::Range(std::int64_t)> unitsOf,
               std::int64_t shortest, c10::function_ref<void(std::int64_t, kernels::Range)> job);

}  // namespace torchlink::optimizer
