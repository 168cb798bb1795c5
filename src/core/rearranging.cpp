// The operations of Tensor that convert, move or resample elements.

#include <ATen/ATen.h>

#include <algorithm>

#include "core/devices.h"
#include "core/errors.h"
#include "core/numbers.h"
#include "core/operands.h"
#include "core/storage.h"
#include "core/text.h"

namespace torchlink {
namespace {

/// Checks a shape that may hold -1, since ATen multiplies sizes with no check for overflow.
void checkSizes(std::string_view operation, Shape shape, Aten self) {
  std::ranges::replace(shape, -1, 1);
  denseBytes(operation, shape, dtypeOf(self));
}

template <class Operator>
Tensor join(std::string_view operation, const std::vector<Tensor>& tensors, const Operator& apply) {
  if (tensors.empty()) {
    fail(ErrorKind::InvalidArgument, operation, ": expected at least one tensor, got none");
  }
  std::vector<at::Tensor> parts;
  parts.reserve(tensors.size());
  std::int64_t work = 0;
  for (const Tensor& tensor : tensors) {
    parts.push_back(operand(operation, tensor));
    work += std::min<std::int64_t>(parts.back().numel(), INT32_MAX);
  }
  return compute(operation, work, [&] { return apply(parts); });
}

/// Resizes a batch of any dtype by picking the rows and columns that ATen's kernel would.
at::Tensor nearest(Aten images, at::IntArrayRef size) {
  if (images.scalar_type() == at::kFloat || images.scalar_type() == at::kByte) {
    return at::upsample_nearest2d(images, size);
  }
  at::Tensor result = images;
  for (const std::int64_t dim : {2, 3}) {
    const at::Tensor all = at::arange(images.size(dim), images.options().dtype(at::kDouble));
    const at::Tensor picked = at::upsample_nearest1d(all.view({1, 1, -1}), {size[dim - 2]});
    result = result.index_select(dim, picked.view({-1}).to(at::kLong));
  }
  return result;
}

at::Tensor antialiased(Aten images, at::IntArrayRef size, bool cubic) {
  const at::ScalarType type = images.scalar_type();
  if (type != at::kByte && !images.is_floating_point()) {
    fail(ErrorKind::WrongType, "resize: expected uint8 or a floating-point dtype, got ",
         nameOf(type), "; convert it first with to(float32), or use the mode 'nearest'");
  }
  if (type == at::kFloat || type == at::kDouble || (type == at::kByte && images.is_cpu())) {
    return cubic ? at::_upsample_bicubic2d_aa(images, size, false)
                 : at::_upsample_bilinear2d_aa(images, size, false);
  }
  const at::Tensor result = antialiased(images.to(at::kFloat), size, cubic);
  return (type == at::kByte ? result.round().clamp(0, 255) : result).to(type);
}

}  // namespace

at::Tensor converted(Aten tensor, at::ScalarType type) {
  // ATen drops the imaginary part too, but prints a warning.
  if (tensor.is_complex() && !c10::isComplexType(type) && type != at::kBool) {
    return at::real(tensor).to(type, /*non_blocking=*/false, /*copy=*/true);
  }
  return tensor.to(type);
}

Tensor Tensor::to(DType dtype) const {
  const at::Tensor self = defined("to", *this);
  const at::ScalarType type = toAten(dtype);
  if (self.scalar_type() == type) {
    return *this;
  }
  return compute("to", self.numel(), [&] { return converted(self, type); });
}

Tensor Tensor::toDevice(std::string_view device) const {
  const at::Tensor self = defined("toDevice", *this);
  const c10::Device target = openDevice(device);
  return compute("toDevice", 0, [&] { return self.to(target); });
}

Tensor Tensor::contiguous(MemoryFormat memoryFormat) const {
  const at::Tensor self = defined("contiguous", *this);
  const at::DimVector strides = denseStrides("contiguous", self.sizes(), memoryFormat);
  if (formatOf(self) == memoryFormat) {
    return *this;
  }
  return compute("contiguous", self.numel(), [&] {
    // With sizes of 1 a tensor can be dense in two formats, and only its strides tell them apart.
    const auto last =
        self.dim() == 4 ? at::MemoryFormat::ChannelsLast : at::MemoryFormat::ChannelsLast3d;
    const bool rowMajor = memoryFormat == MemoryFormat::Contiguous;
    const at::Tensor dense = self.contiguous(rowMajor ? at::MemoryFormat::Contiguous : last);
    return dense.is_same(self) ? self.as_strided(self.sizes(), strides) : dense;
  });
}

Tensor Tensor::copy() const {
  const at::Tensor self = defined("copy", *this);
  return compute("copy", self.numel(), [&] { return self.clone(); });
}

Tensor Tensor::reshape(const Shape& shape) const {
  const at::Tensor self = defined("reshape", *this);
  checkSizes("reshape", shape, self);
  return compute("reshape", self.is_contiguous() ? 0 : self.numel(),
                 [&] { return self.reshape(shape); });
}

Tensor Tensor::flatten(int startDim, int endDim) const {
  const at::Tensor self = defined("flatten", *this);
  return compute("flatten", self.is_contiguous() ? 0 : self.numel(),
                 [&] { return self.flatten(startDim, endDim); });
}

Tensor Tensor::permute(const Shape& dims) const {
  return viewing("permute", *this, [&](Aten self) {
    if (std::ssize(dims) != self.dim()) {
      fail(ErrorKind::InvalidArgument, "permute: expected ", self.dim(), " dimensions for shape ",
           describe(self.sizes()), ", got ", describe(dims));
    }
    return self.permute(dims);
  });
}

Tensor Tensor::transpose(int dim0, int dim1) const {
  return viewing("transpose", *this, [&](Aten self) { return self.transpose(dim0, dim1); });
}

Tensor Tensor::squeeze(std::optional<int> dim) const {
  return viewing("squeeze", *this,
                 [&](Aten self) { return dim ? self.squeeze(*dim) : self.squeeze(); });
}

Tensor Tensor::unsqueeze(int dim) const {
  return viewing("unsqueeze", *this, [&](Aten self) { return self.unsqueeze(dim); });
}

Tensor Tensor::expand(const Shape& shape) const {
  return viewing("expand", *this, [&](Aten self) {
    checkSizes("expand", shape, self);
    return self.expand(shape);
  });
}

Tensor Tensor::select(int dim, std::int64_t index) const {
  return viewing("select", *this, [&](Aten self) { return self.select(dim, index); });
}

Tensor Tensor::slice(int dim, std::int64_t start, std::int64_t stop, std::int64_t step) const {
  return viewing("slice", *this, [&](Aten self) {
    // Any step past the end selects the same, and a huge one would overflow the stride.
    return self.slice(dim, start, stop, std::min(step, std::max<std::int64_t>(self.size(dim), 1)));
  });
}

Tensor Tensor::flip(const Shape& dims) const {
  return unary("flip", *this, [&](Aten self) { return self.flip(dims); });
}

Tensor Tensor::cat(const std::vector<Tensor>& tensors, int dim) {
  return join("cat", tensors, [&](at::TensorList parts) { return at::cat(parts, dim); });
}

Tensor Tensor::stack(const std::vector<Tensor>& tensors, int dim) {
  return join("stack", tensors, [&](at::TensorList parts) { return at::stack(parts, dim); });
}

Tensor Tensor::pad(const Sizes& amounts, double value) const {
  return unary("pad", *this, [&](Aten self) {
    elementOf("pad", value, dtypeOf(self));
    if (std::ranges::any_of(amounts,
                            [](auto n) { return n > INT64_MAX / 4 || n < INT64_MIN / 4; })) {
      fail(ErrorKind::InvalidArgument, "pad: the amounts ", describe(amounts), " are too large");
    }
    return at::constant_pad_nd(self, amounts, value);
  });
}

Tensor Tensor::resize(std::int64_t height, std::int64_t width, std::string_view mode) const {
  const at::Tensor self = operand("resize", *this);
  if (mode != "nearest" && mode != "bilinear" && mode != "bicubic") {
    fail(ErrorKind::InvalidArgument, "resize: unknown mode ", quote(mode),
         ", expected 'nearest', 'bilinear' or 'bicubic'");
  }
  if (self.dim() < 2 || self.size(-2) == 0 || self.size(-1) == 0 || height < 1 || width < 1) {
    fail(ErrorKind::InvalidArgument, "resize: expected a positive height and width, got shape ",
         describe(self.sizes()), " to resize to ", describe({height, width}));
  }
  Shape shape = self.sizes().vec();
  const std::span size = std::span(shape).last(2);
  size[0] = height;
  size[1] = width;
  const auto count = static_cast<std::int64_t>(denseBytes("resize", shape, DType::Uint8));
  return compute("resize", std::max(self.numel(), count), [&] {
    if (count == 0) {
      return self.new_empty(shape);
    }
    const at::Tensor images =
        self.dim() == 4 ? self : self.reshape({1, -1, self.size(-2), self.size(-1)});
    const at::Tensor resized = mode == "nearest"
                                   ? nearest(images, {height, width})
                                   : antialiased(images, {height, width}, mode == "bicubic");
    return self.dim() == 4 ? resized : resized.reshape(shape);
  });
}

}  // namespace torchlink
