#include "optimize/steps/buffers.h"

#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <mutex>

#include "core/platform.h"

namespace torchlink::optimizer {
namespace {

constexpr std::size_t smallestKept = std::size_t{32} << 10;
constexpr std::size_t mostBytes = std::size_t{256} << 20;
constexpr std::size_t mostBlocks = 64;

/// What precedes a block's data, and keeps its alignment.
struct alignas(64) Header {
  std::size_t bytes;
};

/// The free blocks, oldest first. No thread waits for the lock, but goes to malloc instead: so
/// callers never queue here, and a fork while it is held does no harm.
class Pool {
 public:
  Header* take(std::size_t bytes) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    for (std::size_t i = lock ? count_ : 0; i-- > 0;) {
      if (blocks_[i]->bytes == bytes) {
        return extract(i);
      }
    }
    return nullptr;
  }

  void give(Header* block) noexcept {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock || users == 0 || block->bytes > mostBytes) {
      c10::free_cpu(block);
      return;
    }
    while (count_ == mostBlocks || bytes_ + block->bytes > mostBytes) {
      c10::free_cpu(extract(0));
    }
    blocks_[count_++] = block;
    bytes_ += block->bytes;
  }

  void clear() noexcept {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    while (lock && count_ > 0) {
      c10::free_cpu(extract(count_ - 1));
    }
  }

  std::atomic<std::size_t> users = 0;

 private:
  Header* extract(std::size_t index) noexcept {
    Header* block = blocks_[index];
    std::shift_left(blocks_.begin() + index, blocks_.begin() + count_--, 1);
    bytes_ -= block->bytes;
    return block;
  }

  std::mutex mutex_;
  std::array<Header*, mostBlocks> blocks_{};
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

class PoolAllocator final : public c10::Allocator {
 public:
  /// Never destroyed: tensors outlive static destructors.
  static PoolAllocator& instance() {
    static auto* const allocator = new PoolAllocator;
    return *allocator;
  }

  c10::DataPtr allocate(std::size_t bytes) override {
    // Aligning by hand keeps malloc's fast path, which a call to a small model would miss.
    std::size_t space = bytes + alignof(Header);
    if (void* block = bytes < smallestKept ? std::malloc(space) : nullptr) {
      void* data = block;
      return {std::align(alignof(Header), bytes, data, space), block, std::free, at::kCPU};
    }
    if (bytes < smallestKept || bytes > mostBytes) {
      c10::DataPtr data = c10::GetCPUAllocator()->allocate(bytes);
      platform::preferHugePages({static_cast<std::byte*>(data.get()), bytes});
      return data;
    }
    // Eight sizes for each doubling, so that similar shapes share blocks.
    const std::size_t step = std::bit_floor(bytes) / 8;
    const std::size_t rounded = (bytes + step - 1) / step * step;
    Header* block = pool.take(rounded);
    if (block == nullptr) {
      block = new (c10::alloc_cpu(sizeof(Header) + rounded)) Header{rounded};
      // A large batch outgrows the pool, and then faults its results in on every call.
      platform::preferHugePages({reinterpret_cast<std::byte*>(block + 1), bytes});
    }
    return {block + 1, block,
            [](void* freed) { instance().pool.give(static_cast<Header*>(freed)); }, at::kCPU};
  }

  void copy_data(void* to, const void* from, std::size_t bytes) const override {
    default_copy_data(to, from, bytes);
  }

  Pool pool;
};

constexpr c10::DispatchKeySet cpuKeys(c10::DispatchKey::CPU);

}  // namespace

at::Tensor newTensor(at::IntArrayRef sizes, at::MemoryFormat format) {
  return at::detail::empty_generic(sizes, &PoolAllocator::instance(), cpuKeys, at::kFloat, format);
}

at::Tensor newTensor(at::IntArrayRef sizes, at::IntArrayRef strides) {
  return at::detail::empty_strided_generic(sizes, strides, &PoolAllocator::instance(), cpuKeys,
                                           at::kFloat);
}

c10::DataPtr newScratch(std::int64_t floats) {
  return PoolAllocator::instance().allocate(floats * sizeof(float));
}

void parallelWithScratch(std::int64_t count, std::int64_t grain, std::int64_t floats,
                         c10::function_ref<void(kernels::Range, float*)> body) {
  // One block for all, since threads that asked at the same moment would miss the pool.
  const std::int64_t parts = std::min<std::int64_t>(at::get_num_threads(), at::divup(count, grain));
  const std::int64_t pitch = at::divup(floats, 16) * 16;
  const c10::DataPtr scratch = newScratch(parts * pitch);
  at::parallel_for(0, parts, 1, [&](std::int64_t begin, std::int64_t end) {
    body({count * begin / parts, count * end / parts},
         static_cast<float*>(scratch.get()) + begin * pitch);
  });
}

void retainBuffers() noexcept { ++PoolAllocator::instance().pool.users; }

void releaseBuffers() noexcept {
  Pool& pool = PoolAllocator::instance().pool;
  if (--pool.users == 0) {
    pool.clear();
  }
}

}  // namespace torchlink::optimizer
