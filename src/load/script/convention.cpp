#include "load/script/convention.h"

#include <algorithm>
#include <iterator>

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
        code_(std::move(code)) {
    std::ranges::transform(parameters_, std::back_inserter(names_), &c10::Argument::name);
  }

  void bind(const Arguments& arguments, Stack& inputs) const override {
    arguments.checkFit(names_);
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const c10::Argument& parameter = parameters_[i];
      if (const Value* given = arguments.find(i, parameter.name())) {
        inputs.push_back(toScript(*given, parameter.type(), parameter.name()));
      } else if (const auto& fallback = parameter.default_value()) {
        inputs.push_back(fallback->deepcopy());
      } else {
        refuseMissing(i, names_);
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
  std::vector<c10::Argument> parameters_;
  std::vector<std::string> names_;
  c10::TypePtr resultType_;
  std::shared_ptr<torch::jit::CompilationUnit> code_;
};

}  // namespace

std::shared_ptr<const Convention> scriptConvention(
    const c10::FunctionSchema& schema, std::shared_ptr<torch::jit::CompilationUnit> code) {
  return std::make_shared<ScriptConvention>(schema, std::move(code));
}

}  // namespace torchlink
