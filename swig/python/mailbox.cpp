#include "python/mailbox.h"

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

namespace torchlink::python {

// No call is used or dropped under the mutex: the first may end it, and the second run Python code.
struct Mailbox::Data {
  std::mutex mutex;
  std::condition_variable arrived;
  std::map<std::int64_t, Call> calls;
  std::list<std::int64_t> ended;
};

Mailbox Mailbox::create() { return Mailbox(new Data); }

void Mailbox::start(std::int64_t ticket, const Module& model, const std::vector<Value>& arguments,
                    const Value& keywords) const {
  const Call call = model.callAsync(arguments, keywords);
  {
    const std::scoped_lock lock(data_->mutex);
    data_->calls.emplace(ticket, call);
  }
  // The callback must not throw, so its entry is allocated here.
  call.whenDone([data = data_, entry = std::list{ticket}]() mutable {
    const std::scoped_lock lock(data->mutex);
    data->ended.splice(data->ended.end(), entry);
    data->arrived.notify_one();
  });
}

void Mailbox::cancel(std::int64_t ticket) const {
  std::unique_lock lock(data_->mutex);
  if (const auto found = data_->calls.find(ticket); found != data_->calls.end()) {
    const Call call = found->second;
    lock.unlock();
    call.cancel();
  }
}

std::int64_t Mailbox::wait() const {
  std::unique_lock lock(data_->mutex);
  data_->arrived.wait(lock, [this] { return !data_->ended.empty(); });
  const std::int64_t ticket = data_->ended.front();
  data_->ended.pop_front();
  return ticket;
}

Value Mailbox::take(std::int64_t ticket) const {
  std::unique_lock lock(data_->mutex);
  const Call call = data_->calls.at(ticket);
  data_->calls.erase(ticket);
  lock.unlock();
  return call.get();
}

}  // namespace torchlink::python
