#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "run/checkpoints.h"
#include "run/executor.h"
#include "serve/counters.h"
#include "serve/rows.h"
#include "torchlink/call.h"
#include "torchlink/error.h"

namespace torchlink {

/// One call, from its checked inputs to its outcome. Several threads may race to end it: the one
/// that runs it, its caller, one that cancels it. The first wins. Ending it never throws.
class Request {
 public:
  Request(const Executor& executor, std::shared_ptr<Counters> counters, double timeout);

  /// These return whether they were the first. `fail` puts the method's name before the message.
  bool succeed(Value result);
  bool fail(ErrorKind kind, std::string_view message);
  /// Inside a catch block, fails with what was caught.
  void failWithCurrent();

  /// Ends the request if its time is up or its caller is interrupted. Returns whether it has ended.
  bool poll();
  bool isDone() const { return done_.load(std::memory_order_acquire); }
  /// Returns whether its run needs checkpoints.
  bool needsPolling() const {
    return deadline_ || interrupted_ != nullptr || handle != 0 || profiler;
  }
  /// Has `poll` ask the current thread, which must go on to wait, whether it is interrupted.
  void askCaller(const std::function<bool()>& interrupted);

  /// Waits for the outcome, and returns or throws it.
  Value outcome();
  void whenDone(std::function<void()> callback);

  // Set before the request is shared, and then used only by the thread that runs it.
  const Executor& method;
  Stack inputs;
  Demand demand;
  /// Set if the call can share a batch.
  std::optional<Rows> rows;
  /// Set if the call is being profiled.
  std::shared_ptr<Watcher> profiler;
  /// Whether a batch has claimed it.
  bool taken = false;
  /// For an async call, the number of the module that started it.
  std::uint64_t handle = 0;

 private:
  bool end(Value result, std::optional<Error> error);

  std::string operation_;
  std::shared_ptr<Counters> counters_;
  Clock::time_point start_ = Clock::now();
  std::optional<Clock::time_point> deadline_;
  const std::function<bool()>* interrupted_ = nullptr;
  std::thread::id caller_;
  Clock::time_point lastAsked_ = start_;

  std::mutex mutex_;
  std::condition_variable ended_;
  std::atomic<bool> done_;
  Value result_;
  std::optional<Error> error_;
  std::function<void()> callback_;
};

struct Call::Data {
  std::shared_ptr<Request> request;
};

}  // namespace torchlink
