#include "java/arrays.h"

#include <algorithm>
#include <limits>
#include <new>

#include "java/errors.h"
#include "java/jvm.h"
#include "torchlink/error.h"

namespace torchlink::jni {

static_assert(sizeof(jlong) == sizeof(std::int64_t), "they differ in name only");

jsize arrayLength(std::uint64_t count) {
  // JVMs keep the last few lengths for the array's header.
  constexpr std::uint64_t longest = std::numeric_limits<jsize>::max() - 8;
  if (count > longest) {
    throw Error(ErrorKind::InvalidArgument, "one Java array or buffer holds at most " +
                                                std::to_string(longest) + " elements, got " +
                                                std::to_string(count) +
                                                "; take the tensor in parts, with slice or select");
  }
  return static_cast<jsize>(count);
}

std::string toText(JNIEnv* env, jbyteArray utf8) {
  const jsize length = env->GetArrayLength(utf8);
  std::string text(static_cast<std::size_t>(length), '\0');
  env->GetByteArrayRegion(utf8, 0, length, reinterpret_cast<jbyte*>(text.data()));
  return text;
}

std::vector<std::string> toTexts(JNIEnv* env, jobjectArray utf8) {
  std::vector<std::string> texts;
  const jsize length = env->GetArrayLength(utf8);
  for (jsize i = 0; i < length; ++i) {
    jobject item = env->GetObjectArrayElement(utf8, i);
    if (env->ExceptionCheck() == JNI_TRUE) {
      throw Pending{};  // NOLINT(*-exception-baseclass)
    }
    texts.push_back(toText(env, static_cast<jbyteArray>(item)));
    env->DeleteLocalRef(item);
  }
  return texts;
}

Path toPath(JNIEnv* env, jbyteArray utf8) {
  const std::string text = toText(env, utf8);
  return {std::u8string(text.begin(), text.end())};
}

std::vector<std::int64_t> toLongs(JNIEnv* env, jlongArray array) {
  const jsize length = env->GetArrayLength(array);
  std::vector<std::int64_t> numbers(static_cast<std::size_t>(length));
  env->GetLongArrayRegion(array, 0, length, reinterpret_cast<jlong*>(numbers.data()));
  return numbers;
}

jbyteArray toJava(JNIEnv* env, ByteView bytes) {
  const jsize length = arrayLength(bytes.size());
  jbyteArray array = made(env->NewByteArray(length));
  env->SetByteArrayRegion(array, 0, length, reinterpret_cast<const jbyte*>(bytes.data()));
  return array;
}

jbyteArray toJava(JNIEnv* env, std::string_view text) {
  return toJava(env, std::as_bytes(std::span(text)));
}

jobjectArray toJava(JNIEnv* env, const std::vector<std::string>& texts) {
  jclass type = made(env->FindClass("[B"));
  jobjectArray array = made(env->NewObjectArray(arrayLength(texts.size()), type, nullptr));
  jsize index = 0;
  for (const std::string& text : texts) {
    jbyteArray item = toJava(env, text);
    env->SetObjectArrayElement(array, index++, item);
    env->DeleteLocalRef(item);
  }
  return array;
}

jlongArray toJava(JNIEnv* env, const std::vector<std::int64_t>& numbers) {
  const jsize length = arrayLength(numbers.size());
  jlongArray array = made(env->NewLongArray(length));
  env->SetLongArrayRegion(array, 0, length, reinterpret_cast<const jlong*>(numbers.data()));
  return array;
}

Critical::Critical(JNIEnv* env, jarray array, Use use)
    : env_(env), array_(array), use_(use), data_(env->GetPrimitiveArrayCritical(array, nullptr)) {
  if (data_ == nullptr) {
    throw std::bad_alloc();
  }
}

Critical::~Critical() {
  env_->ReleasePrimitiveArrayCritical(array_, data_, use_ == Use::Read ? JNI_ABORT : 0);
}

Reader toReader(JNIEnv* env, jobject stream) {
  static constexpr std::size_t chunkSize = std::size_t{256} << 10U;
  jbyteArray chunk = made(env->NewByteArray(chunkSize));
  return [env, stream, chunk](std::span<std::byte> destination) -> std::size_t {
    const auto wanted = static_cast<jint>(std::min(destination.size(), chunkSize));
    const jint count = env->CallIntMethod(stream, ids().readStream, chunk, jint{0}, wanted);
    if (env->ExceptionCheck() == JNI_TRUE) {
      throw Pending{};  // NOLINT(*-exception-baseclass)
    }
    if (count > wanted) {
      throw Error(ErrorKind::Io, "the stream was asked for at most " + std::to_string(wanted) +
                                     " bytes, and claims to have read " + std::to_string(count));
    }
    if (count <= 0) {
      return 0;
    }
    env->GetByteArrayRegion(chunk, 0, count, reinterpret_cast<jbyte*>(destination.data()));
    return static_cast<std::size_t>(count);
  };
}

}  // namespace torchlink::jni
