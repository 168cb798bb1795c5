#pragma once

#include <optional>
#include <string>

#include "run/executor.h"
#include "serve/batch_layout.h"

namespace torchlink {

/// Runs several calls to one method as one, once it has seen that this changes no result.
class Batcher {
 public:
  /// Refuses a method that it can already tell is unfit.
  Batcher(const Executor& method, const Value& padding);

  const BatchLayout& layout() const { return layout_; }

  /// Refuses a method whose rows affect each other. A file that records no shapes cannot be tried
  /// at load, so its first valid call serves as the sample. Returns whether the method has passed.
  /// One thread at a time may call this.
  bool verify(const Rows& sample, Watcher* watcher);

  /// Returns each call's result.
  std::vector<Value> run(BatchLayout::Calls calls, Watcher* watcher) const;

 private:
  Value runAlone(const Value& inputs, Watcher* watcher) const;
  std::optional<Rows> madeUpRows(std::int64_t count, std::int64_t length) const;
  bool compare(const Rows& first, const Rows& second, Watcher* watcher);

  const Executor& method_;
  BatchLayout layout_;
  bool verified_ = false;
  int trialsLeft_ = 32;
  std::optional<Error> refusal_;
};

}  // namespace torchlink
