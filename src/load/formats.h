#pragma once

#include <cstdint>
#include <vector>

#include "load/input.h"
#include "load/zip.h"

namespace torchlink {

enum class Format : std::uint8_t { Export, TorchScript, Compiled };

struct Recognized {
  Format format;
  std::vector<ZipEntry> entries;
};

/// Tells a model's format by its content. For anything else, throws a Model error that says what
/// the file is and how to get a model.
Recognized recognize(const Input& input);

/// The advice that ends each such error.
inline constexpr const char* howToExport =
    "in Python, save the model with torch.export.save(torch.export.export(model.eval(), "
    "example_inputs), 'model.pt2')";

}  // namespace torchlink
