#include "serve/prepare.h"

#include "core/errors.h"
#include "load/formats.h"
#include "optimize/optimize.h"

namespace torchlink {

std::shared_ptr<Input> openModel(const std::string& operation, const Path& path) {
  if (std::error_code ignored; is_directory(path, ignored)) {
    fail(ErrorKind::Io, operation, ": expected a model file, but this is a folder; ", howToExport);
  }
  return inputFrom(path);
}

Precision optimizeAll(Model& model, const Options& options, c10::Device device) {
  Target target{device.is_cpu(), options.precision};
  target.precision = gainsBy(target) ? target.precision : Precision::Float32;
  bool isNarrow = false;
  for (const Method& method : model.methods) {
    if (options.optimize && method.graph) {
      isNarrow |= optimize(method.graph, target);
    }
  }
  return isNarrow ? target.precision : Precision::Float32;
}

std::string describePrecision(Precision used, const Options& options, c10::Device device) {
  std::string text(nameOf(used));
  if (used == options.precision) {
    return text;
  }
  const bool deviceGains = gainsBy({device.is_cpu(), options.precision});
  return c10::str(text, deviceGains ? " (no layer suits " : " (this device is no faster in ",
                  nameOf(options.precision), ")");
}

}  // namespace torchlink
