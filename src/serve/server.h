#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <vector>

#include "core/per_process.h"
#include "run/executor.h"
#include "serve/batcher.h"
#include "serve/counters.h"
#include "serve/request.h"
#include "torchlink/options.h"

namespace torchlink {

/// Decides when and where the calls to one model run.
///
/// A model has a few lanes: one for each core, or a single one if it has state or batches. A caller
/// that finds a lane free runs its call in it. Other calls queue, and a worker thread takes over
/// the lane until the queue is empty. So an idle model adds no wait, and a batch is whatever queued
/// while the last one ran. A small call that needs no order takes no lane. A model that pads
/// opens more lanes while there are calls that fit no batch.
class Server : public std::enable_shared_from_this<Server> {
 public:
  Server(std::vector<Executor> methods, bool stateful, const Options& options);

  const std::vector<Executor>& methods() const { return methods_; }

  /// `interrupted` and `profiler` may be null.
  Value call(const Executor& method, const Arguments& arguments,
             const std::function<bool()>* interrupted, std::shared_ptr<Watcher> profiler);
  /// `handle` tells whose call it is, for cancelAll.
  std::shared_ptr<Request> start(const Executor& method, const Arguments& arguments,
                                 std::uint64_t handle);
  void cancelAll(std::uint64_t handle);
  Stats stats() const;

 private:
  using Requests = std::vector<std::shared_ptr<Request>>;

  using Lock = std::unique_lock<std::mutex>;

  struct Traffic {
    std::mutex mutex;
    std::deque<std::shared_ptr<Request>> queue;
    /// What the workers are running.
    std::list<Requests> running;
    std::atomic<int> lanesInUse;  ///< Changes only under the lock.
    /// Workers that have a lane, and are about to take their first call from the queue.
    int workersStarting = 0;
  };

  std::shared_ptr<Request> accept(const Executor& method, const Arguments& arguments, bool batch);
  int lanes() const;
  // These two release the lock.
  void enqueue(Traffic& traffic, Lock& lock, const std::shared_ptr<Request>& request) const;
  void handOverLane(Traffic& traffic, Lock& lock);
  void drain();
  /// Inside a catch block, fails the request at the queue's head with what was caught.
  static void failOldest(Traffic& traffic, Lock& lock);
  Requests chooseNext(const Traffic& traffic) const;
  /// Allocates nothing.
  static void dequeue(Traffic& traffic, const Requests& batch);
  void run(std::span<const std::shared_ptr<Request>> requests, int wanting);

  std::vector<Executor> methods_;
  Options options_;
  bool oneLane_;
  /// For the first method, if the options ask for batches.
  std::unique_ptr<Batcher> batcher_;
  std::shared_ptr<Counters> counters_ = std::make_shared<Counters>();
  PerProcess<Traffic> traffic_;
};

}  // namespace torchlink
