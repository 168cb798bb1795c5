#pragma once

// The table of everything that Java holds. A handle names an entry and the generation of its
// occupant, so that a stale one finds nothing. Finding takes no lock, and each thread adds to a
// shard of its own.

#include <jni.h>

#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "torchlink/torchlink.h"

namespace torchlink::jni {

/// What keeps the memory of a buffer from asByteBuffer alive.
struct View {
  Tensor tensor;
  jweak buffer = nullptr;
};

using Object = std::variant<std::monostate, Tensor, Value, Module, Signature, Slot, Stats, Profile,
                            Comparison, Call, View>;

/// Returns a new handle, negative if a collection is due. Its low 26 bits are the entry's index.
/// `hiddenBytes` stands for memory that the object holds and does not show.
jlong add(Object&& object, std::int64_t hiddenBytes = 0);

/// Returns a new handle for each of the objects.
jlongArray addAll(JNIEnv* env, std::vector<Object> objects);

template <class T>
jlongArray addAll(JNIEnv* env, const std::vector<T>& objects) {
  return addAll(env, std::vector<Object>(objects.begin(), objects.end()));
}

/// Closes a handle, if it is open. The object goes when the last call that uses it ends.
void release(JNIEnv* env, jlong handle) noexcept;

/// Closes the handles of a class loader that is gone, but for those of buffers still in use.
void releaseAll(JNIEnv* env) noexcept;

/// Returns how many tensors, values and modules the table holds.
std::int64_t liveHandles();

/// Returns about how much native memory the table keeps alive.
std::int64_t liveBytes();

struct Entry;

/// Keeps a handle's object alive for a call, whoever closes it meanwhile.
class Pin {
 public:
  /// Returns the object, or throws InvalidState with `name` if the handle is closed.
  template <class T>
  T& hold(jlong handle, std::string_view name) {
    return std::get<T>(find(handle, name));
  }

 private:
  struct Unpin {
    void operator()(Entry* entry) const noexcept;
  };

  Object& find(jlong handle, std::string_view name);

  std::unique_ptr<Entry, Unpin> entry_;
};

/// Returns a reference of its own to a handle's object.
template <class T>
T copyOf(jlong handle, std::string_view name) {
  return Pin().hold<T>(handle, name);
}

}  // namespace torchlink::jni
