#include "core/threads.h"

#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/thread_name.h>
#include <omp.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "core/cpu_quota.h"
#include "core/exit.h"
#include "core/per_process.h"
#include "core/platform.h"

namespace torchlink {
namespace {

using namespace std::chrono_literals;

thread_local bool insideJob = false;

// MKL keeps a thread count of its own, and only x86 builds of libtorch have it.
int exchangeMklThreads(int count) {
  static auto* const exchange =
      reinterpret_cast<int (*)(int)>(platform::torchFunction("MKL_Set_Num_Threads_Local"));
  return exchange != nullptr ? exchange(count) : 0;
}

// ATen sets a thread's count at its first parallel call, once for libtorch's code and once for
// ours. That must come before our own setting, which it would overwrite.
int currentThreads() {
  at::internal::lazy_init_num_threads();
  return at::get_num_threads();
}

void runHere(int threads, c10::function_ref<void()> job) {
  const int openMpThreads = currentThreads();
  omp_set_num_threads(threads);
  const int mklThreads = exchangeMklThreads(threads);
  insideJob = true;
  const auto restore = c10::make_scope_exit([&] {
    insideJob = false;
    exchangeMklThreads(mklThreads);
    omp_set_num_threads(openMpThreads);
  });
  // A Python caller may be inside torch's autocast, tracing or another mode.
  const c10::impl::ForceDispatchKeyGuard plainDispatch(c10::default_included_set,
                                                       c10::default_excluded_set);
  const c10::InferenceMode inference;
  job();
}

// A thread that leads an OpenMP team. It takes one job at a time.
class Leader {
 public:
  Leader() {
    std::thread([this] { serve(); }).detach();
  }

  void run(int threads, c10::function_ref<void()> job, c10::function_ref<void()> whileWaiting) {
    std::exception_ptr failure;
    const auto task = [&] {
      try {
        runHere(threads, job);
      } catch (...) {
        failure = std::current_exception();
      }
    };
    std::unique_lock lock(mutex_);
    task_ = task;
    lock.unlock();
    started_.notify_one();
    lock.lock();
    const auto finished = [this] { return !task_; };
    while (whileWaiting && !finished_.wait_for(lock, 20ms, finished)) {
      lock.unlock();
      whileWaiting();
      lock.lock();
    }
    finished_.wait(lock, finished);
    if (failure) {
      std::rethrow_exception(failure);
    }
  }

 private:
  [[noreturn]] void serve() {
    c10::setThreadName("torchlink");
    while (true) {
      std::unique_lock lock(mutex_);
      started_.wait(lock, [this] { return static_cast<bool>(task_); });
      lock.unlock();
      task_();
      lock.lock();
      task_ = {};
      lock.unlock();
      finished_.notify_one();
    }
  }

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  c10::function_ref<void()> task_;
};

// Shares the cores among the large jobs.
class Cores {
 public:
  void run(const Demand& demand, c10::function_ref<void()> job) {
    const int cores = availableThreads();
    std::unique_lock lock(mutex_);
    ++wanting_;
    // The wait is bounded, so that a few endless jobs cannot stop every model in the process.
    released_.wait_for(lock, 100ms, [&] { return running_ < cores; });
    const int share = std::min(
        {cores / wanting_, cores - busy_, demand.maxThreads > 0 ? demand.maxThreads : cores});
    const int threads = std::max(share, 1);
    ++running_;
    busy_ += threads;
    Leader* leader = nullptr;
    const auto release = c10::make_scope_exit([&] {
      if (!lock) {
        lock.lock();
      }
      --wanting_;
      --running_;
      busy_ -= threads;
      if (leader != nullptr) {
        idleLeaders_.push_back(leader);
      }
      released_.notify_one();
    });
    // Each leader holds two cores or more, so there are at most half as many as cores.
    if (threads > 1 && idleLeaders_.empty()) {
      idleLeaders_.reserve(cores);  // `release` must not throw.
      leader = new Leader;          // Its thread never ends.
    } else if (threads > 1) {
      leader = idleLeaders_.back();
      idleLeaders_.pop_back();
    }
    lock.unlock();
    if (leader != nullptr) {
      leader->run(threads, job, demand.whileWaiting);
    } else {
      runHere(1, job);
    }
  }

 private:
  std::mutex mutex_;
  std::condition_variable released_;
  std::vector<Leader*> idleLeaders_;
  int wanting_ = 0;  // Jobs that run or wait.
  int running_ = 0;
  int busy_ = 0;  // Threads.
};

}  // namespace

int availableThreads() {
  // The teams' threads do not exist in a forked child, and GNU OpenMP would wait for them forever.
  if (forkDepth() > 0) {
    return 1;
  }
  static const int count = std::min(
      {at::intraop_default_num_threads(), omp_get_num_procs(), cpuQuota().value_or(INT_MAX)});
  return count;
}

void runBounded(Demand demand, c10::function_ref<void()> job) {
  if (insideJob) {
    job();
    return;
  }
  const InsideLibtorch inside;
  if (demand.isLarge()) {
    static auto& cores = *new PerProcess<Cores>;  // Threads may still use it while we exit.
    cores->run(demand, job);
  } else {
    runHere(1, job);
  }
}

}  // namespace torchlink
