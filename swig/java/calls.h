#pragma once

// Async calls end on Torchlink's threads, which the JVM does not know and which must not run a
// user's code. So they only queue the call's handle, and AsyncCall.java's threads take it.

#include <jni.h>

#include <chrono>

namespace torchlink::jni {

/// Has a call's handle queued when the call is done.
void watch(jlong call);

/// Waits for the handle of a call that is done, and returns 0 if none comes in time.
jlong nextDone(std::chrono::milliseconds patience);

}  // namespace torchlink::jni
