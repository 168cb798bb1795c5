#include "python/interpreter.h"

#include <atomic>
#include <chrono>
#include <new>
#include <thread>

#include "torchlink/runtime.h"

#if PY_VERSION_HEX >= 0x030d0000
extern "C" PyAPI_FUNC(int) _PyOS_IsMainThread();  // Still exported, but no longer declared.
#endif

// No function here that calls parkingAtExit is noexcept: inlined into one, its guard could be lost.

namespace torchlink::python {
namespace {

// An owner that was dropped without the GIL. Waiting for the GIL there could deadlock, since the
// thread that holds it may be waiting for ours. The list takes no lock, so that it survives a fork.
struct Orphan {
  void* object;
  Callback release;
  Orphan* next;
};

std::atomic<Orphan*> orphans{nullptr};
std::atomic<bool> exiting{false};
std::atomic<int> scheduling{0};

// An owner may hold a tensor that holds an owner, and so on without limit. Past this depth they are
// released from the list instead, so that a long chain does not overflow the stack.
constexpr int maxDepth = 16;
thread_local int depth = 0;

void releaseNow(void* object, Callback release) {
  // A deleter is called from a noexcept frame, so it reaches the guard through a pointer.
  static void (*volatile const guarded)(Callback, void*) = parkingAtExit;
  ++depth;
  guarded(release, object);
  --depth;
}

int releaseOrphans(void* /*unused*/ = nullptr) {
  while (orphans.load(std::memory_order_relaxed) != nullptr && depth == 0) {
    for (Orphan* next = orphans.exchange(nullptr); next != nullptr;) {
      const std::unique_ptr<Orphan> orphan(std::exchange(next, next->next));
      releaseNow(orphan->object, orphan->release);
    }
  }
  return 0;
}

void releaseLater(void* object, Callback release) {
  Orphan* first = orphans.load();
  auto* orphan = new (std::nothrow) Orphan{object, release, first};
  if (orphan == nullptr) {
    return;
  }
  while (!orphans.compare_exchange_weak(first, orphan)) {
    orphan->next = first;
  }
  ++scheduling;
  if (first == nullptr && !exiting) {
    Py_AddPendingCall(releaseOrphans, nullptr);
  }
  --scheduling;
}

}  // namespace

void parkingAtExit(Callback function, void* argument) {
  struct Guard {
    bool returned = false;
    ~Guard() {
      while (!returned) {  // NOLINT(bugprone-infinite-loop): until the process ends.
        std::this_thread::sleep_for(std::chrono::hours(1));
      }
    }
  } guard;
  function(argument);
  guard.returned = true;
}

bool holdsGil() {
  // PyGILState_Check says yes to every thread once the interpreter is gone.
  const PyThreadState* own = PyGILState_GetThisThreadState();
  return own != nullptr && own == _PyThreadState_UncheckedGet();
}

void retakeGil(PyThreadState* state) {
  parkingAtExit([](void* saved) { PyEval_RestoreThread(static_cast<PyThreadState*>(saved)); },
                state);
  releaseOrphans();
}

void dropReference(PyObject* object) {
  if (holdsGil()) {
    parkingAtExit([](void* held) { Py_DECREF(static_cast<PyObject*>(held)); }, object);
  }
}

std::shared_ptr<void> ownedByPython(void* object, Callback release) {
  releaseOrphans();
  return {object, [release](void* dropped) {
            if (holdsGil() && depth < maxDepth) {
              releaseNow(dropped, release);
              releaseOrphans();
            } else {
              releaseLater(dropped, release);
            }
          }};
}

std::function<bool()> signalCheck() {
  if (_PyOS_IsMainThread() == 0) {
    return nullptr;
  }
  return [state = PyThreadState_Get()] {
    retakeGil(state);
    const bool raised = PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0;
    PyEval_SaveThread();
    return raised;
  };
}

void beforeExit() {
  exiting = true;
  // A call that is being scheduled needs the interpreter. The wait has a limit because a forked
  // child inherits the count without the threads.
  for (int tries = 0; scheduling > 0 && tries < 1000; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  releaseOrphans();
  expectExit();
}

Ref optionalAttribute(PyObject* object, PyObject* name) {
  PyObject* found = nullptr;
#if PY_VERSION_HEX >= 0x030d0000
  checked(PyObject_GetOptionalAttr(object, name, &found));
#else
  checked(_PyObject_LookupAttr(object, name, &found));
#endif
  return found != nullptr ? Ref(found) : Ref();
}

}  // namespace torchlink::python
