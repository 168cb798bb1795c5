#include "serve/batcher.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/errors.h"

namespace torchlink {
namespace {

bool isFloating(DType dtype) {
  const char kind = info(dtype).numpyKind;
  return kind != 'b' && kind != 'u' && kind != 'i';
}

// Returns other rows that a model is likely to take if it takes these: floats keep their sign, and
// some integers, never the first of a row, become 0, as at the end of a padded sentence.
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

// A batch sums in another order than a lone call, so allow some rounding steps of the dtype.
bool agree(const Value& batched, const Value& alone) {
  if (batched.kind() != alone.kind()) {
    return false;
  }
  if (isContainer(alone)) {
    return std::ranges::equal(batched.items(), alone.items(), agree);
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
  double largest = 0;
  for (const double number : wanted) {
    largest = std::isfinite(number) ? std::max(largest, std::abs(number)) : largest;
  }
  const double slack = largest * (info(expected.dtype()).size > 2 ? 1e-4 : 3e-2);
  return std::ranges::equal(batched.toTensor().toVector<double>(), wanted, [&](double a, double b) {
    return a == b || std::abs(a - b) <= slack || (std::isnan(a) && std::isnan(b));
  });
}

// Fills a slot with ones. Dynamic sizes are `count` rows, `length` where padded, and else typical.
std::optional<Value> onesFor(const Slot::Data& slot, const BatchLayout& layout, std::int64_t count,
                             std::int64_t length) {
  if (!slot.shape || !slot.dtype) {
    return std::nullopt;
  }
  Shape shape = *slot.shape;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    const std::int64_t dynamic = layout.paddedSize(&slot, dim) ? length : 32;
    shape[dim] = shape[dim] >= 0 ? shape[dim] : dim == 0 ? count : dynamic;
  }
  return Tensor::ones(shape, *slot.dtype);
}

}  // namespace

Batcher::Batcher(const Executor& method, const Value& padding)
    : method_(method), layout_(method.signature(), padding) {
  if (method.changesInputs()) {
    refuseBatching("it changes its inputs in place");
  }
  const std::optional<Rows> shorter = madeUpRows(1, 8);
  const std::optional<Rows> longer = madeUpRows(2, 12);
  if (shorter && longer) {
    compare(*shorter, *longer, nullptr);
  }
}

std::optional<Rows> Batcher::madeUpRows(std::int64_t count, std::int64_t length) const {
  std::vector<Value> inputs;
  for (const Slot::Data& slot : layout_.inputs().items) {
    const std::optional<Value> ones = onesFor(slot, layout_, count, length);
    if (!ones) {
      return std::nullopt;
    }
    inputs.push_back(varied(*ones, (1000 * count) + std::ssize(inputs)));
  }
  return layout_.describe({inputs, {}});
}

bool Batcher::verify(const Rows& sample, Watcher* watcher) {
  if (refusal_) {
    throw Error(*refusal_);
  }
  // A trial triples a call's cost, so a model that never takes our variations is left unbatched.
  if (verified_ || trialsLeft_ == 0) {
    return verified_;
  }
  --trialsLeft_;
  Rows other = sample;
  other.inputs = varied(sample.inputs, 0);
  return compare(sample, other, watcher);
}

bool Batcher::compare(const Rows& first, const Rows& second, Watcher* watcher) {
  std::vector<Value> alone;
  try {
    alone = {runAlone(first.inputs, watcher), runAlone(second.inputs, watcher)};
  } catch (const Error&) {
    return false;  // The model does not take these inputs, which says nothing about batches.
  }
  try {
    const std::vector<Value> batched = run(std::array{&first, &second}, watcher);
    if (!std::ranges::equal(batched, alone, agree)) {
      refuseBatching(first.lengths == second.lengths
                         ? "its rows affect each other: a trial batch changed their results"
                         : "its rows affect each other, or the padding does: a trial batch "
                           "changed their results");
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::InvalidArgument) {
      return false;  // It ran out of time or memory, or fails on batches; calls still work alone.
    }
    refusal_ = error;
    throw;
  }
  verified_ = true;
  return true;
}

Value Batcher::runAlone(const Value& inputs, Watcher* watcher) const {
  Stack stack = method_.bind({{}, inputs});
  const Demand demand = method_.demandOf(stack);
  return method_.run(std::move(stack), demand, watcher);
}

std::vector<Value> Batcher::run(BatchLayout::Calls calls, Watcher* watcher) const {
  return layout_.split(runAlone(layout_.join(calls), watcher), calls);
}

}  // namespace torchlink
