#include "java/calls.h"

#include <condition_variable>
#include <deque>
#include <mutex>

#include "java/handles.h"

namespace torchlink::jni {
namespace {

struct Done {
  std::mutex mutex;
  std::condition_variable added;
  std::deque<jlong> calls;
};

// Never destroyed: Java's threads go on while the process exits.
Done& done() {
  static auto* const instance = new Done;
  return *instance;
}

}  // namespace

void watch(jlong call) {
  copyOf<Call>(call, "the call").whenDone([call] {
    std::unique_lock lock(done().mutex);
    done().calls.push_back(call);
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
