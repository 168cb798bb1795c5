#include <ATen/core/class_type.h>
#include <ATen/core/jit_type.h>
#include <ATen/ops/scalar_tensor.h>

#include "core/aten.h"
#include "core/errors.h"
#include "load/script/values.h"

namespace torchlink {
namespace {

using c10::IValue;

Value convert(const IValue& value, const c10::TypePtr& type, int depth);

// The declared type of a container's item, or Any where the declaration does not say.
c10::TypePtr itemType(const c10::TypePtr& container, c10::TypeKind kind, std::size_t i) {
  const bool declared = container->kind() == kind && i < container->containedTypeSize();
  return declared ? container->containedType(i) : c10::AnyType::get();
}

Value fromTuple(const c10::ivalue::Tuple& tuple, const c10::TypePtr& type, int depth) {
  std::vector<Value> items;
  for (const IValue& item : tuple.elements()) {
    items.push_back(convert(item, itemType(type, c10::TypeKind::TupleType, items.size()), depth));
  }
  const auto declared = type->cast<c10::TupleType>();
  const c10::TupleTypePtr actual = declared ? declared : tuple.type();
  if (const auto names = actual->names()) {
    return Value::namedTuple({names->begin(), names->end()}, std::move(items));
  }
  return Value::tuple(std::move(items));
}

Value fromList(c10::ArrayRef<IValue> list, const c10::TypePtr& type, int depth) {
  std::vector<Value> items;
  items.reserve(list.size());
  for (const IValue& item : list) {
    items.push_back(convert(item, itemType(type, c10::TypeKind::ListType, 0), depth));
  }
  return Value::list(std::move(items));
}

Value fromDict(const c10::impl::GenericDict& dict, const c10::TypePtr& type, int depth) {
  std::vector<Value> keys;
  std::vector<Value> items;
  for (const auto& entry : dict) {
    keys.push_back(convert(entry.key(), c10::AnyType::get(), depth));
    items.push_back(convert(entry.value(), itemType(type, c10::TypeKind::DictType, 1), depth));
  }
  return Value::dict(std::move(keys), std::move(items));
}

Value fromObject(const c10::ivalue::Object& object, int depth) {
  std::vector<std::string> names;
  std::vector<Value> items;
  for (std::size_t i = 0; i < object.slots().size(); ++i) {
    names.push_back(object.type()->getAttributeName(i));
    items.push_back(convert(object.getSlot(i), object.type()->getAttribute(i), depth));
  }
  return Value::namedTuple(names, std::move(items));
}

Value convert(const IValue& value, const c10::TypePtr& type, int depth) {
  if (value.isTensor()) {
    return fromAten(value.toTensor());
  }
  if (value.isNone()) {
    return {};
  }
  if (value.isBool()) {
    return value.toBool();
  }
  if (value.isInt()) {
    return value.toInt();
  }
  if (value.isDouble()) {
    return value.toDouble();
  }
  if (value.isComplexDouble()) {
    return fromAten(at::scalar_tensor(value.toComplexDouble(), at::kComplexDouble));
  }
  if (value.isString()) {
    return value.toStringRef();
  }
  if (value.isDevice()) {
    return value.toDevice().str();
  }
  if (value.isEnum()) {
    return convert(value.toEnumHolder()->value(), c10::AnyType::get(), depth);
  }
  if (depth > maxNesting) {
    fail(ErrorKind::Model, "the result nests deeper than ", maxNesting, " levels");
  }
  if (const auto optional = type->cast<c10::OptionalType>()) {
    return convert(value, optional->getElementType(), depth);
  }
  if (value.isTuple()) {
    return fromTuple(value.toTupleRef(), type, depth + 1);
  }
  if (value.isList()) {
    return fromList(value.toListRef(), type, depth + 1);
  }
  if (value.isGenericDict()) {
    return fromDict(value.toGenericDict(), type, depth + 1);
  }
  if (value.isObject()) {
    return fromObject(value.toObjectRef(), depth + 1);
  }
  fail(ErrorKind::WrongType, "the result holds a ", value.tagKind(),
       ", expected tensors, scalars and containers of those");
}

}  // namespace

Value fromScript(const IValue& value, const c10::TypePtr& type) { return convert(value, type, 0); }

}  // namespace torchlink
