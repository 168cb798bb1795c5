#pragma once

// From a file to methods that are ready to run.

#include <memory>
#include <string>

#include "load/load.h"
#include "torchlink/options.h"

namespace torchlink {

/// Opens a model's file. `operation` starts the message of an error.
std::shared_ptr<Input> openModel(const std::string& operation, const Path& path);

/// Rewrites a model's graphs as the options ask. Returns the precision that they then use.
Precision optimizeAll(Model& model, const Options& options, c10::Device device);

/// Names the precision in use, with the reason if it is not the one that the options asked for.
std::string describePrecision(Precision used, const Options& options, c10::Device device);

}  // namespace torchlink
