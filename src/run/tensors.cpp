#include "run/tensors.h"

#include <ATen/core/jit_type.h>
#include <torch/csrc/jit/ir/constants.h>

#include <algorithm>

#include "core/errors.h"
#include "core/nodes.h"
#include "torchlink/value.h"

namespace torchlink {
namespace {

using c10::IValue;

IValue replaced(IValue value, c10::function_ref<at::Tensor(at::Tensor)> replace, int depth) {
  if (value.isTensor()) {
    return value.toTensor().defined() ? replace(std::move(value).toTensor()) : value;
  }
  if (depth > maxNesting) {
    fail(ErrorKind::Model, "a value nests deeper than ", maxNesting, " levels");
  }
  const auto item = [&](const IValue& each) { return replaced(each, replace, depth + 1); };
  if (value.isTuple()) {
    std::vector<IValue> items;
    std::ranges::transform(value.toTupleRef().elements(), std::back_inserter(items), item);
    return c10::ivalue::Tuple::createNamed(std::move(items), value.toTupleRef().type());
  }
  if (value.isList()) {
    const c10::impl::GenericList list = value.toList().copy();
    for (std::size_t i = 0; i < list.size(); ++i) {
      list.set(i, item(list.get(i)));
    }
    return list;
  }
  if (value.isGenericDict()) {
    const c10::impl::GenericDict dict = value.toGenericDict().copy();
    for (const auto& entry : dict) {
      entry.setValue(item(entry.value()));
    }
    return dict;
  }
  if (value.isObject()) {
    const auto object = value.toObjectRef().copy();
    for (std::size_t i = 0; i < object->slots().size(); ++i) {
      object->setSlot(i, item(object->getSlot(i)));
    }
    return object;
  }
  return value;
}

}  // namespace

void forEachTensor(const IValue& value, c10::function_ref<void(const at::Tensor&)> visit) {
  if (value.isTensor() && value.toTensor().defined()) {
    visit(value.toTensor());
    return;
  }
  IValue scratch = value;
  replaceTensors(scratch, [&](at::Tensor tensor) {
    visit(tensor);
    return tensor;
  });
}

void forEachOwnTensor(const Method& method, c10::function_ref<void(const at::Tensor&)> visit) {
  for (const IValue& state : method.state) {
    forEachTensor(state, visit);
  }
  if (method.graph) {
    forEachNode(*method.graph->block(), [&](torch::jit::Node& node) {
      if (node.kind() == c10::prim::Constant) {
        forEachTensor(torch::jit::toIValue(node.output()).value_or(IValue()), visit);
      }
    });
  }
}

void replaceTensors(IValue& value, c10::function_ref<at::Tensor(at::Tensor)> replace) {
  value = replaced(std::move(value), replace, 0);
}

}  // namespace torchlink
