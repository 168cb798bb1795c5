#pragma once

// What the library knows of the JVM that loaded it.

#include <jni.h>

namespace torchlink::jni {

/// Looked up once, on loading. Classes are held weakly, so that their loader can be collected.
struct Ids {
  jclass errors;
  jmethodID createError;
  jmethodID readStream;
  jfieldID regionBuffer;
  jfieldID regionOffset;
  jfieldID regionSize;
  jfieldID regionReadOnly;
};

const Ids& ids() noexcept;

}  // namespace torchlink::jni
