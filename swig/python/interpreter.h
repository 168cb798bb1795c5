#pragma once

// References, exceptions and the GIL: what all the other helpers stand on.
//
// At exit, Python before 3.14 ends a daemon thread with pthread_exit wherever that thread next asks
// for the GIL. This unwinds its stack without the GIL, and aborts the process at a noexcept frame
// or a catch (...). So helpers catch std::exception only, and whatever may ask for the GIL from a
// destructor goes through parkingAtExit.

#ifndef PY_SSIZE_T_CLEAN
#define PY_SSIZE_T_CLEAN
#endif
#include <Python.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "torchlink/error.h"

namespace torchlink::python {

using Callback = void (*)(void*);

/// Calls a function that does not throw. If Python ends the thread there, the thread sleeps until
/// the process is gone instead of unwinding any further.
void parkingAtExit(Callback function, void* argument);

/// Returns whether this thread holds the GIL. Any thread may ask, even after finalization.
bool holdsGil();

/// Takes the GIL back, and releases the owners that were dropped without it.
void retakeGil(PyThreadState* state);

/// Drops a reference, or leaks it if Python is ending this thread.
void dropReference(PyObject* object);

/// Returns a handle whose last copy may be dropped on any thread, at any time, and never waits.
/// `release` then runs with the GIL: at once if that thread holds it, and otherwise soon after.
std::shared_ptr<void> ownedByPython(void* object, Callback release);

/// Returns a function for this thread to call once it has released the GIL. It runs the handlers of
/// pending signals, and says whether one raised. Empty on any thread but the main one.
std::function<bool()> signalCheck();

/// Prepares for the end of the interpreter. Runs from atexit.
void beforeExit();

/// Says that a Python exception is set on this thread.
struct PythonError : std::exception {};

/// An owned reference.
class Ref {
 public:
  Ref() = default;
  /// Takes the result of a C API call, and throws if that call failed.
  explicit Ref(PyObject* owned) : object_(owned) {
    if (owned == nullptr) {
      throw PythonError();
    }
  }
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) {
      dropReference(object_);
    }
  }

  static Ref to(PyObject* borrowed) { return Ref(Py_XNewRef(borrowed)); }

  PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  PyObject* object_ = nullptr;
};

/// Passes on the status of a C API call, and throws if it is a failure.
template <class Status>
Status checked(Status status) {
  if (status == Status(-1) && PyErr_Occurred() != nullptr) {
    throw PythonError();
  }
  return status;
}

/// Returns an attribute, or nothing if the object has none of that name.
Ref optionalAttribute(PyObject* object, PyObject* name);

/// Work on this many elements is worth the wait to get the GIL back.
inline constexpr std::int64_t largeWork = 1 << 15;

/// Releases the GIL for its lifetime, if the work is large.
class Unlocked {
 public:
  explicit Unlocked(std::int64_t work = largeWork)
      : state_(work >= largeWork ? PyEval_SaveThread() : nullptr) {}
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (state_ != nullptr) {
      retakeGil(state_);
    }
  }

 private:
  PyThreadState* state_;
};

/// Returns what a job returns, having run it without the GIL if its work is large.
template <class Job>
auto unlocked(std::int64_t work, const Job& job) {
  const Unlocked released(work);
  return job();
}

/// Returns the error for an object of the wrong type.
Error wrongType(std::string_view expected, PyObject* found);

/// Sets the Python exception that stands for a C++ one.
void setError(const std::exception& error);

/// Does so for an argument that could not be converted. The names are SWIG's.
void setArgumentError(const std::exception& error, std::string function, std::string_view argument);

/// Runs the body of a type slot, which returns a Ref or a number, and reports a failure as slots
/// do.
template <class Body>
auto slot(const Body& body) {
  constexpr bool givesObject = std::is_same_v<decltype(body()), Ref>;
  try {
    if constexpr (givesObject) {
      return body().release();
    } else {
      return body();
    }
  } catch (const std::exception& error) {
    setError(error);
  }
  if constexpr (givesObject) {
    return static_cast<PyObject*>(nullptr);
  } else {
    return static_cast<decltype(body())>(-1);
  }
}

}  // namespace torchlink::python
