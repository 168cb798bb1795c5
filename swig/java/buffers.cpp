#include "java/buffers.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <span>
#include <string>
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

/// JNI's functions for one type of array.
template <class Array, class Element>
struct ArrayType {
  Array (JNIEnv::*make)(jsize);
  void (JNIEnv::*get)(Array, jsize, jsize, Element*);
  void (JNIEnv::*set)(Array, jsize, jsize, const Element*);

  void read(JNIEnv* env, jobject array, std::int64_t offset, std::span<std::byte> into) const {
    (env->*get)(static_cast<Array>(array), count(offset), count(std::ssize(into)),
                reinterpret_cast<Element*>(into.data()));
  }

  void write(JNIEnv* env, jobject array, std::int64_t offset, ByteView from) const {
    (env->*set)(static_cast<Array>(array), count(offset), count(std::ssize(from)),
                reinterpret_cast<const Element*>(from.data()));
  }

  static jsize count(std::int64_t bytes) {
    return static_cast<jsize>(bytes / std::int64_t{sizeof(Element)});
  }
};

template <class Array, class Element>
ArrayType(Array (JNIEnv::*)(jsize), void (JNIEnv::*)(Array, jsize, jsize, Element*),
          void (JNIEnv::*)(Array, jsize, jsize, const Element*)) -> ArrayType<Array, Element>;

template <class Action>
auto withArrayType(DType dtype, Action action) {
  using E = JNIEnv;
  switch (dtype) {
    case DType::Bool:
      return action(
          ArrayType{&E::NewBooleanArray, &E::GetBooleanArrayRegion, &E::SetBooleanArrayRegion});
    case DType::Int16:
      return action(ArrayType{&E::NewShortArray, &E::GetShortArrayRegion, &E::SetShortArrayRegion});
    case DType::Int32:
      return action(ArrayType{&E::NewIntArray, &E::GetIntArrayRegion, &E::SetIntArrayRegion});
    case DType::Int64:
      return action(ArrayType{&E::NewLongArray, &E::GetLongArrayRegion, &E::SetLongArrayRegion});
    case DType::Float32:
      return action(ArrayType{&E::NewFloatArray, &E::GetFloatArrayRegion, &E::SetFloatArrayRegion});
    case DType::Float64:
      return action(
          ArrayType{&E::NewDoubleArray, &E::GetDoubleArrayRegion, &E::SetDoubleArrayRegion});
    default:
      return action(ArrayType{&E::NewByteArray, &E::GetByteArrayRegion, &E::SetByteArrayRegion});
  }
}

// A small array goes by way of the stack, which is quicker than entering and leaving a critical
// region, and never holds up the collector.
constexpr std::int64_t smallSize = 1024;

class Stage {
 public:
  std::span<std::byte> bytes(std::int64_t size) {
    return {room_.data(), static_cast<std::size_t>(size)};
  }

 private:
  alignas(16) std::array<std::byte, smallSize> room_;
};

jarray arrayOf(const Region& region) { return static_cast<jarray>(region.base); }

/// Returns the elements dense, on the CPU and in the dtype that they are written as; a view if they
/// already are. A large conversion may wait for the cores, which a critical region must not.
Tensor readyFor(const Tensor& tensor, DType dtype) {
  if (info(tensor.dtype()).numpyKind == 'c' && info(dtype).numpyKind == 'f') {
    dtype = dtype == DType::Float32 ? DType::Complex64 : DType::Complex128;
  }
  return tensor.toDevice("cpu").contiguous().to(dtype);
}

/// Fills the first `used` bytes of a region.
void fill(JNIEnv* env, const Tensor& tensor, const Region& region, std::int64_t used) {
  constexpr std::int64_t manyElements = std::int64_t{1} << 17U;
  const bool convertFirst = !region.direct && used >= manyElements &&
                            tensor.numel() >= manyElements && tensor.numel() <= used;
  const Tensor converted = convertFirst ? readyFor(tensor, region.dtype) : Tensor();
  const auto write = [&](std::span<std::byte> bytes) {
    (convertFirst ? converted : tensor).copyTo(Destination(bytes, region.dtype, region.swapped));
  };
  if (region.direct) {
    write(directBytes(env, region.base, region.offset, used));
  } else if (used > smallSize) {
    write(Critical(env, arrayOf(region), Critical::Use::Write).bytes(region.offset, used));
  } else {
    Stage stage;
    write(stage.bytes(used));
    withArrayType(region.arrayType, [&](const auto& type) {
      type.write(env, region.base, region.offset, stage.bytes(used));
    });
  }
}

}  // namespace

Tensor copyIn(JNIEnv* env, const Region& source, MemoryFormat format, const Shape& shape) {
  const auto read = [&](ByteView bytes) {
    return Tensor::of(Source(bytes, source.dtype, source.swapped), format, shape);
  };
  if (source.direct) {
    return read(directBytes(env, source.base, source.offset, source.size));
  }
  if (source.size > smallSize) {
    return read(
        Critical(env, arrayOf(source), Critical::Use::Read).bytes(source.offset, source.size));
  }
  Stage stage;
  withArrayType(source.arrayType, [&](const auto& type) {
    type.read(env, source.base, source.offset, stage.bytes(source.size));
  });
  return read(stage.bytes(source.size));
}

void copyOut(JNIEnv* env, const Tensor& tensor, const Region& destination) {
  if (destination.dtype == DType::Int8 && tensor.isDefined() && tensor.dtype() != DType::Int8 &&
      tensor.dtype() != DType::Bool) {
    throw Error(ErrorKind::WrongType,
                "copyTo: bytes hold int8, but the tensor holds " +
                    std::string(info(tensor.dtype()).name) +
                    "; for its raw bytes call copyTo(destination, tensor.dtype())");
  }
  const std::int64_t needed = tensor.countAs(destination.dtype) * info(destination.dtype).size;
  // Given too little room, the facade says so before it writes.
  fill(env, tensor, destination, std::min(needed, destination.size));
}

jarray toArray(JNIEnv* env, const Tensor& tensor, DType dtype) {
  const std::int64_t count = tensor.countAs(dtype);
  const jsize length = arrayLength(static_cast<std::uint64_t>(count));
  jarray array = made(
      withArrayType(dtype, [&](const auto& type) -> jarray { return (env->*type.make)(length); }));
  const std::int64_t size = count * info(dtype).size;
  fill(env, tensor, {.base = array, .arrayType = dtype, .size = size, .dtype = dtype}, size);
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
