#include "core/aliasing.h"

#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>

#include <algorithm>
#include <array>

namespace torchlink {

bool isImmutable(const c10::Type& type) {
  switch (type.kind()) {
    using enum c10::TypeKind;
    case IntType:
    case SymIntType:
    case FloatType:
    case BoolType:
    case ComplexType:
    case NumberType:
    case StringType:
    case NoneType:
    case DeviceObjType:
      return true;
    case OptionalType:
    case TupleType:
      return std::ranges::all_of(type.containedTypes(),
                                 [](const auto& part) { return isImmutable(*part); });
    default:
      return false;
  }
}

bool hidesAlias(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"broadcast_tensors", "cartesian_prod", "conj_physical", "data", "dequantize", "lift",
       "meshgrid", "set_", "set_data", "sum_to_size", "to_dense", "type_as", "_unsafe_view"});
  return name.ends_with("dropout") || name.starts_with("atleast_") || name.starts_with("unsafe_") ||
         name.starts_with("_sparse") || name.starts_with("_nested") ||
         std::ranges::find(names, name) != names.end();
}

bool updatesStatistics(const torch::jit::Node& node) {
  const std::string_view name = node.kind().toUnqualString();
  if (name.find("batch_norm") == std::string_view::npos && name != "instance_norm") {
    return false;
  }
  for (const char* flag : {"training", "use_input_stats"}) {
    if (node.hasNamedInput(flag)) {
      return torch::jit::constant_as<bool>(node.namedInput(flag)).value_or(true);
    }
  }
  return false;
}

}  // namespace torchlink
