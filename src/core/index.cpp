// The operations of Tensor that select by position, and the only two that write.

#include "torchlink/index.h"

#include <ATen/ATen.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/TensorIndexing.h>

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/operands.h"
#include "core/storage.h"

namespace torchlink {
namespace {

using AtenIndices = std::vector<at::indexing::TensorIndex>;

/// Refuses positions outside a dimension. ATen would notice only after it had written some
/// elements, and on a GPU with an assertion that leaves the device unusable.
void checkPositions(std::string_view operation, Aten positions, Aten self, std::int64_t dim) {
  if (positions.scalar_type() != at::kLong && positions.scalar_type() != at::kInt) {
    fail(ErrorKind::WrongType, operation, ": expected positions of dtype int64 or int32, got ",
         nameOf(positions.scalar_type()));
  }
  const std::int64_t size = self.size(dim);
  if (positions.numel() == 0) {
    return;
  }
  const auto [least, most] = at::aminmax(positions);
  for (const std::int64_t end : {least.item<std::int64_t>(), most.item<std::int64_t>()}) {
    if (end < -size || end >= size) {
      fail(ErrorKind::OutOfRange, operation, ": index ", end, " is out of range for dimension ",
           dim, " of size ", size);
    }
  }
}

/// Returns how many of the indexed tensor's dimensions an item stands for; 0 for an ellipsis.
std::int64_t dimensionsOf(std::string_view operation, const Index& index) {
  if (const auto* handle = std::get_if<Tensor>(&index.item)) {
    const at::Tensor tensor = operand(operation, *handle);
    return tensor.scalar_type() == at::kBool ? tensor.dim() : 1;
  }
  return std::holds_alternative<std::int64_t>(index.item) ||
                 std::holds_alternative<Index::Slice>(index.item)
             ? 1
             : 0;
}

/// Returns a copy of `source` if writing into `target` could change it.
at::Tensor apartFrom(Aten target, Aten source) {
  return overlap(bytesOf(target), bytesOf(source)) ? source.clone() : source;
}

AtenIndices translate(std::string_view operation, Aten self, const std::vector<Index>& indices) {
  std::int64_t used = 0;
  int ellipses = 0;
  for (const Index& index : indices) {
    used += dimensionsOf(operation, index);
    ellipses += std::holds_alternative<Index::Ellipsis>(index.item) ? 1 : 0;
  }
  if (used > self.dim() || indices.size() > maxRank) {
    fail(ErrorKind::OutOfRange, operation, ": too many indices for shape ", describe(self.sizes()));
  }
  if (ellipses > 1) {
    fail(ErrorKind::OutOfRange, operation, ": expected at most one ellipsis, got ", ellipses);
  }
  AtenIndices result;
  result.reserve(indices.size());
  std::int64_t dim = 0;
  for (const Index& index : indices) {
    if (const auto* position = std::get_if<std::int64_t>(&index.item)) {
      result.emplace_back(*position);
    } else if (const auto* slice = std::get_if<Index::Slice>(&index.item)) {
      // Any step past the end selects the same, and a huge one would overflow the stride.
      const std::int64_t step = std::min(slice->step, std::max<std::int64_t>(self.size(dim), 1));
      if (step < 1) {
        fail(ErrorKind::InvalidArgument, operation, ": expected a positive step, got ", step,
             "; flip reverses a dimension");
      }
      result.emplace_back(at::indexing::Slice(slice->start, slice->stop, step));
    } else if (const auto* handle = std::get_if<Tensor>(&index.item)) {
      const at::Tensor tensor = toAten(*handle);
      if (tensor.scalar_type() != at::kBool) {
        checkPositions(operation, tensor, self, dim);
      }
      result.emplace_back(apartFrom(self, tensor));
    } else if (std::holds_alternative<Index::NewAxis>(index.item)) {
      result.emplace_back(at::indexing::None);
    } else {
      result.emplace_back(at::indexing::Ellipsis);
      dim += self.dim() - used;
    }
    dim += dimensionsOf(operation, index);
  }
  return result;
}

bool gathers(const std::vector<Index>& indices) {
  return std::ranges::any_of(
      indices, [](const Index& index) { return std::holds_alternative<Tensor>(index.item); });
}

/// Checks that a tensor can be written, and calls `write` with it and with a source like it.
template <class Write>
void assign(std::string_view operation, const Tensor& target, const Value& source,
            const Write& write) {
  const at::Tensor self = operand(operation, target);
  if (isReadOnly(self)) {
    fail(ErrorKind::InvalidArgument, operation,
         ": the tensor is read-only; copy() returns a writable one");
  }
  if (at::has_internal_overlap(self) == at::MemOverlap::Yes && self.numel() > 0) {
    fail(ErrorKind::InvalidArgument, operation,
         ": the tensor is expanded, so its elements share memory; copy() returns a writable one");
  }
  const bool isTensor = source.kind() == ValueKind::Tensor;
  const at::Tensor given =
      operand(operation, isTensor ? source.toTensor() : Tensor::from(source, dtypeOf(self)));
  const std::int64_t work = isTensor ? given.numel() : 0;
  guarded(operation, ErrorKind::InvalidArgument, {.work = work}, [&] {
    write(self, apartFrom(self, converted(given, self.scalar_type()).to(self.device())));
  });
}

}  // namespace

Tensor Tensor::index(const std::vector<Index>& indices) const {
  const at::Tensor self = operand("index", *this);
  return compute("index", gathers(indices) ? self.numel() : 0, [&] {
    return indices.empty() ? self : self.index(translate("index", self, indices));
  });
}

Tensor Tensor::indexSelect(int dim, const Tensor& indices) const {
  const at::Tensor self = operand("indexSelect", *this);
  const at::Tensor positions = operand("indexSelect", indices);
  return compute("indexSelect", std::max(self.numel(), positions.numel()), [&] {
    checkPositions("indexSelect", positions, self, dim);
    const at::Tensor wide = positions.to(self.device(), at::kLong);
    return self.index_select(dim, wide.remainder(std::max<std::int64_t>(self.size(dim), 1)));
  });
}

void Tensor::copyFrom(const Value& source) const {
  assign("copyFrom", *this, source, [](Aten self, Aten values) {
    // ATen takes longer to plan a small copy than to make it.
    const auto isPlain = [](Aten each) {
      return each.is_cpu() && each.is_contiguous() && !each.is_conj() && !each.is_neg();
    };
    if (self.numel() > 0 && self.nbytes() <= 4096 && self.sizes() == values.sizes() &&
        isPlain(self) && isPlain(values)) {
      std::memcpy(self.mutable_data_ptr(), values.const_data_ptr(), self.nbytes());
    } else {
      self.copy_(values);
    }
  });
}

void Tensor::indexPut(const std::vector<Index>& indices, const Value& source) const {
  assign("indexPut", *this, source, [&](at::Tensor self, Aten values) {
    const std::vector<Index> whole{{Index::Ellipsis{}}};
    self.index_put_(translate("indexPut", self, indices.empty() ? whole : indices), values);
  });
}

}  // namespace torchlink
