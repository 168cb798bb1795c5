#include "load/script/values.h"

#include <ATen/core/enum_type.h>
#include <ATen/core/jit_type.h>

#include <algorithm>

#include "core/aten.h"
#include "core/containers.h"
#include "core/devices.h"
#include "core/errors.h"

namespace torchlink {
namespace {

using c10::IValue;
using c10::TypeKind;

// Where in an argument a value stands. It becomes text only for a message.
struct Place {
  const Place* parent;
  std::string_view argument;
  Value key;
};

std::ostream& operator<<(std::ostream& out, const Place& place) {
  return place.parent != nullptr ? out << *place.parent << '[' << place.key.toString() << ']'
                                 : out << place.argument;
}

// The type for a value where the schema says Any.
c10::TypePtr typeFor(const Value& value) {
  const c10::TypePtr any = c10::AnyType::get();
  switch (value.kind()) {
    case ValueKind::None:
      return c10::NoneType::get();
    case ValueKind::Bool:
      return c10::BoolType::get();
    case ValueKind::Int:
      return c10::IntType::get();
    case ValueKind::Float:
      return c10::FloatType::get();
    case ValueKind::String:
      return c10::StringType::get();
    case ValueKind::Tensor:
      return c10::TensorType::get();
    case ValueKind::Tuple:
    case ValueKind::NamedTuple: {
      std::vector<c10::TypePtr> types;
      std::ranges::transform(value.items(), std::back_inserter(types), typeFor);
      return c10::TupleType::create(std::move(types));
    }
    case ValueKind::List:
    case ValueKind::Dict:
      break;
  }
  // isinstance() in a script looks at a container's type, so make it as narrow as the items allow.
  const auto common = [&](const std::vector<Value>& items, const c10::TypePtr& ifEmpty) {
    const c10::TypePtr first = items.empty() ? ifEmpty : typeFor(items.front());
    const auto fits = [&](const Value& item) { return *typeFor(item) == *first; };
    return items.empty() || std::all_of(items.begin() + 1, items.end(), fits) ? first : any;
  };
  const c10::TypePtr item = common(value.items(), c10::TensorType::get());
  if (value.kind() == ValueKind::List) {
    return c10::ListType::create(item);
  }
  return c10::DictType::create(common(value.keys(), c10::StringType::get()), item);
}

IValue convert(const Value& value, const c10::TypePtr& type, const Place& place);

IValue convertItem(const Value& container, std::size_t i, const c10::TypePtr& type,
                   const Place& place) {
  const bool keyed = container.kind() == ValueKind::Dict;
  return convert(container.items()[i], type,
                 {&place, {}, keyed ? container.keys()[i] : Value(static_cast<std::int64_t>(i))});
}

std::optional<IValue> toList(const Value& value, const c10::ListType& type, const Place& place) {
  if (!isSequence(value)) {
    return std::nullopt;
  }
  c10::impl::GenericList list(type.getElementType());
  list.reserve(value.items().size());
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    list.push_back(convertItem(value, i, type.getElementType(), place));
  }
  return list;
}

std::optional<IValue> toTuple(const Value& value, const c10::TupleTypePtr& type,
                              const Place& place) {
  if (!isSequence(value)) {
    return std::nullopt;
  }
  if (value.items().size() != type->elements().size()) {
    fail(ErrorKind::InvalidArgument, "input '", place, "' has ", value.size(), " items, expected ",
         type->elements().size());
  }
  const auto names = type->names();
  std::vector<IValue> items;
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    const c10::TypePtr& itemType = type->elements()[i];
    if (names && value.kind() == ValueKind::NamedTuple) {
      const std::string_view name = (*names)[i];
      items.push_back(convert(value.get(name), itemType, {&place, {}, std::string(name)}));
    } else {
      items.push_back(convertItem(value, i, itemType, place));
    }
  }
  return names ? c10::ivalue::Tuple::createNamed(std::move(items), type)
               : c10::ivalue::Tuple::create(std::move(items));
}

std::optional<IValue> toDict(const Value& value, const c10::DictType& type, const Place& place) {
  if (value.kind() != ValueKind::Dict) {
    return std::nullopt;
  }
  c10::impl::GenericDict dict(type.getKeyType(), type.getValueType());
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    dict.insert(convert(value.keys()[i], type.getKeyType(), {&place, {}, "a key"}),
                convertItem(value, i, type.getValueType(), place));
  }
  return dict;
}

std::optional<IValue> toEnum(const Value& value, const c10::EnumTypePtr& type) {
  for (const auto& [name, member] : type->enumNamesValues()) {
    const bool named = value.kind() == ValueKind::String && value.toText() == name;
    if (named || value.toString() == fromScript(member, type->getValueType()).toString()) {
      return IValue(c10::make_intrusive<c10::ivalue::EnumHolder>(type, name, member));
    }
  }
  return std::nullopt;
}

// Prefers the member that is the value's own kind, so that 1 stays an int in Union[Tensor, int].
std::optional<IValue> toUnion(const Value& value, const c10::Type& type, const Place& place) {
  const TypeKind own = typeFor(value)->kind();
  for (const bool exact : {true, false}) {
    for (const c10::TypePtr& member : type.containedTypes()) {
      if ((member->kind() == own) == exact) {
        try {
          return convert(value, member, place);
        } catch (const Error&) {
          continue;
        }
      }
    }
  }
  return std::nullopt;
}

std::optional<IValue> toTensor(const Value& value) {
  if (value.kind() == ValueKind::Tensor) {
    return toAten(value.toTensor());
  }
  if (isSequence(value) || value.kind() == ValueKind::Int || value.kind() == ValueKind::Float) {
    return toAten(Tensor::from(value));
  }
  return std::nullopt;
}

std::optional<IValue> tryConvert(const Value& value, const c10::TypePtr& type, const Place& place) {
  const ValueKind kind = value.kind();
  const auto only = [](bool fits, const auto& make) {
    return fits ? std::optional<IValue>(make()) : std::nullopt;
  };
  switch (type->kind()) {
    case TypeKind::TensorType:
      return toTensor(value);
    case TypeKind::NoneType:
      return only(kind == ValueKind::None, [] { return IValue(); });
    case TypeKind::BoolType:
      return only(kind == ValueKind::Bool, [&] { return value.toBool(); });
    case TypeKind::IntType:
      return only(kind == ValueKind::Int, [&] { return value.toLong(); });
    case TypeKind::FloatType:
      return only(kind == ValueKind::Int || kind == ValueKind::Float,
                  [&] { return value.toDouble(); });
    case TypeKind::NumberType:
      return only(kind == ValueKind::Int || kind == ValueKind::Float,
                  [&] { return convert(value, typeFor(value), place); });
    case TypeKind::StringType:
      return only(kind == ValueKind::String, [&] { return value.toText(); });
    case TypeKind::DeviceObjType:
      return only(kind == ValueKind::String, [&] { return openDevice(value.toText()); });
    case TypeKind::AnyType:
      return convert(value, typeFor(value), place);
    case TypeKind::OptionalType:
      return kind == ValueKind::None
                 ? std::optional(IValue())
                 : tryConvert(value, type->expectRef<c10::OptionalType>().getElementType(), place);
    case TypeKind::UnionType:
      return toUnion(value, *type, place);
    case TypeKind::EnumType:
      return toEnum(value, type->expect<c10::EnumType>());
    case TypeKind::ListType:
      return toList(value, type->expectRef<c10::ListType>(), place);
    case TypeKind::TupleType:
      return toTuple(value, type->expect<c10::TupleType>(), place);
    case TypeKind::DictType:
      return toDict(value, type->expectRef<c10::DictType>(), place);
    default:
      return std::nullopt;
  }
}

IValue convert(const Value& value, const c10::TypePtr& type, const Place& place) {
  std::optional<IValue> converted = tryConvert(value, type, place);
  if (!converted) {
    fail(ErrorKind::WrongType, "input '", place, "' is ", nameOf(value.kind()), ", expected ",
         type->annotation_str());
  }
  return *std::move(converted);
}

}  // namespace

IValue toScript(const Value& value, const c10::TypePtr& type, std::string_view name) {
  return convert(value, type, {nullptr, name, {}});
}

}  // namespace torchlink
