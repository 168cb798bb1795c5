#include "core/threads.h"

#include <ATen/Parallel.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/ScopeExit.h>
#include <c10/util/thread_name.h>
#include <omp.h>

#include <algorithm>
#include <atomic>
#include <climits>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

#include "core/cpu_quota.h"
#include "core/exit.h"
#include "core/platform.h"

namespace torchlink {
namespace {

// About 100 us of work, a few times what it costs to hand a job over and wake the caller again.
constexpr std::int64_t workWorthSharing = std::int64_t{1} << 18;

thread_local bool insideJob = false;

// The team's threads do not exist in a forked child, and GNU OpenMP would wait for them forever.
std::atomic<bool> forked;
[[maybe_unused]] const bool watchingForks = (platform::inForkedChild([] { forked = true; }), true);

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

// The thread that leads the OpenMP team. It takes one job at a time.
class Leader {
 public:
  Leader() {
    std::thread([this] { serve(); }).detach();
  }

  void run(int threads, c10::function_ref<void()> job) {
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
    finished_.wait(lock, [this] { return !task_; });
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

std::atomic<bool> teamBusy;
std::atomic<int> largeJobsRunningAlone;

void runLarge(int maxThreads, c10::function_ref<void()> job) {
  const int idleCores = availableThreads() - largeJobsRunningAlone;
  const int threads = maxThreads > 0 ? std::min(maxThreads, idleCores) : idleCores;
  if (threads > 1 && !teamBusy.exchange(true)) {
    const auto release = c10::make_scope_exit([] { teamBusy = false; });
    static Leader& leader = *new Leader;  // Its thread outlives every static destructor.
    leader.run(threads, job);
  } else {
    ++largeJobsRunningAlone;
    const auto release = c10::make_scope_exit([] { --largeJobsRunningAlone; });
    runHere(1, job);
  }
}

}  // namespace

int availableThreads() {
  if (forked) {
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
  if (demand.work < workWorthSharing) {
    runHere(1, job);
  } else {
    runLarge(demand.maxThreads, job);
  }
}

}  // namespace torchlink
