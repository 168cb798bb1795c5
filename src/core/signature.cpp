#include "torchlink/signature.h"

#include <sstream>
#include <utility>

#include "core/access.h"
#include "core/containers.h"
#include "core/signature_data.h"
#include "core/text.h"

namespace torchlink {
namespace {

std::vector<Slot> slotsOf(const std::vector<Slot::Data>& items) {
  std::vector<Slot> slots;
  slots.reserve(items.size());
  for (const Slot::Data& item : items) {
    slots.push_back(detail::Access::make<Slot>(item));
  }
  return slots;
}

// Prints "x: float32[batch, 64]", "tuple(Tensor, int)" or "steps: int = 3".
void print(std::ostream& out, const Slot::Data& slot) {
  if (!slot.name.empty()) {
    out << printable(slot.name) << ": ";
  }
  out << (slot.dtype ? info(*slot.dtype).name : slot.type);
  if (slot.shape) {
    out << '[';
    for (const char* separator = ""; const std::string& size : slot.sizeNames) {
      out << std::exchange(separator, ", ") << printable(size);
    }
    out << ']';
  }
  if (!slot.items.empty()) {
    for (const char* separator = "("; const Slot::Data& item : slot.items) {
      print(out << std::exchange(separator, ", "), item);
    }
    out << ')';
  }
  if (slot.value) {
    out << " = " << slot.value->toString();
  }
}

}  // namespace

std::string Slot::name() const { return data_->name; }
Value Slot::key() const { return data_->key; }
std::string Slot::type() const { return data_->type; }
std::optional<DType> Slot::dtype() const { return data_->dtype; }
std::optional<Shape> Slot::shape() const { return data_->shape; }
std::vector<std::string> Slot::sizeNames() const { return data_->sizeNames; }
Value Slot::value() const { return deepCopy(data_->value.value_or(Value())); }
std::vector<Slot> Slot::items() const { return slotsOf(data_->items); }

std::string Slot::toString() const {
  std::ostringstream out;
  print(out, *data_);
  return out.str();
}

std::vector<Slot> Signature::inputs() const { return slotsOf(data_->inputs); }
Slot Signature::output() const { return detail::Access::make<Slot>(data_->output); }

Value Signature::ranges() const {
  std::vector<Value> names;
  std::vector<Value> ends;
  for (const Data::Range& range : data_->ranges) {
    names.emplace_back(range.name);
    ends.push_back(Value::tuple({range.least, range.greatest ? Value(*range.greatest) : Value()}));
  }
  return Value::dict(std::move(names), std::move(ends));
}

std::string Signature::toString() const {
  std::ostringstream out;
  for (const Slot::Data& input : data_->inputs) {
    print(out << "input  ", input);
    out << '\n';
  }
  print(out << "output ", data_->output);
  for (const Data::Range& range : data_->ranges) {
    out << "\nwhere  " << range.least << " <= " << printable(range.name);
    if (range.greatest) {
      out << " <= " << *range.greatest;
    }
  }
  return out.str();
}

}  // namespace torchlink
