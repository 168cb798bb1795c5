#include "java/buffers.h"

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <utility>

#include "java/handles.h"
#include "java/jvm.h"
#include "torchlink/error.h"

namespace torchlink::jni {
namespace {

/// A global reference to a wrapped buffer.
struct Reference {
  jobject buffer = nullptr;
  Reference* next = nullptr;
};

std::atomic<Reference*>& dropped() noexcept {
  static std::atomic<Reference*> first = nullptr;
  return first;
}

void drop(Reference* reference) noexcept {
  reference->next = dropped().load();
  while (!dropped().compare_exchange_weak(reference->next, reference)) {
  }
}

std::span<std::byte> directBytes(JNIEnv* env, jobject buffer, std::int64_t offset,
                                 std::int64_t size) {
  auto* start = static_cast<std::byte*>(env->GetDirectBufferAddress(buffer));
  if (start == nullptr && size > 0) {
    throw Error(ErrorKind::InvalidArgument, "this JVM does not give the buffer's address");
  }
  return {start + offset, static_cast<std::size_t>(size)};
}

template <class Action>
auto withBytes(JNIEnv* env, const Region& region, Critical::Use use, Action action) {
  if (region.direct) {
    return action(directBytes(env, region.base, region.offset, region.size));
  }
  const Critical array(env, static_cast<jarray>(region.base), use);  // NOLINT(*-downcast)
  return action(array.bytes(region.offset, region.size));
}

jarray newArray(JNIEnv* env, DType dtype, jsize length) {
  switch (dtype) {
    case DType::Bool:
      return env->NewBooleanArray(length);
    case DType::Int16:
      return env->NewShortArray(length);
    case DType::Int32:
      return env->NewIntArray(length);
    case DType::Int64:
      return env->NewLongArray(length);
    case DType::Float32:
      return env->NewFloatArray(length);
    case DType::Float64:
      return env->NewDoubleArray(length);
    default:
      throw Error(ErrorKind::WrongType, "no Java array holds " + std::string(info(dtype).name));
  }
}

}  // namespace

Tensor copyIn(JNIEnv* env, const Region& source, MemoryFormat format, const Shape& shape) {
  return withBytes(env, source, Critical::Use::Read, [&](ByteView bytes) {
    return Tensor::of(Source(bytes, source.dtype, source.swapped), format, shape);
  });
}

void copyOut(JNIEnv* env, const Tensor& tensor, const Region& destination) {
  withBytes(env, destination, Critical::Use::Write, [&](std::span<std::byte> bytes) {
    tensor.copyTo(Destination(bytes, destination.dtype, destination.swapped));
  });
}

jarray toArray(JNIEnv* env, const Tensor& tensor, DType dtype) {
  const std::int64_t count = tensor.countAs(dtype);
  jarray array = made(newArray(env, dtype, arrayLength(static_cast<std::uint64_t>(count))));
  const Critical memory(env, array, Critical::Use::Write);
  tensor.copyTo(Destination(memory.bytes(0, count * info(dtype).size), dtype));
  return array;
}

SharedMemory share(JNIEnv* env, jobject region) {
  deleteDroppedReferences(env);
  jobject buffer = env->GetObjectField(region, ids().regionBuffer);
  const auto bytes = directBytes(env, buffer, env->GetLongField(region, ids().regionOffset),
                                 env->GetLongField(region, ids().regionSize));
  const std::shared_ptr<Reference> owner(new Reference, drop);
  owner->buffer = env->NewGlobalRef(buffer);
  if (owner->buffer == nullptr) {
    throw std::bad_alloc();
  }
  return {.bytes = bytes,
          .owner = owner,
          .readOnly = env->GetBooleanField(region, ids().regionReadOnly) == JNI_TRUE};
}

void deleteDroppedReferences(JNIEnv* env) noexcept {
  if (dropped().load(std::memory_order_relaxed) == nullptr) {
    return;
  }
  for (Reference* next = dropped().exchange(nullptr); next != nullptr;) {
    const std::unique_ptr<Reference> reference(std::exchange(next, next->next));
    env->DeleteGlobalRef(reference->buffer);
  }
}

jobject toBuffer(JNIEnv* env, const Tensor& tensor, jlongArray handle) {
  static std::byte nothing{};  // JNI wants an address even for no bytes.
  const std::span<std::byte> bytes = tensor.asDenseMemory().bytes;
  jobject buffer = made(
      env->NewDirectByteBuffer(bytes.empty() ? &nothing : bytes.data(), arrayLength(bytes.size())));
  const jlong added = add(View{.tensor = tensor, .buffer = made(env->NewWeakGlobalRef(buffer))});
  env->SetLongArrayRegion(handle, 0, 1, &added);
  return buffer;
}

}  // namespace torchlink::jni
