#include "serve/samples.h"

#include <algorithm>
#include <cmath>

namespace torchlink {
namespace {

bool isFloating(DType dtype) {
  const char kind = info(dtype).numpyKind;
  return kind != 'b' && kind != 'u' && kind != 'i';
}

// Fills a slot with ones. Dynamic sizes are one row, `length` where padded, and else typical.
std::optional<Value> onesFor(const Slot::Data& slot, const BatchLayout& layout,
                             std::int64_t length) {
  if (!slot.shape || !slot.dtype) {
    return std::nullopt;
  }
  Shape shape = *slot.shape;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    const std::int64_t dynamic = layout.paddedSize(&slot, dim) ? length : 32;
    shape[dim] = shape[dim] >= 0 ? shape[dim] : dim == 0 ? 1 : dynamic;
  }
  return Tensor::ones(shape, *slot.dtype);
}

}  // namespace

Value varied(const Value& value, std::int64_t seed) {
  if (isContainer(value)) {
    std::vector<Value> items;
    for (const Value& item : value.items()) {
      items.push_back(varied(item, seed + std::ssize(items)));
    }
    return withItems(value, std::move(items));
  }
  if (value.kind() != ValueKind::Tensor) {
    return value;
  }
  const Tensor tensor = value.toTensor();
  const auto noise = [&](std::int64_t offset) {
    return Tensor::randn(tensor.shape(), seed + offset).toDevice(tensor.device());
  };
  if (isFloating(tensor.dtype())) {
    return tensor.mul(noise(0).exp()).add(noise(100).abs()).to(tensor.dtype());
  }
  const Tensor kept = noise(0).gt(-0.5);
  if (tensor.ndim() > 1 && tensor.numel() > 0) {
    kept.select(-1, 0).copyFrom(true);
  }
  return tensor.mul(kept);
}

std::optional<Rows> madeUpRows(const BatchLayout& layout, std::int64_t length) {
  std::vector<Value> inputs;
  for (const Slot::Data& slot : layout.inputs().items) {
    const std::optional<Value> ones = onesFor(slot, layout, length);
    if (!ones) {
      return std::nullopt;
    }
    inputs.push_back(varied(*ones, (1000 * length) + std::ssize(inputs)));
  }
  return layout.describe({inputs, {}});
}

bool agree(const Value& batched, const Value& alone, Precision precision) {
  if (batched.kind() != alone.kind()) {
    return false;
  }
  if (isContainer(alone)) {
    return std::ranges::equal(batched.items(), alone.items(),
                              [&](auto& a, auto& b) { return agree(a, b, precision); });
  }
  if (alone.kind() != ValueKind::Tensor || !alone.toTensor().isDefined()) {
    return batched.toString() == alone.toString();
  }
  const Tensor expected = alone.toTensor();
  if (batched.toTensor().shape() != expected.shape()) {
    return false;
  }
  if (!isFloating(expected.dtype())) {
    return batched.toTensor().toVector<std::int64_t>() == expected.toVector<std::int64_t>();
  }
  const std::vector<double> wanted = expected.toVector<double>();
  // Masked scores, such as -1e9, must not set the scale for all the others.
  double scale = 0;
  for (const double number : wanted) {
    scale = std::abs(number) < 1e4 ? std::max(scale, std::abs(number)) : scale;
  }
  const bool isFull = info(expected.dtype()).size > 2 && precision == Precision::Float32;
  const double tolerance = isFull ? 1e-4 : 3e-2;
  return std::ranges::equal(batched.toTensor().toVector<double>(), wanted, [&](double a, double b) {
    return a == b || (std::isnan(a) && std::isnan(b)) ||
           (std::isfinite(b) && std::abs(a - b) <= tolerance * std::max(scale, std::abs(b)));
  });
}

}  // namespace torchlink
