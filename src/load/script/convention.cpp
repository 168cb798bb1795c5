#include "load/script/convention.h"

#include <algorithm>
#include <sstream>

#include "core/access.h"
#include "core/errors.h"
#include "core/signature_data.h"
#include "load/script/values.h"

namespace torchlink {
namespace {

Slot::Data slotOf(std::string name, const c10::TypePtr& type) {
  Slot::Data slot{.name = std::move(name), .type = type->annotation_str()};
  if (const auto tuple = type->cast<c10::TupleType>()) {
    const auto names = tuple->names();
    slot.type = names ? nameOf(ValueKind::NamedTuple) : nameOf(ValueKind::Tuple);
    for (std::size_t i = 0; i < tuple->elements().size(); ++i) {
      slot.items.push_back(slotOf(names ? std::string((*names)[i]) : "", tuple->elements()[i]));
    }
  }
  return slot;
}

class ScriptConvention final : public Convention {
 public:
  ScriptConvention(const c10::FunctionSchema& schema,
                   std::shared_ptr<torch::jit::CompilationUnit> code)
      : parameters_(schema.arguments().begin() + 1, schema.arguments().end()),
        resultType_(schema.returns().front().type()),
        code_(std::move(code)) {}

  void bind(const Arguments& arguments, Stack& inputs) const override {
    const std::size_t byPosition = arguments.positional.size();
    if (byPosition > parameters_.size()) {
      fail(ErrorKind::InvalidArgument, "got ", byPosition, " inputs, expected at most ",
           parameters_.size(), ": ", names());
    }
    const std::vector<const Value*> byName = match(arguments.keywords, byPosition);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const c10::Argument& parameter = parameters_[i];
      const Value* named = byName.empty() ? nullptr : byName[i];
      if (const Value* given = i < byPosition ? &arguments.positional[i] : named) {
        inputs.push_back(toScript(*given, parameter.type(), parameter.name()));
      } else if (const auto& fallback = parameter.default_value()) {
        inputs.push_back(fallback->deepcopy());
      } else {
        fail(ErrorKind::InvalidArgument, "input '", parameter.name(), "' is missing, expected ",
             names());
      }
    }
  }

  Value result(Stack& outputs) const override { return fromScript(outputs.back(), resultType_); }

  Signature signature() const override {
    Signature::Data data{.inputs = {}, .output = slotOf("", resultType_), .ranges = {}};
    for (const c10::Argument& parameter : parameters_) {
      data.inputs.push_back(slotOf(parameter.name(), parameter.type()));
      if (const auto& fallback = parameter.default_value()) {
        data.inputs.back().value = fromScript(*fallback, parameter.type());
      }
    }
    return detail::Access::make<Signature>(std::move(data));
  }

  Value sample(const Value& /*sizes*/) const override {
    fail(ErrorKind::Model, "a TorchScript file records no shapes or dtypes, so give real inputs");
  }

 private:
  // Returns the keyword argument for each parameter, or nothing at all if there are none.
  std::vector<const Value*> match(const Value& keywords, std::size_t byPosition) const {
    if (keywords.kind() == ValueKind::None) {
      return {};
    }
    std::vector<const Value*> values(parameters_.size());
    for (std::size_t i = 0; i < keywords.keys().size(); ++i) {
      const std::string& name = keywords.keys()[i].toText();
      const auto index = static_cast<std::size_t>(
          std::ranges::find(parameters_, name, &c10::Argument::name) - parameters_.begin());
      if (index == parameters_.size()) {
        fail(ErrorKind::InvalidArgument, "there is no input '", name, "', expected ", names());
      }
      if (index < byPosition) {
        fail(ErrorKind::InvalidArgument, "input '", name, "' is given by position and by name");
      }
      values[index] = &keywords.items()[i];
    }
    return values;
  }

  std::string names() const {
    std::string list;
    for (const c10::Argument& parameter : parameters_) {
      list += (list.empty() ? "" : ", ") + parameter.name();
    }
    return "(" + list + ")";
  }

  std::vector<c10::Argument> parameters_;
  c10::TypePtr resultType_;
  std::shared_ptr<torch::jit::CompilationUnit> code_;
};

}  // namespace

std::shared_ptr<const Convention> scriptConvention(
    const c10::FunctionSchema& schema, std::shared_ptr<torch::jit::CompilationUnit> code) {
  return std::make_shared<ScriptConvention>(schema, std::move(code));
}

}  // namespace torchlink
