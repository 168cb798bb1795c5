#pragma once

#include <c10/core/Device.h>

#include <string_view>

namespace torchlink {

/// Parses a device's name and makes the device usable, which for a GPU loads libtorch's CUDA
/// library. Throws an Error that says why if there is no such device.
c10::Device openDevice(std::string_view name);

}  // namespace torchlink
