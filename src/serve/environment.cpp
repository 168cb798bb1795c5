#include <ATen/cpu/Utils.h>

#include <set>

#include "core/containers.h"
#include "core/platform.h"
#include "core/text.h"
#include "core/threads.h"
#include "optimize/optimize.h"
#include "optimize/steps/step.h"
#include "torchlink/runtime.h"

namespace torchlink {
namespace {

Value describeEnvironment() {
  auto capabilities = at::cpu::get_cpu_capabilities();
  std::set<std::string> features;
  for (const auto& [name, value] : capabilities) {
    if (value == true) {
      features.insert(name);
    }
  }
  std::string precisions = "float32";
  for (const Precision precision : {Precision::Bfloat16, Precision::Int8}) {
    precisions += gainsBy({true, precision}) ? c10::str(", ", nameOf(precision)) : "";
  }
  const c10::IValue name = capabilities["cpu_name"];
  const kernels::Kernels* kernels = optimizer::bestKernels();
  return dictOf({{"torchlink", Torchlink::version()},
                 {"torchlink library", readable(textOf(platform::ownLibrary()))},
                 {"libtorch", Torchlink::torchVersion()},
                 {"libtorch library", readable(textOf(platform::torchLibrary("torch_cpu")))},
                 {"processor", name.isString() ? readable(name.toStringRef()) : "unknown"},
                 {"features", c10::Join(" ", features)},
                 {"kernels", kernels != nullptr ? kernels->name : "libtorch's"},
                 {"cpu precisions", precisions},
                 {"threads", std::to_string(availableThreads())},
                 {"devices", c10::Join(", ", Torchlink::devices())}});
}

}  // namespace

Value Torchlink::environment() {
  return guarded("environment", ErrorKind::Model, {}, describeEnvironment);
}

}  // namespace torchlink
