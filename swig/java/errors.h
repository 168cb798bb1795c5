#pragma once

#include <jni.h>

namespace torchlink::jni {

/// Thrown to leave C++ while a Java exception is pending. It is no std::exception, so that the
/// facade lets it pass.
struct Pending {};

/// Returns the result of a JNI function that gives null when it has thrown.
template <class Pointer>
Pointer made(Pointer result) {
  if (result == nullptr) {
    throw Pending{};  // NOLINT(*-exception-baseclass)
  }
  return result;
}

/// Turns the exception that is being handled into a pending Java one. An I/O error is unchecked
/// unless the Java method declares IOException.
void raise(JNIEnv* env, bool declaresIo) noexcept;

}  // namespace torchlink::jni
