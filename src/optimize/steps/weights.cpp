#include "optimize/steps/weights.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <numeric>

#include "core/platform.h"
#include "optimize/steps/bfloat16.h"
#include "optimize/steps/buffers.h"
#include "optimize/steps/step.h"

namespace torchlink::optimizer {
namespace {

/// The sums of more products of bytes could pass 32 bits.
constexpr std::int64_t deepestInt8 = 1 << 16;
/// Normally distributed weights take 1%. Those with a few far larger than the rest take more.
constexpr double mostInt8Noise = 0.05;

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

PackedWeights::PackedWeights(const at::Tensor& matrix, WeightMemory& memory, Precision wanted)
    : columns_(matrix.size(0)),
      depth_(matrix.size(1)),
      panels_(at::divup(columns_, bestKernels()->panel)) {
  at::Tensor all = matrix;
  if (wanted == Precision::Bfloat16) {
    precision_ = wanted;
    if (usesAmx()) {
      forAmx_ = narrowed(matrix).contiguous();
      return;
    }
    all = halvesOf(matrix.contiguous(), depth_);
  } else if (wanted == Precision::Int8) {
    all = quantize(matrix);
  }
  data_ = memory.allocate(padded(columns_) * words());
  const kernels::Matrix source{floatsOf(all), words(), columns_, all.stride(1), all.stride(0)};
  std::atomic<bool> finite = precision_ == Precision::Float32;
  at::parallel_for(0, panels_, at::divup(1024, words()), [&](std::int64_t begin, std::int64_t end) {
    if (!bestKernels()->pack(source, {begin, end}, data_.get())) {
      finite = false;
    }
  });
  finiteFloats_ = finite;
}

/// Switches to int8 and returns the words, or else returns the matrix.
at::Tensor PackedWeights::quantize(const at::Tensor& matrix) {
  const at::Tensor dense = matrix.contiguous();
  at::Tensor all = at::empty({columns_, at::divup(depth_, 4)}, at::kFloat);
  std::vector<float> steps(padded(columns_));
  std::vector<float> sums(padded(columns_));
  const kernels::Quantization job{floatsOf(dense), depth_, all.mutable_data_ptr<float>()};
  at::parallel_for(0, columns_, at::divup(1 << 14, depth_),
                   [&](std::int64_t begin, std::int64_t end) {
                     bestKernels()->quantizeWeights(job, {begin, end}, steps.data(), sums.data());
                   });
  // Rounding to a step adds noise whose variance is a twelfth of the step's square.
  const double squares = std::inner_product(steps.begin(), steps.end(), steps.begin(), 0.0);
  const double noise = std::sqrt(squares * static_cast<double>(depth_) / 12);
  const auto signal = dense.norm().item<double>();
  if (depth_ > deepestInt8 || !std::isfinite(signal) || noise > mostInt8Noise * signal) {
    return matrix;
  }
  precision_ = Precision::Int8;
  steps_ = std::move(steps);
  sums_ = std::move(sums);
  return all;
}

std::shared_ptr<const PackedWeights> PackedWeights::shared(const at::Tensor& matrix,
                                                           WeightMemory& memory, Precision wanted) {
  if (auto found = find(matrix)) {
    return found;
  }
  // A projection onto a vocabulary is read for the small differences between its large outputs.
  const bool isVocabulary = matrix.size(0) >= 1 << 14 && matrix.size(0) > 6 * matrix.size(1);
  auto packed = std::make_shared<PackedWeights>(
      matrix, memory, isLarge(matrix) && !isVocabulary ? wanted : Precision::Float32);
  if (packed->forAmx_.defined()) {
    packed->forAmx_ = packBfloat16(packed->forAmx_);
  }
  Registry::instance().add(matrix, packed);
  return packed;
}

std::shared_ptr<const PackedWeights> PackedWeights::find(const at::Tensor& matrix) {
  return Registry::instance().find(matrix);
}

bool PackedWeights::isLarge(const at::Tensor& matrix) {
  return matrix.numel() >= 100'000 && matrix.size(1) >= 128 && matrix.size(0) >= 32;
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
  const float* from = data() + first * words() + (column - first);
  for (std::int64_t k = 0; k < words(); ++k) {
    to[k] = from[k * width];
  }
}

at::Tensor PackedWeights::unpack() const {
  if (forAmx_.defined()) {
    return forAmx_.to_dense().to(at::kFloat);
  }
  at::Tensor matrix = at::empty({columns_, words()}, at::kFloat);
  for (std::int64_t column = 0; column < columns_; ++column) {
    copyColumn(column, matrix.mutable_data_ptr<float>() + column * words());
  }
  if (precision_ == Precision::Bfloat16) {
    return matrix.view(at::kBFloat16).narrow(1, 0, depth_).to(at::kFloat);
  }
  if (precision_ == Precision::Int8) {
    const at::Tensor bytes = matrix.view(at::kChar).unflatten(1, {-1, 4}).mT().flatten(1);
    return bytes.narrow(1, 0, depth_) * at::tensor(steps_).narrow(0, 0, columns_).unsqueeze(1);
  }
  return matrix;
}

}  // namespace torchlink::optimizer
