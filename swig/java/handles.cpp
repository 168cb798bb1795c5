#include "java/handles.h"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <mutex>
#include <string>

#include "java/arrays.h"
#include "java/budget.h"
#include "torchlink/error.h"

namespace torchlink::jni {
namespace {

// A handle is [collection due: 1][generation: 37][index: 26], and an entry's state is
// [unused: 1][generation: 37][open: 1][pins: 25]. Claim.java knows the index and the chunk size.
constexpr unsigned indexBits = 26;
constexpr std::uint64_t oneGeneration = std::uint64_t{1} << indexBits;
constexpr std::uint64_t indexMask = oneGeneration - 1;
constexpr std::uint64_t topBit = std::uint64_t{1} << 63U;
constexpr std::uint64_t generationMask = topBit - oneGeneration;
constexpr std::uint64_t openBit = oneGeneration >> 1U;
constexpr std::uint64_t pinMask = openBit - 1;

constexpr std::size_t chunkSize = 1024;
constexpr std::int64_t reportingStep = std::int64_t{1} << 20U;

struct alignas(64) Shard {
  std::mutex mutex;
  Entry* free = nullptr;
  std::int64_t closeable = 0;
  std::int64_t unreportedBytes = 0;

  void count(bool isCloseable, std::int64_t bytes, int sign) noexcept {
    closeable += isCloseable ? sign : 0;
    unreportedBytes += sign * bytes;
    if (std::abs(unreportedBytes) > reportingStep) {
      addBytes(std::exchange(unreportedBytes, 0));
    }
  }
};

}  // namespace

struct Entry {
  std::atomic<std::uint64_t> state = oneGeneration;
  Object object;
  Charge charge;
  Entry* nextFree = nullptr;
  Shard* shard = nullptr;
  std::uint32_t index = 0;
};

namespace {

using Chunk = std::array<Entry, chunkSize>;

struct Table {
  std::array<Shard, 32> shards;
  std::atomic<std::size_t> threads = 0;
  std::atomic<std::size_t> chunkCount = 0;
  std::array<std::atomic<Chunk*>, oneGeneration / chunkSize> chunks{};
};

// Never destroyed: Java's threads go on while the process exits.
Table& table() {
  static auto* const instance = new Table;
  return *instance;
}

Shard& ownShard() {
  thread_local const std::size_t number = table().threads++;
  return table().shards.at(number % table().shards.size());
}

void grow(Shard& shard) {
  auto chunk = std::make_unique<Chunk>();
  const std::size_t number = table().chunkCount++;
  if (number >= table().chunks.size()) {
    throw Error(ErrorKind::OutOfMemory,
                "more than " + std::to_string(oneGeneration) + " tensors and values are open");
  }
  auto index = static_cast<std::uint32_t>(number * chunkSize);
  for (Entry& entry : *chunk) {
    entry.index = index++;
    entry.shard = &shard;
    entry.nextFree = std::exchange(shard.free, &entry);
  }
  table().chunks.at(number).store(chunk.release(), std::memory_order_release);
}

Entry& entryOf(std::uint64_t handle) noexcept {
  const std::size_t index = handle & indexMask;
  // The mask bounds the index, and only add makes handles.
  return (*table().chunks[index / chunkSize].load(std::memory_order_acquire))[index % chunkSize];
}

bool isOpenAs(std::uint64_t state, std::uint64_t handle) noexcept {
  return (state & ~pinMask) == ((handle & generationMask) | openBit);
}

bool isCloseable(const Object& object) noexcept {
  return std::holds_alternative<Tensor>(object) || std::holds_alternative<Value>(object) ||
         std::holds_alternative<Module>(object);
}

Charge chargeFor(const Object& object) {
  Charge charge;
  charge.add(static_cast<std::int64_t>(sizeof(Entry)));
  if (const auto* tensor = std::get_if<Tensor>(&object)) {
    charge.add(*tensor);
  } else if (const auto* value = std::get_if<Value>(&object)) {
    charge.add(*value);
  } else if (const auto* view = std::get_if<View>(&object)) {
    charge.add(view->tensor);
  }
  return charge;
}

// Only the thread that leaves an entry closed and unpinned comes here, so it has the entry alone.
void vacate(Entry& entry) noexcept {
  const bool closeable = isCloseable(entry.object);
  const std::int64_t bytes = Charge(std::move(entry.charge)).estimate();
  entry.object = Object();
  const std::uint64_t next = entry.state.load(std::memory_order_relaxed) + oneGeneration;
  entry.state.store(next, std::memory_order_relaxed);

  Shard& shard = *entry.shard;
  const std::lock_guard lock(shard.mutex);
  shard.count(closeable, bytes, -1);
  if (next < topBit) {  // An entry that has had every generation is never used again.
    entry.nextFree = std::exchange(shard.free, &entry);
  }
}

template <class Field>
std::int64_t sumOverShards(Field field) {
  std::int64_t sum = 0;
  for (Shard& shard : table().shards) {
    const std::lock_guard lock(shard.mutex);
    sum += shard.*field;
  }
  return sum;
}

}  // namespace

jlong add(Object&& object, std::int64_t hiddenBytes) {
  // Asked first, so that one large tensor at a time never prompts a collection.
  const std::uint64_t due = isOverBudget() ? topBit : 0;
  Charge charge = chargeFor(object);
  charge.add(hiddenBytes);

  Shard& shard = ownShard();
  std::unique_lock lock(shard.mutex);
  if (shard.free == nullptr) {
    grow(shard);
  }
  Entry& entry = *std::exchange(shard.free, shard.free->nextFree);
  shard.count(isCloseable(object), charge.estimate(), 1);
  lock.unlock();

  entry.object = std::move(object);
  entry.charge = std::move(charge);
  const std::uint64_t generation = entry.state.load(std::memory_order_relaxed);
  entry.state.store(generation | openBit, std::memory_order_release);
  return static_cast<jlong>(due | generation | entry.index);
}

jlongArray addAll(JNIEnv* env, std::vector<Object> objects) {
  std::vector<std::int64_t> handles;
  handles.reserve(objects.size());
  try {
    for (Object& object : objects) {
      handles.push_back(add(std::move(object)));
    }
    return toJava(env, handles);
  } catch (...) {
    for (const std::int64_t handle : handles) {
      release(env, handle);
    }
    throw;
  }
}

void release(JNIEnv* env, jlong handle) noexcept {
  const auto bits = static_cast<std::uint64_t>(handle);
  Entry& entry = entryOf(bits);
  std::uint64_t state = entry.state.load(std::memory_order_relaxed);
  do {
    if (!isOpenAs(state, bits)) {
      return;
    }
  } while (!entry.state.compare_exchange_weak(state, state & ~openBit, std::memory_order_acq_rel));
  if ((state & pinMask) == 0) {
    if (const auto* view = std::get_if<View>(&entry.object)) {  // A view is never pinned.
      env->DeleteWeakGlobalRef(view->buffer);
    }
    vacate(entry);
  }
}

void releaseAll(JNIEnv* env) noexcept {
  for (const auto& slot : table().chunks) {
    Chunk* chunk = slot.load();
    if (chunk == nullptr) {
      continue;
    }
    for (const Entry& entry : *chunk) {
      const auto* view = std::get_if<View>(&entry.object);
      if (view == nullptr || env->IsSameObject(view->buffer, nullptr) == JNI_TRUE) {
        release(env, static_cast<jlong>((entry.state.load() & generationMask) | entry.index));
      }
    }
  }
}

std::int64_t liveHandles() { return sumOverShards(&Shard::closeable); }

std::int64_t liveBytes() { return sumOverShards(&Shard::unreportedBytes) + countedBytes(); }

Object& Pin::find(jlong handle, std::string_view name) {
  const auto bits = static_cast<std::uint64_t>(handle);
  Entry& entry = entryOf(bits);
  std::uint64_t state = entry.state.load(std::memory_order_relaxed);
  do {
    if (!isOpenAs(state, bits)) {
      throw Error(ErrorKind::InvalidState, std::string(name) + " is closed");
    }
  } while (!entry.state.compare_exchange_weak(state, state + 1, std::memory_order_acq_rel));
  entry_.reset(&entry);
  return entry.object;
}

void Pin::Unpin::operator()(Entry* entry) const noexcept {
  if ((entry->state.fetch_sub(1, std::memory_order_acq_rel) & (openBit | pinMask)) == 1) {
    vacate(*entry);
  }
}

}  // namespace torchlink::jni
