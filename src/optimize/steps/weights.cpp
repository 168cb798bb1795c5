#include "optimize/steps/weights.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

/// The matrices that are packed now, by the memory that they came from.
class Registry {
 public:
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

PackedWeights::PackedWeights(const at::Tensor& matrix)
    : columns_(matrix.size(0)),
      depth_(matrix.size(1)),
      panels_(at::divup(columns_, bestKernels()->panel)),
      data_(c10::GetCPUAllocator()->allocate(padded(columns_) * depth_ * sizeof(float))) {
  const kernels::Matrix source{floatsOf(matrix), depth_, columns_, matrix.stride(1),
                               matrix.stride(0)};
  at::parallel_for(0, panels_, at::divup(1024, depth_), [&](std::int64_t begin, std::int64_t end) {
    bestKernels()->pack(source, {begin, end}, static_cast<float*>(data_.get()));
  });
}

std::shared_ptr<const PackedWeights> PackedWeights::shared(const at::Tensor& matrix) {
  static auto* const registry = new Registry;
  auto packed = registry->find(matrix);
  if (!packed) {
    packed = std::make_shared<const PackedWeights>(matrix);
    registry->add(matrix, packed);
  }
  return packed;
}

bool PackedWeights::isCompact(const at::Tensor& matrix) {
  const std::int64_t waste =
      (padded(matrix.size(0)) - matrix.size(0)) * (matrix.numel() / matrix.size(0));
  const auto stored = static_cast<std::int64_t>(matrix.storage().nbytes() / sizeof(float));
  return waste + std::max<std::int64_t>(matrix.numel() - stored, 0) <=
         std::max<std::int64_t>(stored / 4, 1 << 16);
}

at::Tensor PackedWeights::unpack() const {
  at::Tensor matrix = at::empty({columns_, depth_}, at::kFloat);
  auto* to = matrix.mutable_data_ptr<float>();
  const std::int64_t panel = bestKernels()->panel;
  for (std::int64_t column = 0; column < columns_; ++column) {
    const std::int64_t first = column / panel * panel;
    const std::int64_t width = std::min(panel, padded(columns_ - first));
    const float* from = data() + first * depth_ + (column - first);
    for (std::int64_t k = 0; k < depth_; ++k) {
      *to++ = from[k * width];
    }
  }
  return matrix;
}

}  // namespace torchlink::optimizer
