#include "load/load.h"

#include "load/archive.h"
#include "load/compiled/reader.h"
#include "load/export/reader.h"
#include "load/file_operators.h"
#include "load/formats.h"
#include "load/freeze.h"
#include "load/script/reader.h"

namespace torchlink {
namespace {

std::vector<Method> readPrograms(const Archive& archive, const LoadSettings& settings) {
  std::vector<Method> methods = readExport(archive, settings.device);
  if (!settings.allowNativeCode) {
    for (const Method& method : methods) {
      refuseFileOperators(*method.graph);
    }
  }
  if (settings.freeze) {
    freezeWeights(methods);
  }
  return methods;
}

}  // namespace

Model loadModel(const std::shared_ptr<Input>& input, const LoadSettings& settings) {
  const auto [format, entries] = recognize(*input);
  const Archive archive(input, entries);
  Model model;
  switch (format) {
    case Format::Export:
      model.format = "torch.export";
      model.methods = readPrograms(archive, settings);
      break;
    case Format::TorchScript:
      model.format = "TorchScript";
      model.methods = readScript(archive, settings);
      break;
    case Format::Compiled:
      model.format = "AOTInductor";
      model.methods = readCompiled(archive, settings);
      break;
  }
  constexpr std::string_view extra = "extra/";
  for (const std::string& record : archive.records()) {
    if (record.starts_with(extra)) {
      const c10::Storage content = archive.storage(record);
      const auto* bytes = static_cast<const std::byte*>(content.data());
      model.extraFiles.emplace(record.substr(extra.size()), Bytes(bytes, bytes + content.nbytes()));
    }
  }
  return model;
}

}  // namespace torchlink
