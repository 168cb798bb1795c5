#include "serve/runs.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace torchlink {
namespace {

// Stops a run that nobody waits for any more.
class Poller final : public Watcher {
 public:
  explicit Poller(std::span<Request* const> requests) : requests_(requests) {}

  void reach(OperatorName name) override {
    if (std::ranges::count_if(requests_, &Request::poll) == std::ssize(requests_)) {
      throw std::runtime_error("stopped");
    }
    if (const auto& profiler = requests_.front()->profiler) {
      profiler->reach(name);
    }
  }

  void whileWaiting() override { std::ranges::for_each(requests_, &Request::poll); }

 private:
  std::span<Request* const> requests_;
};

bool tryBatch(const std::vector<Request*>& requests, Batcher& batcher, Counters& counters) {
  std::vector<const Rows*> rows;
  rows.reserve(requests.size());
  for (const Request* request : requests) {
    rows.push_back(&request->rows.value());  // NOLINT(bugprone-unchecked-optional-access)
  }
  Poller poller(requests);
  // A refusal is every caller's error, even a lone one's, so that it shows before there is load.
  if (!batcher.allows(rows, &poller) || requests.size() == 1) {
    return false;
  }
  std::vector<Value> results;
  try {
    results = batcher.run(rows, requests.front()->demand.maxThreads, &poller);
  } catch (const std::exception&) {
    return false;
  }
  counters.countBatch(std::ranges::count(requests, false, &Request::isDone));
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i]->succeed(std::move(results[i]));
  }
  return true;
}

}  // namespace

void runAlone(Request& request) {
  if (request.poll()) {
    return;
  }
  try {
    Request* const only = &request;
    Poller poller({&only, 1});
    request.succeed(request.method.run(std::exchange(request.inputs, {}), request.demand,
                                       request.needsPolling() ? &poller : nullptr));
  } catch (const std::exception&) {
    request.failWithCurrent();
  }
}

void runTogether(std::span<const std::shared_ptr<Request>> requests, Batcher& batcher,
                 Counters& counters) {
  try {
    std::vector<Request*> all;
    std::ranges::transform(requests, std::back_inserter(all),
                           [](auto& each) { return each.get(); });
    if (!tryBatch(all, batcher, counters)) {
      std::ranges::for_each(all, [](Request* request) { runAlone(*request); });
    }
  } catch (const std::exception&) {
    std::ranges::for_each(requests, &Request::failWithCurrent);
  }
}

}  // namespace torchlink
