#include "core/threads.h"
#include <c10/core/InferenceMode.h>
namespace torchlink {
int availableThreads() { return 2; }
void runBounded(Demand, c10::function_ref<void()> job) {
  const c10::InferenceMode mode;
  job();
}
}  // namespace torchlink
