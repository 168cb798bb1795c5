#include "load/export/sample.h"

#include <algorithm>

#include "core/aten.h"
#include "core/errors.h"
#include "core/text.h"

namespace torchlink::pt2 {

std::vector<std::int64_t> chooseSizes(const Symbols& symbols, const Value& given) {
  std::vector<std::int64_t> choices;
  std::vector<std::string> names;
  for (const auto& [name, least, greatest] : symbols.all()) {
    const std::int64_t usual = name.starts_with("batch") ? 1 : 32;
    choices.push_back(std::min(std::max(usual, least), greatest));
    names.push_back(name);
  }
  for (std::size_t i = 0; i < given.keys().size(); ++i) {
    const std::string& name = given.keys()[i].toText();
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      fail(ErrorKind::InvalidArgument, "there is no dynamic size ", quote(name), ", the model has ",
           names.empty() ? "none" : c10::Join(", ", names));
    }
    choices[found - names.begin()] = given.items()[i].toLong();
  }
  return choices;
}

Value sampleLeaf(const Leaf& leaf, std::span<const Size> sizes,
                 std::span<const std::int64_t> choices, std::int64_t seed) {
  Shape shape;
  for (const auto& [symbol, scale, offset] : sizes) {
    const std::int64_t choice = symbol ? choices[*symbol] : 0;
    if (choice < INT32_MIN || choice > INT32_MAX) {
      fail(ErrorKind::InvalidArgument, "a size is ", choice, ", expected at most ", INT32_MAX);
    }
    shape.push_back(scale * choice + offset);
  }
  if (leaf.constant) {
    return *leaf.constant;
  }
  if (leaf.kind != ValueKind::Tensor) {
    return leaf.kind == ValueKind::Int     ? Value(shape.at(0))
           : leaf.kind == ValueKind::Float ? Value(1.0)
                                           : Value(true);
  }
  const std::optional<DType> dtype = findDType(leaf.dtype);
  if (!dtype) {
    fail(ErrorKind::WrongType, "an input has dtype ", nameOf(leaf.dtype),
         ", which is not supported");
  }
  return c10::isIntegralType(leaf.dtype, true) ? Tensor::ones(shape, *dtype)
                                               : Tensor::randn(shape, seed).to(*dtype);
}

}  // namespace torchlink::pt2
