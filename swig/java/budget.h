#pragma once

// The collector sees a few dozen bytes for a tensor of any size. So this counts the native memory
// behind the handles, and says when so much has piled up that a collection is due.

#include <cstdint>
#include <vector>

#include "torchlink/tensor.h"
#include "torchlink/value.h"

namespace torchlink::jni {

/// The memory that one handle keeps alive.
///
/// A large block counts once however many handles share it, for as long as a charge names it. The
/// rest is an estimate, which the owner reports with addBytes, in batches.
class Charge {
 public:
  Charge() = default;
  Charge(const Charge&) = delete;
  Charge(Charge&& other) noexcept { swap(other); }
  Charge& operator=(const Charge&) = delete;
  Charge& operator=(Charge&& other) noexcept {
    swap(other);
    return *this;
  }
  ~Charge();

  void add(std::int64_t bytes) noexcept { estimate_ += bytes; }
  void add(const Tensor& tensor);
  void add(const Value& value);

  std::int64_t estimate() const noexcept { return estimate_; }

 private:
  void swap(Charge& other) noexcept {
    std::swap(estimate_, other.estimate_);
    blocks_.swap(other.blocks_);
  }

  std::int64_t estimate_ = 0;
  std::vector<const void*> blocks_;
};

/// Adds to the count, or takes from it.
void addBytes(std::int64_t bytes) noexcept;

/// Returns the large blocks' sizes plus all that addBytes was given.
std::int64_t countedBytes() noexcept;

bool isOverBudget() noexcept;

/// Returns whether a collection is due, and if so leaves no budget until it is renewed. Otherwise
/// threads would go on allocating as the sweep frees memory, and their garbage would count as live.
bool beginCollection() noexcept;

/// Sets the budget some way above what has survived a collection. It grows with the live memory,
/// so a program that closes its tensors soon stops meeting it.
void renewBudget() noexcept;

}  // namespace torchlink::jni
