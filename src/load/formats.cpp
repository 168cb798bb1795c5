#include "load/formats.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/errors.h"

namespace torchlink {
namespace {

using namespace std::string_view_literals;

[[noreturn]] void refuse(std::string_view what, std::string_view advice = howToExport) {
  fail(ErrorKind::Model, "expected a torch.export or TorchScript model, but the file is ", what,
       "; ", advice);
}

struct Magic {
  std::size_t offset;
  std::string_view bytes;
  std::string_view what;
  std::string_view advice = howToExport;
};

constexpr auto magics = std::to_array<Magic>({
    {4, "\0\0\0\0{"sv, "a safetensors file, with weights but no graph"},
    {0, "version https://git-lfs", "a Git LFS pointer", "run 'git lfs pull' to get the real file"},
    {0, "\x1f\x8b", "compressed with gzip", "unpack it first"},
    {0, "\x80\x02\x8a\x0a", "a checkpoint from torch.save, with weights but no graph"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "\x89HDF", "an HDF5 (Keras) file"},
    {0, "GGUF", "a GGUF file"},
    {4, "ET1", "an ExecuTorch program (.pte)"},
    {4, "PTMF", "a PyTorch Mobile flatbuffer"},
    {4, "TFL3", "a TensorFlow Lite model"},
    {0, "\x80", "a Python pickle"},
    {0, "<", "an HTML or XML page", "check the address that it was downloaded from"},
    {0, "{", "JSON text"},
});

[[noreturn]] void refuseNonZip(std::string_view start) {
  if (start.empty()) {
    refuse("empty");
  }
  for (const Magic& magic : magics) {
    if (start.substr(std::min(magic.offset, start.size())).starts_with(magic.bytes)) {
      refuse(magic.what, magic.advice);
    }
  }
  // ONNX has no magic number. Its first protobuf field is a small version, and a string or the
  // graph follows.
  if (start.size() > 2 && start[0] == 8 && start[1] > 0 && start[1] < 32 &&
      "\x12\x1a\x22\x28\x32\x3a"sv.find(start[2]) != std::string_view::npos) {
    refuse("an ONNX model");
  }
  refuse("not a zip archive, as both of those are");
}

Format formatOf(const std::vector<ZipEntry>& entries) {
  const auto has = [&](std::string_view start, std::string_view end = "") {
    return std::ranges::any_of(entries, [&](const ZipEntry& entry) {
      const auto record = std::string_view(entry.name).substr(entry.name.find('/') + 1);
      return record.starts_with(start) && record.ends_with(end);
    });
  };
  if (has("models/", ".json")) {
    return Format::Export;
  }
  if (has("data/aotinductor/")) {
    return Format::Compiled;
  }
  if (has("constants.pkl")) {
    return Format::TorchScript;
  }
  if (has("serialized_exported_program.json")) {
    refuse("in the older torch.export layout of PyTorch 2.7 and before",
           "export it again with PyTorch 2.11 to 2.15");
  }
  if (has("archive_format")) {
    refuse("a torch.export package with no program, as a failed save leaves");
  }
  if (has("data.pkl")) {
    refuse("a checkpoint from torch.save, such as a state_dict, with weights but no graph");
  }
  refuse(has("", ".npy") ? "a NumPy .npz archive" : "a zip archive of something else");
}

}  // namespace

Recognized recognize(const Input& input) {
  const std::string start = readAt(input, 0, 32);
  if (!start.starts_with("PK\3\4")) {
    refuseNonZip(start);
  }
  std::vector<ZipEntry> entries = listZip(input);
  return {formatOf(entries), std::move(entries)};
}

}  // namespace torchlink
