#pragma once

#include <ATen/core/ivalue.h>
#include <c10/util/FunctionRef.h>

#include "load/model.h"

namespace torchlink {

/// Calls `visit` on each defined tensor in a value, and in the containers and objects in it.
void forEachTensor(const c10::IValue& value, c10::function_ref<void(const at::Tensor&)> visit);

/// Calls `visit` on each tensor in a method's state, and among the constants of its graph.
void forEachOwnTensor(const Method& method, c10::function_ref<void(const at::Tensor&)> visit);

/// Replaces each defined tensor in a value by what `replace` makes of it. Containers are rebuilt,
/// never changed, since they may belong to the model.
void replaceTensors(c10::IValue& value, c10::function_ref<at::Tensor(at::Tensor)> replace);

}  // namespace torchlink
