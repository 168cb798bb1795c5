#include "serve/server.h"

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <iterator>
#include <new>
#include <numeric>

#include "core/exit.h"
#include "serve/runs.h"
#include "serve/workers.h"

namespace torchlink {
namespace {

// The positions, such as tokens, in each of a call's rows.
std::int64_t lengthOf(const Rows& rows) {
  return std::accumulate(rows.lengths.begin(), rows.lengths.end(), std::int64_t{1},
                         std::multiplies());
}

// Sharing a run saves about what this many positions cost, so more padding than that is a loss.
constexpr std::int64_t paddingWorthACall = 8;

// A batch is chosen from the oldest calls, or draining a long queue would take quadratic time.
constexpr std::ptrdiff_t mostCandidates = 1024;

}  // namespace

Server::Server(std::vector<Executor> methods, bool stateful, const Options& options)
    : methods_(std::move(methods)), options_(options), oneLane_(stateful || options.maxBatch > 1) {
  if (options.maxBatch > 1) {
    if (stateful) {
      refuseBatching("it changes its own state, so each call depends on those before it");
    }
    batcher_ = std::make_unique<Batcher>(methods_.front(), options.padding);
  }
}

int Server::lanes() const {
  // A GPU's calls leave the cores idle, and each has a stream of its own.
  return oneLane_ ? 1 : options_.device == "cpu" ? availableThreads() : 8;
}

std::shared_ptr<Request> Server::accept(const Executor& method, const Arguments& arguments,
                                        bool batch) {
  const InsideLibtorch inside;
  auto request = std::make_shared<Request>(method, counters_, options_.timeout);
  try {
    request->inputs = method.bind(arguments);
    request->demand = method.demandOf(request->inputs);
    if (batch && batcher_ && &method == &methods_.front()) {
      request->rows = batcher_->layout().describe(arguments);
    }
  } catch (const std::exception&) {
    request->failWithCurrent();
    request->outcome();
  }
  return request;
}

Value Server::call(const Executor& method, const Arguments& arguments,
                   const std::function<bool()>* interrupted, std::shared_ptr<Watcher> profiler) {
  Traffic& traffic = *traffic_;
  // A call that finds the model idle runs alone, and is spared the preparation for a batch.
  const bool mayBatch =
      batcher_ && !profiler && (traffic.lanesInUse > 0 || batcher_->needsSample());
  const std::shared_ptr<Request> request = accept(method, arguments, mayBatch);
  request->profiler = std::move(profiler);
  if (interrupted != nullptr) {
    request->askCaller(*interrupted);
  }
  if (!oneLane_ && !request->demand.isLarge()) {
    runAlone(*request);
    return request->outcome();
  }
  std::unique_lock lock(traffic.mutex);
  if (traffic.lanesInUse < lanes()) {
    const int wanting = ++traffic.lanesInUse;
    lock.unlock();
    run({&request, 1}, wanting);
    lock.lock();
    if (traffic.queue.empty()) {
      --traffic.lanesInUse;
      lock.unlock();
    } else {
      handOverLane(traffic, lock);
    }
  } else {
    enqueue(traffic, lock, request);
  }
  return request->outcome();
}

std::shared_ptr<Request> Server::start(const Executor& method, const Arguments& arguments,
                                       std::uint64_t handle) {
  std::shared_ptr<Request> request = accept(method, arguments, true);
  request->handle = handle;
  Traffic& traffic = *traffic_;
  std::unique_lock lock(traffic.mutex);
  if (traffic.lanesInUse < lanes()) {
    traffic.queue.push_back(request);
    ++traffic.lanesInUse;
    handOverLane(traffic, lock);
  } else {
    enqueue(traffic, lock, request);
  }
  return request;
}

void Server::enqueue(Traffic& traffic, Lock& lock, const std::shared_ptr<Request>& request) const {
  const auto isFull = [&] {
    return std::ssize(traffic.queue) - traffic.workersStarting >= options_.maxQueue;
  };
  Requests ended;  // Freed after the lock is.
  if (isFull()) {
    const auto tail = std::ranges::stable_partition(traffic.queue, std::not_fn(&Request::isDone));
    ended.assign(tail.begin(), tail.end());
    traffic.queue.erase(tail.begin(), tail.end());
  }
  const bool full = isFull();
  if (!full) {
    traffic.queue.push_back(request);
  }
  lock.unlock();
  if (full) {
    request->fail(ErrorKind::QueueFull, "the queue is full: " + std::to_string(options_.maxQueue) +
                                            " calls are waiting, which is the option max_queue");
    request->outcome();
  }
}

void Server::handOverLane(Traffic& traffic, Lock& lock) {
  ++traffic.workersStarting;
  lock.unlock();
  try {
    startTask([self = shared_from_this()] { self->drain(); });
  } catch (const std::exception&) {
    drain();  // The system has no thread to give, and the queue must not be stranded.
  }
}

void Server::drain() {
  Traffic& traffic = *traffic_;
  std::unique_lock lock(traffic.mutex);
  --traffic.workersStarting;
  while (!traffic.queue.empty()) {
    Requests requests;
    try {
      requests = chooseNext(traffic);
      traffic.running.push_back(requests);
    } catch (const std::bad_alloc&) {
      requests.clear();  // The queue still holds them.
      failOldest(traffic, lock);
      continue;
    }
    const auto batch = std::prev(traffic.running.end());
    dequeue(traffic, requests);
    // Calls of unlike lengths make small batches, which run best side by side on a core each.
    const bool widen = options_.padding.kind() != ValueKind::None && !traffic.queue.empty() &&
                       traffic.lanesInUse < availableThreads();
    traffic.lanesInUse += widen ? 1 : 0;
    const int wanting =
        traffic.lanesInUse + (oneLane_ ? 0 : static_cast<int>(traffic.queue.size()));
    if (widen) {
      handOverLane(traffic, lock);
    } else {
      lock.unlock();
    }
    run(requests, wanting);
    lock.lock();
    traffic.running.erase(batch);
    // Freeing an input may wait for a language's lock, so it must not happen under ours.
    lock.unlock();
    requests.clear();
    lock.lock();
  }
  --traffic.lanesInUse;
}

void Server::failOldest(Traffic& traffic, Lock& lock) {
  std::shared_ptr<Request> request = std::move(traffic.queue.front());
  traffic.queue.pop_front();
  lock.unlock();
  request->failWithCurrent();
  request.reset();
  lock.lock();
}

// Chooses the oldest request, so that none starves, and those that fit it best.
Server::Requests Server::chooseNext(const Traffic& traffic) const {
  Requests batch{traffic.queue.front()};
  const std::optional<Rows>& first = batch.front()->rows;
  if (!first) {
    return batch;
  }
  // NOLINTBEGIN(bugprone-unchecked-optional-access): every candidate has rows.
  Requests candidates;
  const std::ranges::subrange oldest(
      traffic.queue.begin() + 1,
      traffic.queue.begin() +
          std::min<std::ptrdiff_t>(std::ssize(traffic.queue),
                                   std::max<std::ptrdiff_t>(mostCandidates, options_.maxBatch)));
  std::ranges::copy_if(oldest, std::back_inserter(candidates), [&](const auto& request) {
    return request->rows && request->rows->key == first->key && !request->isDone();
  });
  std::ranges::stable_sort(candidates, {}, [&](const auto& request) {
    return std::abs(lengthOf(*request->rows) - lengthOf(*first));
  });
  const std::int64_t maxRows =
      std::min<std::int64_t>(options_.maxBatch, batcher_->layout().maxRows());
  std::int64_t rows = first->count;
  std::int64_t longest = lengthOf(*first);
  for (const std::shared_ptr<Request>& candidate : candidates) {
    const std::int64_t count = candidate->rows->count;
    const std::int64_t length = lengthOf(*candidate->rows);
    const std::int64_t padding = std::abs(length - longest) * (length > longest ? rows : count);
    if (rows + count <= maxRows && padding <= paddingWorthACall) {
      batch.push_back(candidate);
      rows += count;
      longest = std::max(longest, length);
    }
  }
  // NOLINTEND(bugprone-unchecked-optional-access)
  return batch;
}

void Server::dequeue(Traffic& traffic, const Requests& batch) {
  for (const std::shared_ptr<Request>& request : batch) {
    request->taken = true;
  }
  // Looks no further than the batch's last request.
  auto end = traffic.queue.begin();
  for (std::size_t found = 0; found < batch.size(); ++end) {
    found += (*end)->taken ? 1 : 0;
  }
  const auto gone = std::ranges::remove_if(traffic.queue.begin(), end, &Request::taken);
  traffic.queue.erase(gone.begin(), gone.end());
}

void Server::run(std::span<const std::shared_ptr<Request>> requests, int wanting) {
  const InsideLibtorch inside;
  if (wanting > 1) {
    const int share = std::max(availableThreads() / wanting, 1);
    for (const std::shared_ptr<Request>& request : requests) {
      request->demand.maxThreads = std::min(share, options_.threads > 0 ? options_.threads : share);
    }
  }
  if (requests.front()->rows) {
    runTogether(requests, *batcher_, *counters_);
  } else {
    runAlone(*requests.front());
  }
}

void Server::cancelAll(std::uint64_t handle) {
  Traffic& traffic = *traffic_;
  std::unique_lock lock(traffic.mutex);
  Requests all(traffic.queue.begin(), traffic.queue.end());
  for (const Requests& batch : traffic.running) {
    all.insert(all.end(), batch.begin(), batch.end());
  }
  lock.unlock();
  for (const std::shared_ptr<Request>& request : all) {
    if (request->handle == handle) {
      request->fail(ErrorKind::InvalidState, "the model was closed before the call finished");
    }
  }
}

Stats Server::stats() const {
  Traffic& traffic = *traffic_;
  std::unique_lock lock(traffic.mutex);
  const std::int64_t depth = std::ranges::count(traffic.queue, false, &Request::isDone);
  lock.unlock();
  return counters_->read(depth);
}

}  // namespace torchlink
