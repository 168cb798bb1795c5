#include "core/exit.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "core/platform.h"
#include "torchlink/runtime.h"

namespace torchlink {
namespace {

using namespace std::chrono_literals;

constexpr auto grace = 100ms;

// Spread over cache lines, so that callers on many cores do not queue for one.
struct alignas(64) Counter {
  std::atomic<int> inside;
};
std::array<Counter, 64> counters;
std::atomic<unsigned> nextCounter;

std::atomic<bool> exiting;
thread_local bool isExitingThread = false;
thread_local int depth = 0;

std::atomic<int>& ownCounter() {
  thread_local const unsigned index = nextCounter++ % counters.size();
  return counters[index].inside;
}

void waitForCallers(std::optional<int> code) {
  isExitingThread = true;
  exiting = true;
  const auto deadline = std::chrono::steady_clock::now() + grace;
  while (std::ranges::any_of(counters, [](const Counter& each) { return each.inside > 0; })) {
    if (code && std::chrono::steady_clock::now() > deadline) {
      std::fflush(nullptr);
      std::_Exit(*code);
    }
    std::this_thread::sleep_for(1ms);
  }
}

[[maybe_unused]] const bool registered = [] {
  expectExit();
  platform::inForkedChild([] {
    for (Counter& counter : counters) {
      counter.inside = 0;
    }
  });
  return true;
}();

}  // namespace

InsideLibtorch::InsideLibtorch() noexcept {
  if (depth++ > 0) {
    return;
  }
  ++ownCounter();
  if (exiting && !isExitingThread) {
    --ownCounter();
    while (true) {
      std::this_thread::sleep_for(24h);
    }
  }
}

InsideLibtorch::~InsideLibtorch() {
  if (--depth == 0) {
    ownCounter().fetch_sub(1, std::memory_order_release);
  }
}

// Exit handlers and static destructors run in the reverse of the order they were registered in,
// and libtorch makes statics as it goes.
void expectExit() noexcept { platform::atExit(waitForCallers); }

}  // namespace torchlink
