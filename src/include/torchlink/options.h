#pragma once

#include <string>

#include "torchlink/api.h"
#include "torchlink/value.h"

namespace torchlink {

/// How to load and run a model.
struct Options {
  /// Where the model runs: "cpu", or a GPU such as "cuda:0".
  std::string device = "cpu";
  /// The most threads that one call may use; 0 for as many as the process has cores.
  int threads = 0;
  /// Whether to rewrite the graph for speed at load. If not, it runs as saved.
  bool optimize = true;
  /// Whether a compiled (AOTInductor) package, which holds native code, may load.
  bool allowNativeCode = false;

  /// Reads a dict whose keys are the names above in snake_case, and checks it.
  TORCHLINK_API static Options from(const Value& settings);
};

}  // namespace torchlink
