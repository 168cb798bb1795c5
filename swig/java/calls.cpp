#include "java/calls.h"

#include <condition_variable>
#include <list>
#include <mutex>

#include "java/handles.h"

namespace torchlink::jni {
namespace {

struct Done {
  std::mutex mutex;
  std::condition_variable added;
  std::list<jlong> calls;
};

// Never destroyed: Java's threads go on while the process exits.
Done& done() {
  static auto* const instance = new Done;
  return *instance;
}

}  // namespace

void watch(jlong call) {
  // The callback must not throw, so its entry is allocated here.
  copyOf<Call>(call, "the call").whenDone([entry = std::list{call}]() mutable {
    std::unique_lock lock(done().mutex);
    done().calls.splice(done().calls.end(), entry);
    lock.unlock();
    done().added.notify_one();
  });
}

jlong nextDone(std::chrono::milliseconds patience) {
  std::unique_lock lock(done().mutex);
  if (!done().added.wait_for(lock, patience, [] { return !done().calls.empty(); })) {
    return 0;
  }
  const jlong call = done().calls.front();
  done().calls.pop_front();
  return call;
}

}  // namespace torchlink::jni
