#pragma once

#include <cstdint>
#include <vector>

#include "torchlink/module.h"
#include "torchlink/value.h"

namespace torchlink::python {

/// Carries the ends of async calls from Torchlink's threads, which never take the GIL, to the one
/// Python thread that settles their futures (_futures.py). Each call goes by its caller's ticket.
class Mailbox {
 public:
  /// Returns a new mailbox. It is never freed, since a thread may wait on it at a fork or at exit.
  static Mailbox create();

  /// Starts a call, whose ticket `wait` will give once.
  void start(std::int64_t ticket, const Module& model, const std::vector<Value>& arguments,
             const Value& keywords) const;
  /// Cancels a call, unless it has ended.
  void cancel(std::int64_t ticket) const;
  /// Waits until a call has ended, and returns its ticket.
  std::int64_t wait() const;
  /// Forgets a call that has ended, and returns its result or throws its error.
  Value take(std::int64_t ticket) const;

 private:
  struct Data;
  explicit Mailbox(Data* data) : data_(data) {}
  Data* data_;
};

}  // namespace torchlink::python
