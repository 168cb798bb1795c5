#pragma once

#include <atomic>
#include <memory>

namespace torchlink {

/// Returns how many forks lie between the process that loaded this library and this one.
int forkDepth() noexcept;

/// State that a forked child gets afresh. The parent's copy speaks of threads that the child lacks,
/// and one of those may hold its lock, so the child abandons it.
template <class State>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (current_.load()->depth == forkDepth()) {
      delete current_.load();
    }
  }

  State& operator*() const {
    Owned* owned = current_.load(std::memory_order_acquire);
    if (owned->depth != forkDepth()) {
      auto fresh = std::make_unique<Owned>();
      if (current_.compare_exchange_strong(owned, fresh.get())) {
        owned = fresh.release();
      }
    }
    return owned->state;
  }
  State* operator->() const { return &**this; }

 private:
  struct Owned {
    int depth = forkDepth();
    State state{};
  };
  mutable std::atomic<Owned*> current_ = new Owned;
};

}  // namespace torchlink
