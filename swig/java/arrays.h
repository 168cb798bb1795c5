#pragma once

// Java's arrays, which also carry strings, as UTF-8, and shapes.

#include <jni.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "torchlink/memory.h"

namespace torchlink::jni {

/// Returns `count` as the length of a Java array, and refuses one that no array can have.
jsize arrayLength(std::uint64_t count);

std::string toText(JNIEnv* env, jbyteArray utf8);
std::vector<std::string> toTexts(JNIEnv* env, jobjectArray utf8);
Path toPath(JNIEnv* env, jbyteArray utf8);
std::vector<std::int64_t> toLongs(JNIEnv* env, jlongArray array);

jbyteArray toJava(JNIEnv* env, ByteView bytes);
jbyteArray toJava(JNIEnv* env, std::string_view text);
jobjectArray toJava(JNIEnv* env, const std::vector<std::string>& texts);
jlongArray toJava(JNIEnv* env, const std::vector<std::int64_t>& numbers);

/// A primitive array's own memory. While this lives the collector waits, and this thread must not
/// call JNI or wait for Java.
class Critical {
 public:
  enum class Use : std::uint8_t { Read, Write };

  Critical(JNIEnv* env, jarray array, Use use);
  Critical(const Critical&) = delete;
  Critical(Critical&&) = delete;
  Critical& operator=(const Critical&) = delete;
  Critical& operator=(Critical&&) = delete;
  ~Critical();

  std::span<std::byte> bytes(std::int64_t offset, std::int64_t size) const noexcept {
    return {static_cast<std::byte*>(data_) + offset, static_cast<std::size_t>(size)};
  }

 private:
  JNIEnv* env_;
  jarray array_;
  Use use_;
  void* data_;
};

/// Returns a reader of a java.io.InputStream, for use on this thread during this native call.
Reader toReader(JNIEnv* env, jobject stream);

}  // namespace torchlink::jni
