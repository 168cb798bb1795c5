#include "serve/batch_layout.h"

#include <algorithm>
#include <iterator>

#include "core/access.h"
#include "core/errors.h"

namespace torchlink {
namespace {

// Returns the description of a container's item, if the file has one.
const Slot::Data* slotOfItem(const Slot::Data* slot, const Value& container, std::size_t i) {
  if (slot == nullptr || i >= slot->items.size()) {
    return nullptr;
  }
  if (hasKeys(container) && container.keys()[i].kind() == ValueKind::String &&
      container.keys()[i].toText() != slot->items[i].name) {
    const auto named =
        std::ranges::find(slot->items, container.keys()[i].toText(), &Slot::Data::name);
    return named == slot->items.end() ? nullptr : &*named;
  }
  return &slot->items[i];
}

void append(std::string& key, std::int64_t number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append(std::string& key, const Value& scalar) {
  const Bytes bytes = scalar.toByteArray();
  key.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
}

}  // namespace

void refuseBatching(const std::string& reason) {
  fail(ErrorKind::InvalidArgument, "this model cannot be batched: ", reason,
       "; load it without the option max_batch");
}

BatchLayout::BatchLayout(const Signature& signature, const Value& padding)
    : signature_(detail::Access::data(signature)),
      inputs_{.name = "", .type = "", .items = signature_.inputs} {
  const Value pads = padding.kind() == ValueKind::None ? Value::dict({}, {}) : padding;
  readInput(inputs_, pads);
  for (const Value& name : pads.keys()) {
    if (!padValues_.contains(name.toText())) {
      fail(ErrorKind::InvalidArgument, "option 'padding' names ", name.toString(),
           ", which is not an input that was exported with a dynamic size after its first");
    }
  }
  checkPadding(inputs_);
  for (const Signature::Data::Range& range : signature_.ranges) {
    if (batchSizes_.contains(range.name)) {
      maxRows_ = std::min(maxRows_, range.greatest.value_or(INT64_MAX));
    }
  }
}

void BatchLayout::readInput(const Slot::Data& slot, const Value& padding) {
  for (const Slot::Data& item : slot.items) {
    readInput(item, padding);
  }
  if (!slot.shape) {
    return;
  }
  if (slot.shape->empty() || slot.shape->front() >= 0) {
    refuseBatching("input '" + slot.name + "' was not exported with a dynamic first size");
  }
  batchSizes_.insert(slot.sizeNames.front());
  const auto isThis = [&](const Value& name) { return name.toText() == slot.name; };
  for (std::size_t dim = 1; dim < slot.shape->size(); ++dim) {
    if ((*slot.shape)[dim] < 0 && std::ranges::any_of(padding.keys(), isThis)) {
      padValues_[slot.name] = padding.get(slot.name).toDouble();
      if (!paddedSize(&slot, dim)) {
        paddedSizes_.push_back(slot.sizeNames[dim]);
      }
    }
  }
}

void BatchLayout::checkPadding(const Slot::Data& slot) const {
  for (const Slot::Data& item : slot.items) {
    checkPadding(item);
  }
  for (std::size_t dim = 1; dim < slot.sizeNames.size(); ++dim) {
    if (paddedSize(&slot, dim) && !padValues_.contains(slot.name)) {
      fail(ErrorKind::InvalidArgument, "option 'padding' has no value for input '", slot.name,
           "', which shares the size '", slot.sizeNames[dim], "' with a padded one");
    }
  }
}

std::optional<std::size_t> BatchLayout::paddedSize(const Slot::Data* slot, std::size_t dim) const {
  if (slot == nullptr || dim >= slot->sizeNames.size()) {
    return std::nullopt;
  }
  const auto found = std::ranges::find(paddedSizes_, slot->sizeNames[dim]);
  if (found == paddedSizes_.end()) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(found - paddedSizes_.begin());
}

std::optional<Rows> BatchLayout::describe(const Arguments& arguments) const {
  Rows rows;
  rows.lengths.resize(paddedSizes_.size());
  std::vector<Value> names;
  std::vector<Value> values;
  for (std::size_t i = 0; i < signature_.inputs.size(); ++i) {
    const Slot::Data& slot = signature_.inputs[i];
    const Value* given = arguments.find(i, slot.name);
    if (given == nullptr) {
      continue;
    }
    values.push_back(*given);
    names.emplace_back(slot.name);
    append(rows.key, static_cast<std::int64_t>(i));
    if (!describe(values.back(), &slot, rows)) {
      return std::nullopt;
    }
  }
  rows.inputs = Value::dict(std::move(names), std::move(values));
  return rows.count > 0 ? std::optional(std::move(rows)) : std::nullopt;
}

bool BatchLayout::describe(const Value& value, const Slot::Data* slot, Rows& rows) const {
  append(rows.key, static_cast<std::int64_t>(value.kind()));
  if (value.kind() == ValueKind::Tensor) {
    const Tensor tensor = value.toTensor();
    const Shape shape = tensor.isDefined() ? tensor.shape() : Shape();
    if (shape.empty() || (rows.count >= 0 && rows.count != shape.front())) {
      return false;
    }
    rows.count = shape.front();
    rows.key += tensor.device();
    append(rows.key, static_cast<std::int64_t>(tensor.dtype()));
    append(rows.key, std::ssize(shape));
    for (std::size_t dim = 1; dim < shape.size(); ++dim) {
      if (const auto padded = paddedSize(slot, dim)) {
        rows.lengths[*padded] = shape[dim];
      } else {
        append(rows.key, shape[dim]);
      }
    }
    return true;
  }
  if (slot != nullptr && (slot->shape || slot->type == "Tensor")) {
    return false;  // A list or a number that stands for a tensor.
  }
  if (!isContainer(value)) {
    append(rows.key, value);
    return true;
  }
  append(rows.key, value.size());
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    append(rows.key, hasKeys(value) ? value.keys()[i] : Value());
    if (!describe(value.items()[i], slotOfItem(slot, value, i), rows)) {
      return false;
    }
  }
  return true;
}

Value BatchLayout::join(Calls calls) const {
  std::vector<Value> parts;
  std::ranges::transform(calls, std::back_inserter(parts), &Rows::inputs);
  return join(parts, &inputs_);
}

Value BatchLayout::join(const std::vector<Value>& parts, const Slot::Data* slot) const {
  const Value& first = parts.front();
  if (isContainer(first)) {
    std::vector<Value> joined;
    for (std::size_t i = 0; i < first.items().size(); ++i) {
      std::vector<Value> items;
      std::ranges::transform(parts, std::back_inserter(items),
                             [&](const Value& part) { return part.items()[i]; });
      joined.push_back(join(items, slotOfItem(slot, first, i)));
    }
    return withItems(first, std::move(joined));
  }
  if (first.kind() != ValueKind::Tensor) {
    return first;
  }
  std::vector<Tensor> tensors;
  std::ranges::transform(parts, std::back_inserter(tensors), &Value::toTensor);
  Shape widest = tensors.front().shape();
  for (const Tensor& tensor : tensors) {
    std::ranges::transform(tensor.shape(), widest, widest.begin(), std::ranges::max);
  }
  for (Tensor& tensor : tensors) {
    const Shape shape = tensor.shape();
    if (!std::equal(shape.begin() + 1, shape.end(), widest.begin() + 1)) {
      Sizes amounts;
      for (std::size_t dim = shape.size() - 1; dim > 0; --dim) {
        amounts.insert(amounts.end(), {0, widest[dim] - shape[dim]});
      }
      tensor = tensor.pad(amounts, padValues_.at(slot->name));
    }
  }
  return Tensor::cat(tensors);
}

std::vector<Value> BatchLayout::split(const Value& result, Calls calls) const {
  std::int64_t allRows = 0;
  for (const Rows* rows : calls) {
    allRows += rows->count;
  }
  std::vector<Value> parts;
  for (std::int64_t firstRow = 0; const Rows* rows : calls) {
    parts.push_back(cut(result, &signature_.output, *rows, firstRow, allRows));
    firstRow += rows->count;
  }
  return parts;
}

Value BatchLayout::cut(const Value& value, const Slot::Data* slot, const Rows& rows,
                       std::int64_t firstRow, std::int64_t allRows) const {
  if (isContainer(value)) {
    std::vector<Value> items;
    items.reserve(value.items().size());
    for (std::size_t i = 0; i < value.items().size(); ++i) {
      items.push_back(cut(value.items()[i], slotOfItem(slot, value, i), rows, firstRow, allRows));
    }
    return withItems(value, std::move(items));
  }
  const bool isTensor = value.kind() == ValueKind::Tensor;
  if (value.kind() == ValueKind::None || (slot != nullptr && slot->value) ||
      (isTensor && !value.toTensor().isDefined())) {
    return value;
  }
  // A number or a flag would speak of the whole batch, so it is refused as a scalar tensor is.
  Tensor part = isTensor ? value.toTensor() : Tensor();
  const Shape shape = isTensor ? part.shape() : Shape();
  const bool recorded = slot != nullptr && slot->shape;
  int batchDims = 0;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    const bool isBatch = recorded ? batchSizes_.contains(slot->sizeNames.at(dim)) : dim == 0;
    if (isBatch && shape[dim] == allRows) {
      part = part.slice(static_cast<int>(dim), firstRow, firstRow + rows.count);
      ++batchDims;
    } else if (const auto padded = paddedSize(slot, dim)) {
      part = part.slice(static_cast<int>(dim), 0, rows.lengths[*padded]);
    }
  }
  if (batchDims != 1) {
    const std::string name = slot != nullptr && !slot->name.empty() ? " '" + slot->name + "'" : "";
    refuseBatching("its output" + name + " does not have one row for each row of input");
  }
  return part.copy();  // A view would show the other callers' rows.
}

}  // namespace torchlink
