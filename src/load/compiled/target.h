#pragma once

#include <c10/core/Device.h>

#include <string>

namespace torchlink {

/// Throws a Model error unless this machine and `device` are what a package's metadata says that it
/// was compiled for. libtorch does not check, and the wrong processor dies on an instruction.
void checkTarget(const std::string& metadata, c10::Device device);

}  // namespace torchlink
