#pragma once

// Elements on their way between a tensor and a Java array or direct buffer.

#include <jni.h>

#include <cstdint>

#include "java/arrays.h"
#include "java/errors.h"
#include "torchlink/tensor.h"

namespace torchlink::jni {

/// The fields of a dev.torchlink.Region, which cross one by one because reading them from here
/// would cost more than copying a small tensor.
struct Region {
  jobject base = nullptr;
  bool direct = false;
  DType arrayType = DType::Int8;  ///< Int8 for a byte[], whatever dtype its bytes make up.
  std::int64_t offset = 0;
  std::int64_t size = 0;
  DType dtype = DType::Int8;
  bool swapped = false;
};

Tensor copyIn(JNIEnv* env, const Region& source, MemoryFormat format, const Shape& shape);
void copyOut(JNIEnv* env, const Tensor& tensor, const Region& destination);

/// Returns a tensor's elements in a new array of the Java type that holds `dtype`.
jarray toArray(JNIEnv* env, const Tensor& tensor, DType dtype);

/// Returns the memory of a dev.torchlink.Region of a direct buffer, which it keeps alive.
SharedMemory share(JNIEnv* env, jobject region);

/// Lets go of the buffers whose tensors are gone. A tensor cannot do that itself: it may die on a
/// thread that the JVM does not know, or inside a critical region.
void deleteDroppedReferences(JNIEnv* env) noexcept;

/// Returns a direct buffer over a tensor's memory, and puts the handle that keeps it in `handle`.
jobject toBuffer(JNIEnv* env, const Tensor& tensor, jlongArray handle);

/// Writes a Tensor or a Value straight into a new byte[].
template <class T>
jbyteArray serialize(JNIEnv* env, const T& object) {
  const jsize length = arrayLength(object.serializedSize());
  jbyteArray array = made(env->NewByteArray(length));
  object.serialize(Critical(env, array, Critical::Use::Write).bytes(0, length));
  return array;
}

/// Reads a Tensor or a Value straight from a byte[].
template <class T>
T deserialize(JNIEnv* env, jbyteArray array) {
  const jsize length = env->GetArrayLength(array);
  return T::fromByteArray(Critical(env, array, Critical::Use::Read).bytes(0, length));
}

}  // namespace torchlink::jni
