#pragma once

#include <functional>

namespace torchlink {

/// Runs a task, which must not throw, on an idle thread or a new one. The callers bound how many
/// tasks there are. A thread that stays idle for some seconds ends.
void startTask(std::function<void()> task);

}  // namespace torchlink
