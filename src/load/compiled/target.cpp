#include "load/compiled/target.h"

#include <ATen/cpu/Utils.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/errors.h"

namespace torchlink {
namespace {

// In the words of Python's sys.platform.
#if defined(_WIN32)
constexpr std::string_view thisSystem = "win32";
#elif defined(__APPLE__)
constexpr std::string_view thisSystem = "darwin";
#else
constexpr std::string_view thisSystem = "linux";
#endif

constexpr const char* advice = "; compile it on a machine like this one, or use a plain export";

// Inductor's name for an instruction set is cpuinfo's, apart from these. It covers the
// architecture.
std::string capabilityFor(const std::string& isa) {
  if (isa == "avx512") {
    return "avx512_vl";
  }
  return isa == "asimd" ? "neon" : isa;
}

}  // namespace

void checkTarget(const std::string& metadata, c10::Device device) {
  const nlohmann::json facts = nlohmann::json::parse(metadata);
  const std::string deviceType = facts.at("AOTI_DEVICE_KEY");
  if (deviceType != c10::DeviceTypeName(device.type(), /*lower_case=*/true)) {
    fail(ErrorKind::Model, "the package was compiled for ", deviceType, ", but the device is ",
         device, "; compiled code cannot move");
  }
  const std::string system = facts.at("AOTI_PLATFORM");
  if (system != thisSystem) {
    fail(ErrorKind::Model, "the package was compiled for ", system, ", but this is ", thisSystem,
         advice);
  }
  std::string needed = facts.at("AOTI_CPU_ISA");
  std::ranges::transform(needed, needed.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto present = at::cpu::get_cpu_capabilities();
  std::istringstream words(needed);
  for (std::string isa; words >> isa && isa != "invalid_vec_isa";) {
    const auto capability = present.find(capabilityFor(isa));
    if (capability == present.end() || !capability->second.toBool()) {
      fail(ErrorKind::Model, "the package was compiled for a processor with ", isa,
           ", which this one lacks", advice);
    }
  }
}

}  // namespace torchlink
