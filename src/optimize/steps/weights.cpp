#include "optimize/steps/weights.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "core/platform.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

/// The matrices that are packed now, by the memory that they came from.
class Registry {
 public:
  /// Never destroyed, like everything that a load on another thread may use during an exit.
  static Registry& instance() {
    static auto* const registry = new Registry;
    return *registry;
  }

  std::shared_ptr<const PackedWeights> find(const at::Tensor& matrix) {
    const std::lock_guard lock(mutex_);
    const auto entry = entries_.find(keyOf(matrix));
    return entry != entries_.end() ? entry->second.lock() : nullptr;
  }

  void add(const at::Tensor& matrix, const std::shared_ptr<const PackedWeights>& packed) {
    const std::lock_guard lock(mutex_);
    if (entries_.size() >= nextSweep_) {
      std::erase_if(entries_, [](const auto& entry) {
        return entry.first.first.expired() || entry.second.expired();
      });
      nextSweep_ = 2 * entries_.size() + 16;
    }
    entries_[keyOf(matrix)] = packed;
  }

 private:
  /// The weak reference lets the data go, but keeps the storage's address from being used again.
  using Key = std::pair<c10::weak_intrusive_ptr<c10::StorageImpl>, std::array<std::int64_t, 5>>;

  static Key keyOf(const at::Tensor& matrix) {
    return {matrix.storage().getWeakStorageImpl(),
            {matrix.storage_offset(), matrix.size(0), matrix.size(1), matrix.stride(0),
             matrix.stride(1)}};
  }

  std::mutex mutex_;
  std::map<Key, std::weak_ptr<const PackedWeights>> entries_;
  std::size_t nextSweep_ = 0;
};

}  // namespace

std::int64_t padded(std::int64_t columns) {
  return at::divup(columns, bestKernels()->lanes) * bestKernels()->lanes;
}

std::shared_ptr<float> WeightMemory::allocate(std::int64_t floats) {
  constexpr std::size_t smallest = std::size_t{256} << 10;
  constexpr std::size_t hugePage = std::size_t{2} << 20;
  // Pages past the last weight are never touched, and so take no memory.
  constexpr std::size_t blockBytes = std::size_t{64} << 20;
  const std::size_t bytes = at::divup(floats, 16) * 64;
  if (bytes < smallest) {
    return {static_cast<float*>(c10::alloc_cpu(bytes)), c10::free_cpu};
  }
  if (bytes > left_) {
    if (block_) {
      platform::releaseFreeMemory();  // The weights that the last block replaced.
    }
    left_ = std::max(bytes, blockBytes) + hugePage;
    block_.reset(c10::alloc_cpu(left_), c10::free_cpu);
    next_ = block_.get();
    std::align(hugePage, bytes, next_, left_);
    platform::preferHugePages({static_cast<std::byte*>(next_), left_});
  }
  std::shared_ptr<float> part(block_, static_cast<float*>(next_));
  next_ = static_cast<std::byte*>(next_) + bytes;
  left_ -= bytes;
  return part;
}

PackedWeights::PackedWeights(const at::Tensor& matrix, WeightMemory& memory)
    : columns_(matrix.size(0)),
      depth_(matrix.size(1)),
      panels_(at::divup(columns_, bestKernels()->panel)),
      data_(memory.allocate(padded(columns_) * depth_)) {
  const kernels::Matrix source{floatsOf(matrix), depth_, columns_, matrix.stride(1),
                               matrix.stride(0)};
  at::parallel_for(0, panels_, at::divup(1024, depth_), [&](std::int64_t begin, std::int64_t end) {
    bestKernels()->pack(source, {begin, end}, data_.get());
  });
}

std::shared_ptr<const PackedWeights> PackedWeights::shared(const at::Tensor& matrix,
                                                           WeightMemory& memory) {
  auto packed = find(matrix);
  if (!packed) {
    packed = std::make_shared<const PackedWeights>(matrix, memory);
    Registry::instance().add(matrix, packed);
  }
  return packed;
}

std::shared_ptr<const PackedWeights> PackedWeights::find(const at::Tensor& matrix) {
  return Registry::instance().find(matrix);
}

bool PackedWeights::isCompact(const at::Tensor& matrix) {
  const std::int64_t waste =
      (padded(matrix.size(0)) - matrix.size(0)) * (matrix.numel() / matrix.size(0));
  const auto stored = static_cast<std::int64_t>(matrix.storage().nbytes() / sizeof(float));
  return waste + std::max<std::int64_t>(matrix.numel() - stored, 0) <=
         std::max<std::int64_t>(stored / 4, 1 << 16);
}

void PackedWeights::copyColumn(std::int64_t column, float* to) const {
  const std::int64_t panel = bestKernels()->panel;
  const std::int64_t first = column / panel * panel;
  const std::int64_t width = std::min(panel, padded(columns_ - first));
  const float* from = data() + first * depth_ + (column - first);
  for (std::int64_t k = 0; k < depth_; ++k) {
    to[k] = from[k * width];
  }
}

at::Tensor PackedWeights::unpack() const {
  at::Tensor matrix = at::empty({columns_, depth_}, at::kFloat);
  for (std::int64_t column = 0; column < columns_; ++column) {
    copyColumn(column, matrix.mutable_data_ptr<float>() + column * depth_);
  }
  return matrix;
}

}  // namespace torchlink::optimizer
