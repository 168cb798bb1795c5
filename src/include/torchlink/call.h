#pragma once

#include <functional>
#include <memory>

#include "torchlink/api.h"
#include "torchlink/value.h"

namespace torchlink {

/// A call that runs in the background. It goes on if this handle is dropped.
class TORCHLINK_API Call {
 public:
  /// Returns whether the call has its result or its error.
  bool isDone() const;
  /// Waits for the call, and returns its result or throws its error.
  Value get() const;
  /// Fails the call at once, unless it is done. A running model stops before its next operator.
  /// Returns whether it did so.
  bool cancel() const;
  /// Has `callback` run once when the call is done: on the thread that ends it, which may be one of
  /// Torchlink's, or here if it is done already. It must be brief, and must not throw or call a
  /// model. A call has one callback.
  void whenDone(std::function<void()> callback) const;

  struct Data;

 private:
  friend struct detail::Access;
  explicit Call(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

}  // namespace torchlink
