#pragma once

#include <c10/core/Device.h>
#include <c10/util/FunctionRef.h>

#include "load/model.h"

namespace torchlink {

/// Runs a job on a GPU stream of its own, so that concurrent callers overlap, and waits until the
/// outputs that it leaves on `stack` are ready for any stream.
void runOnOwnStream(c10::Device device, const Stack& stack, c10::function_ref<void()> job);

}  // namespace torchlink
