#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "torchlink/api.h"
#include "torchlink/memory.h"
#include "torchlink/value.h"

namespace torchlink {

/// What concerns the whole process.
class TORCHLINK_API Torchlink {
 public:
  Torchlink() = delete;

  /// Returns the version of Torchlink.
  static std::string version();
  /// Returns the version of libtorch that Torchlink was built for.
  static std::string torchVersion();
  /// Returns the devices that a model can run on: "cpu", then each GPU.
  static std::vector<std::string> devices();
  /// Describes this process in named strings: versions, libraries, processor, threads, devices.
  static Value environment();
  /// Loads a native library of custom operators, for the models that are loaded afterwards.
  static void loadLibrary(const Path& path);
};

/// Tells Torchlink that the process is about to exit, so that its exit handler, which keeps running
/// calls away from libtorch's static destructors, runs before all of them. A binding calls this
/// from its language's last hook. Calls go on working until the process exits.
TORCHLINK_API void expectExit() noexcept;

}  // namespace torchlink
