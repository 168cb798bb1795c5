#include "core/per_process.h"

#include "core/platform.h"

namespace torchlink {
namespace {

// Changes only in a new child, which has one thread.
int forks = 0;
[[maybe_unused]] const bool counting = (platform::inForkedChild([] { ++forks; }), true);

}  // namespace

int forkDepth() noexcept { return forks; }

}  // namespace torchlink
