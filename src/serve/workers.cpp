#include "serve/workers.h"

#include <c10/util/thread_name.h>

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "core/per_process.h"

namespace torchlink {
namespace {

class Workers {
 public:
  void start(std::function<void()> task) {
    const std::scoped_lock lock(mutex_);
    if (idle_ <= tasks_.size()) {
      std::thread([this] { work(); }).detach();
      ++idle_;
    }
    tasks_.push_back(std::move(task));
    added_.notify_one();
  }

 private:
  void work() {
    c10::setThreadName("torchlink-call");
    std::unique_lock lock(mutex_);
    while (added_.wait_for(lock, std::chrono::seconds(5), [this] { return !tasks_.empty(); })) {
      std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      --idle_;
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      ++idle_;
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable added_;
  std::deque<std::function<void()>> tasks_;
  std::size_t idle_ = 0;
};

}  // namespace

void startTask(std::function<void()> task) {
  static auto& workers = *new PerProcess<Workers>;  // Its threads outlive every static destructor.
  workers->start(std::move(task));
}

}  // namespace torchlink
