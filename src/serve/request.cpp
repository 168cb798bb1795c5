#include "serve/request.h"

#include <algorithm>
#include <new>

#include "core/errors.h"

namespace torchlink {
namespace {

using Seconds = std::chrono::duration<double>;

constexpr std::chrono::milliseconds askingInterval(20);

// Copying it allocates nothing. Never destroyed: workers go on while the process exits.
const Error& outOfMemory = *new Error(ErrorKind::OutOfMemory, "out of memory");

// Returns the Error that `raise` throws. A worker has no caller to catch a failure to make one.
template <class Raise>
Error errorFrom(const Raise& raise) {
  try {
    raise();
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
  }
  return outOfMemory;
}

}  // namespace

Request::Request(const Executor& executor, std::shared_ptr<Counters> counters, double timeout)
    : method(executor),
      operation_(executor.name() == "model" ? "forward" : executor.name()),
      counters_(std::move(counters)) {
  if (timeout > 0) {
    deadline_ = start_ + duration_cast<Clock::duration>(Seconds(std::min(timeout, 1e9)));
  }
}

bool Request::succeed(Value result) { return end(std::move(result), std::nullopt); }

bool Request::fail(ErrorKind kind, std::string_view message) {
  return end({}, errorFrom([&] { torchlink::fail(kind, operation_, ": ", message); }));
}

void Request::failWithCurrent() {
  end({}, errorFrom([&] { rethrowNamed(operation_, ErrorKind::Model); }));
}

bool Request::end(Value result, std::optional<Error> error) {
  std::unique_lock lock(mutex_);
  if (isDone()) {
    return false;
  }
  if (error) {
    counters_->countError(error->kind() == ErrorKind::QueueFull);
  } else {
    counters_->countSuccess(Seconds(Clock::now() - start_).count());
  }
  result_ = std::move(result);
  error_ = std::move(error);
  done_.store(true, std::memory_order_release);
  const std::function<void()> callback = std::exchange(callback_, nullptr);
  lock.unlock();
  ended_.notify_all();
  if (callback) {
    callback();
  }
  return true;
}

void Request::askCaller(const std::function<bool()>& interrupted) {
  interrupted_ = &interrupted;
  caller_ = std::this_thread::get_id();
}

bool Request::poll() {
  const bool mayAsk = interrupted_ != nullptr && caller_ == std::this_thread::get_id();
  if (isDone() || (!deadline_ && !mayAsk)) {
    return isDone();
  }
  const Clock::time_point now = Clock::now();
  if (deadline_ && now >= *deadline_) {
    const Seconds timeout = *deadline_ - start_;
    end({}, errorFrom([&] {
          torchlink::fail(ErrorKind::Timeout, operation_, ": the call passed its timeout of ",
                          timeout.count(), " s");
        }));
  } else if (mayAsk && now - lastAsked_ >= askingInterval) {
    lastAsked_ = now;
    if ((*interrupted_)()) {
      fail(ErrorKind::Cancelled, "the call was interrupted");
    }
  }
  return isDone();
}

Value Request::outcome() {
  while (!poll()) {
    std::unique_lock lock(mutex_);
    const auto done = [this] { return isDone(); };
    if (interrupted_ != nullptr) {
      ended_.wait_for(lock, askingInterval, done);
    } else if (deadline_) {
      ended_.wait_until(lock, *deadline_, done);
    } else {
      ended_.wait(lock, done);
    }
  }
  if (error_) {
    throw Error(*error_);
  }
  return result_;
}

void Request::whenDone(std::function<void()> callback) {
  std::unique_lock lock(mutex_);
  if (isDone()) {
    lock.unlock();
    callback();
  } else {
    callback_ = std::move(callback);
  }
}

bool Call::isDone() const { return data_->request->poll(); }

Value Call::get() const { return data_->request->outcome(); }

bool Call::cancel() const {
  return data_->request->fail(ErrorKind::Cancelled, "the call was cancelled");
}

void Call::whenDone(std::function<void()> callback) const {
  data_->request->whenDone(std::move(callback));
}

}  // namespace torchlink
