#pragma once

#include <ATen/core/function_schema.h>

#include <memory>

#include "load/model.h"

namespace torch::jit {
struct CompilationUnit;
}

namespace torchlink {

/// Returns the convention of a method, whose schema starts with `self`. It keeps `code`, which owns
/// the classes and functions that the method's graph refers to.
std::shared_ptr<const Convention> scriptConvention(
    const c10::FunctionSchema& schema, std::shared_ptr<torch::jit::CompilationUnit> code);

}  // namespace torchlink
