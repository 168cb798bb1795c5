#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "run/executor.h"
#include "serve/batch_layout.h"

namespace torchlink {

/// Runs several calls to one method as one, once a trial has shown that this changes no result.
class Batcher {
 public:
  /// Refuses a method that it can already tell is unfit.
  Batcher(const Executor& method, const Value& padding);

  const BatchLayout& layout() const { return layout_; }

  /// Returns whether even a lone call must be shown to `allows`.
  bool needsSample() const { return needsSample_; }

  /// Returns whether calls with equal keys may share a run, after a trial if their kind is new.
  /// If the method could not be tried at load, its first call is the sample, and if that trial
  /// fails, this throws the refusal for every call.
  bool allows(BatchLayout::Calls calls, Watcher* watcher);

  /// Returns each call's result. `maxThreads` is as in Demand.
  std::vector<Value> run(BatchLayout::Calls calls, int maxThreads, Watcher* watcher) const;

 private:
  struct Verdict {
    bool passed = false;
    /// A trial costs three runs, so a model that never takes our samples is left unbatched.
    int trialsLeft = 16;
  };

  Value runAlone(const Value& inputs, Watcher* watcher, int maxThreads = 0) const;
  /// Returns true if the trial passed and false if it showed nothing. Throws the refusal if it
  /// failed.
  bool passes(const Rows& first, const Rows& second, Watcher* watcher) const;
  void tryVaried(Verdict& verdict, const Rows& first, Rows second, Watcher* watcher) const;

  const Executor& method_;
  BatchLayout layout_;
  bool passedAtLoad_ = false;
  std::atomic<bool> needsSample_;

  std::mutex mutex_;
  Verdict firstCall_;
  std::optional<Error> refusal_;
  /// A script may act otherwise for another flag or rank, so each key has a trial of its own, and
  /// another with padding.
  std::map<std::pair<std::string, bool>, Verdict> verdicts_;
};

}  // namespace torchlink
