#include "optimize/steps/step.h"

#include <ATen/Version.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <string>
#include <string_view>

#include "optimize/steps/buffers.h"

namespace torchlink::optimizer {
namespace {

using torch::jit::Node;

struct Holder : torch::CustomClassHolder {
  explicit Holder(std::shared_ptr<Step> held) : step(std::move(held)) {}
  std::shared_ptr<Step> step;
};

c10::Symbol stepAttribute() {
  static const auto name = c10::Symbol::attr("step");
  return name;
}

c10::Symbol kindOf(const char* name, Precision precision = Precision::Float32) {
  const std::string suffix =
      precision == Precision::Float32 ? "" : "_" + std::string(nameOf(precision));
  return c10::Symbol::fromQualString("tuned::" + (name + suffix));
}

torch::jit::Operation operationOf(const Node* node) {
  return [step = stepOf(node)](Stack& stack) { step->run(stack); };
}

/// Registers the steps' operators, and returns the type of the object that carries a step.
c10::ClassTypePtr registerSteps() {
  // Without a variadic schema, the interpreter would make one operation serve all nodes of a kind.
  for (const char* name : {"linear", "linear_group", "attention", "layer_norm", "convolution",
                           "max_pool", "gate", "embedding", "lstm"}) {
    for (const Precision precision : {Precision::Float32, Precision::Bfloat16, Precision::Int8}) {
      torch::jit::registerOperator(torch::jit::Operator(kindOf(name, precision), operationOf,
                                                        c10::AliasAnalysisKind::PURE_FUNCTION));
    }
  }
  torch::jit::registerOperator(
      torch::jit::Operator(kindOf("views"), operationOf, c10::AliasAnalysisKind::CONSERVATIVE));
  auto type = c10::ClassType::create("torchlink.Step", {});
  type->addAttribute("step", c10::CapsuleType::get());
  return type;
}

}  // namespace

const kernels::Kernels* bestKernels() {
  static const kernels::Kernels* const best = [] {
    const std::string allowed = at::get_cpu_capability();
    const kernels::Kernels* const* entry = kernels::supported();
    for (; *entry != nullptr; ++entry) {
      const std::string_view name = (*entry)->name;
      if (name == "neon" || allowed == "AVX512" ||
          (allowed == "AVX2" && name.starts_with("avx2"))) {
        break;
      }
    }
    return *entry;
  }();
  return best;
}

Step::Step() { retainBuffers(); }

Step::~Step() { releaseBuffers(); }

Node* insertStep(const char* name, std::shared_ptr<Step> step,
                 at::ArrayRef<torch::jit::Value*> inputs, Node* before, std::size_t outputs,
                 Precision precision) {
  Node* node = before->owningGraph()->create(kindOf(name, precision), inputs, outputs);
  setStep(node, std::move(step));
  node->copyMetadata(before);
  return node->insertBefore(before);
}

void setStep(Node* node, std::shared_ptr<Step> step) {
  static const c10::ClassTypePtr type = registerSteps();
  // A graph with a bare capsule in it could not be printed.
  auto object = c10::ivalue::Object::create(c10::StrongTypePtr(nullptr, type), 1);
  object->setSlot(0, c10::IValue::make_capsule(c10::make_intrusive<Holder>(std::move(step))));
  node->ival_(stepAttribute(), std::move(object));
}

bool isStep(const Node* node) { return node->hasAttribute(stepAttribute()); }

std::shared_ptr<Step> stepOf(const Node* node) {
  if (!isStep(node)) {
    return nullptr;
  }
  const auto capsule = node->ival(stepAttribute()).toObjectRef().getSlot(0).toCapsule();
  return static_cast<const Holder&>(*capsule).step;
}

}  // namespace torchlink::optimizer
