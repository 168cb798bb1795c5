// The native methods of dev.torchlink.DynamicLinker. Text crosses as bytes in the system's
// encoding.

#include <jni.h>

#include <cstdint>

#include "linker.h"

namespace {

namespace linker = torchlink::linker;
using linker::Text;

Text toText(JNIEnv* env, jbyteArray bytes) {
  const jsize size = env->GetArrayLength(bytes);
  Text text(size / sizeof(Text::value_type), 0);
  env->GetByteArrayRegion(bytes, 0, size, reinterpret_cast<jbyte*>(text.data()));
  return text;
}

jbyteArray toBytes(JNIEnv* env, const Text& text) {
  const auto size = static_cast<jsize>(text.size() * sizeof(Text::value_type));
  jbyteArray bytes = env->NewByteArray(size);
  if (bytes) {
    env->SetByteArrayRegion(bytes, 0, size, reinterpret_cast<const jbyte*>(text.data()));
  }
  return bytes;
}

}  // namespace

extern "C" {

JNIEXPORT jstring JNICALL Java_dev_torchlink_DynamicLinker_version(JNIEnv* env, jclass) {
  return env->NewStringUTF(TORCHLINK_VERSION);
}

JNIEXPORT jbyteArray JNICALL Java_dev_torchlink_DynamicLinker_openLibrary(JNIEnv* env, jclass,
                                                                          jbyteArray path,
                                                                          jboolean bindNow) {
  const Text error = linker::open(toText(env, path), bindNow);
  return error.empty() ? nullptr : toBytes(env, error);
}

JNIEXPORT jbyteArray JNICALL Java_dev_torchlink_DynamicLinker_loadedLibraries(JNIEnv* env, jclass) {
  return toBytes(env, linker::loadedLibraries());
}

JNIEXPORT jlong JNICALL Java_dev_torchlink_DynamicLinker_torchAbiVersion(JNIEnv* env, jclass,
                                                                         jbyteArray path) {
  // A function of libtorch's stable C interface, so any version of it is safe to call.
  void* function = linker::symbol(toText(env, path), "aoti_torch_abi_version");
  return function ? static_cast<jlong>(reinterpret_cast<uint64_t (*)()>(function)()) : 0;
}

}  // extern "C"
