#include "java/budget.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <mutex>
#include <unordered_map>

#include "torchlink/allocation.h"

namespace torchlink::jni {
namespace {

constexpr std::int64_t leastHeadroom = std::int64_t{256} << 20U;
constexpr std::int64_t largeBlock = std::int64_t{64} << 10U;
constexpr std::int64_t tensorOverhead = 320;

struct Block {
  std::int64_t size = 0;
  std::int64_t charges = 0;
};

struct alignas(64) Blocks {
  std::mutex mutex;
  std::unordered_map<const void*, Block> byIdentity;
};

struct Budget {
  std::atomic<std::int64_t> counted = 0;
  std::atomic<std::int64_t> limit = leastHeadroom;
  std::array<Blocks, 31> blocks;  // A prime, as addresses are multiples of 16.
};

// Never destroyed: Java's threads go on while the process exits.
Budget& budget() {
  static auto* const instance = new Budget;
  return *instance;
}

Blocks& blocksOf(const void* identity) {
  auto& blocks = budget().blocks;
  return blocks.at(std::hash<const void*>{}(identity) % blocks.size());
}

}  // namespace

Charge::~Charge() {
  for (const void* identity : blocks_) {
    Blocks& blocks = blocksOf(identity);
    const std::lock_guard lock(blocks.mutex);
    const auto found = blocks.byIdentity.find(identity);
    if (found != blocks.byIdentity.end() && --found->second.charges == 0) {
      addBytes(-found->second.size);
      blocks.byIdentity.erase(found);
    }
  }
}

void Charge::add(const Tensor& tensor) {
  const Allocation allocation = allocationOf(tensor);
  const auto size = static_cast<std::int64_t>(allocation.size);
  estimate_ += tensorOverhead;
  if (size < largeBlock) {
    estimate_ += size;
    return;
  }
  blocks_.push_back(allocation.identity);
  Blocks& blocks = blocksOf(allocation.identity);
  const std::lock_guard lock(blocks.mutex);
  Block& block = blocks.byIdentity[allocation.identity];
  if (block.charges++ == 0) {
    block.size = size;
    addBytes(size);
  }
}

void Charge::add(const Value& value) {
  estimate_ += static_cast<std::int64_t>(sizeof(Value));
  switch (value.kind()) {
    case ValueKind::Tensor:
      add(value.toTensor());
      break;
    case ValueKind::String:
      estimate_ += static_cast<std::int64_t>(value.toText().size());
      break;
    case ValueKind::Tuple:
    case ValueKind::NamedTuple:
    case ValueKind::List:
    case ValueKind::Dict:
      for (const Value& item : value.items()) {
        add(item);
      }
      break;
    default:
      break;
  }
}

void addBytes(std::int64_t bytes) noexcept {
  budget().counted.fetch_add(bytes, std::memory_order_relaxed);
}

std::int64_t countedBytes() noexcept { return budget().counted.load(std::memory_order_relaxed); }

bool isOverBudget() noexcept {
  return countedBytes() > budget().limit.load(std::memory_order_relaxed);
}

bool beginCollection() noexcept {
  const bool due = isOverBudget();
  if (due) {
    budget().limit.store(INT64_MIN, std::memory_order_relaxed);
  }
  return due;
}

void renewBudget() noexcept {
  const std::int64_t live = countedBytes();
  budget().limit.store(live + std::max(leastHeadroom, live), std::memory_order_relaxed);
}

}  // namespace torchlink::jni
