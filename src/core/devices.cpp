#include "core/devices.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <regex>
#include <string>

#include "core/errors.h"
#include "core/exit.h"
#include "core/platform.h"
#include "core/text.h"
#include "torchlink/runtime.h"

namespace torchlink {
namespace {

struct Gpus {
  int count = 0;
  std::string whyNone = {};
};

Gpus findGpus() {
  const Path library = platform::torchLibrary("torch_cuda");
  if (std::error_code ignored; !exists(library, ignored)) {
    return {.whyNone = "this libtorch is for the CPU alone (there is no " + textOf(library) +
                       "); use torchlink-cuda or a CUDA build of libtorch"};
  }
  if (const auto failure = platform::openLibrary(library)) {
    return {.whyNone = "libtorch's CUDA library cannot be loaded: " + *failure};
  }
  return {.count = c10::impl::getDeviceGuardImpl(c10::kCUDA)->deviceCount(),
          .whyNone = "CUDA finds no GPU; check the NVIDIA driver and CUDA_VISIBLE_DEVICES"};
}

const Gpus& gpus() {
  static const Gpus& found = *new Gpus(findGpus());  // Threads may still ask while we exit.
  return found;
}

}  // namespace

c10::Device openDevice(std::string_view name) {
  if (name == "cpu") {
    return c10::kCPU;
  }
  std::match_results<std::string_view::const_iterator> match;
  if (!std::regex_match(name.begin(), name.end(), match, std::regex(R"(cuda(?::(\d{1,3}))?)"))) {
    fail(ErrorKind::InvalidArgument, "device is '", name, "', expected 'cpu', 'cuda' or 'cuda:N'");
  }
  const int index = match[1].matched ? std::stoi(match[1]) : 0;
  if (gpus().count == 0) {
    fail(ErrorKind::Model, "device '", name, "' is not available: ", gpus().whyNone);
  }
  if (index >= gpus().count) {
    fail(ErrorKind::Model, "device '", name,
         "' is not available: the last GPU is cuda:", gpus().count - 1);
  }
  return {c10::kCUDA, static_cast<c10::DeviceIndex>(index)};
}

std::vector<std::string> Torchlink::devices() {
  const InsideLibtorch inside;
  std::vector<std::string> names{"cpu"};
  for (int index = 0; index < gpus().count; ++index) {
    names.push_back("cuda:" + std::to_string(index));
  }
  return names;
}

}  // namespace torchlink
