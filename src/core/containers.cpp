#include "core/containers.h"

#include <algorithm>
#include <string>

#include "core/text.h"

namespace torchlink {

Value withItems(const Value& like, std::vector<Value> items) {
  switch (like.kind()) {
    case ValueKind::List:
      return Value::list(std::move(items));
    case ValueKind::Dict:
      return Value::dict(like.keys(), std::move(items));
    case ValueKind::NamedTuple: {
      std::vector<std::string> names;
      std::ranges::transform(like.keys(), std::back_inserter(names), &Value::toText);
      return Value::namedTuple(names, std::move(items));
    }
    default:
      return Value::tuple(std::move(items));
  }
}

Value dictOf(const Fields& fields) {
  std::vector<Value> keys;
  std::vector<Value> items;
  for (const auto& [key, item] : fields) {
    keys.emplace_back(readable(key));
    items.push_back(item);
  }
  return Value::dict(std::move(keys), std::move(items));
}

Value deepCopy(const Value& value) {
  if (isContainer(value)) {
    std::vector<Value> items;
    std::ranges::transform(value.items(), std::back_inserter(items), deepCopy);
    return withItems(value, std::move(items));
  }
  const bool isTensor = value.kind() == ValueKind::Tensor && value.toTensor().isDefined();
  return isTensor ? value.toTensor().copy() : value;
}

}  // namespace torchlink
