#pragma once

#include <string>

#include "torchlink/api.h"
#include "torchlink/precision.h"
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
  /// The arithmetic of large layers, where the device gains by it.
  Precision precision = Precision::Float32;
  /// Whether a compiled (AOTInductor) package, which holds native code, may load.
  bool allowNativeCode = false;
  /// The most rows that concurrent calls may be joined into; 1 for no batching.
  int maxBatch = 1;
  /// A dict from the names of inputs to the numbers that pad them, so that calls of different
  /// lengths can share a batch; or none.
  Value padding = {};
  /// The most calls that may wait for their turn. One more is refused at once.
  int maxQueue = 1024;
  /// The seconds that a call may take, waiting included; 0 for no limit.
  double timeout = 0;

  /// Reads a dict whose keys are the names above in snake_case. Module::load checks the values.
  TORCHLINK_API static Options from(const Value& settings);
};

}  // namespace torchlink
