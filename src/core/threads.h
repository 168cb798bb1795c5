#pragma once

// The one door into libtorch's operators. It sets the thread-local state that they need, restores
// it afterwards, and bounds the threads that they use.
//
// A thread that enters an OpenMP region keeps a team of workers for life, and a server has hundreds
// of request threads. So a few threads of ours lead the only teams. A large job gets its share of
// the cores: if that is several, a leader runs it; otherwise its caller does, alone. Small jobs
// always run at once on their caller's thread.

#include <c10/util/FunctionRef.h>

#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>
#include <utility>

#include "core/errors.h"

namespace torchlink {

/// How many threads a job could keep busy.
struct Demand {
  /// Roughly how many elements the job touches; 32 multiply-adds of a matrix product count as one.
  std::int64_t work = 0;
  /// The most threads that it may use; 0 for no limit.
  int maxThreads = 0;
  /// If set, called now and then on the caller's thread while a leader runs the job. It must not
  /// throw.
  c10::function_ref<void()> whileWaiting = {};

  /// Whether the job takes about 100 us or more, a few times what it costs to hand it over.
  bool isLarge() const { return work >= std::int64_t{1} << 18; }
};

/// The demand of a job whose size is not known beforehand, such as a load.
inline const Demand largeJob{.work = INT64_MAX};

/// Returns how many threads a lone large job uses: the process's cores, within its CPU quota.
int availableThreads();

/// Runs a job in inference mode, on this thread or on a leader's, and waits for it. A job may start
/// another, which runs where the first does.
void runBounded(Demand demand, c10::function_ref<void()> job);

/// Runs a job as runBounded does, returns its result, and turns what it throws into an Error.
template <class Job>
auto guarded(std::string_view operation, ErrorKind usual, Demand demand, Job&& job) {
  try {
    if constexpr (std::is_void_v<decltype(job())>) {
      runBounded(demand, std::forward<Job>(job));
    } else {
      std::optional<decltype(job())> result;
      runBounded(demand, [&] { result.emplace(std::forward<Job>(job)()); });
      return *std::move(result);  // NOLINT(bugprone-unchecked-optional-access): it ran or threw.
    }
  } catch (const std::exception&) {
    rethrowAsError(operation, usual);
  }
}

}  // namespace torchlink
