#include "core/cpu_quota.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>

namespace torchlink {
namespace {

// Version 2 writes "max" for no limit, and version 1 writes -1.
std::optional<int> quotaOf(const Path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return std::nullopt;
  }
  return static_cast<int>(std::ceil(quota / period));
}

}  // namespace

std::optional<int> cpuQuota(const Path& root) {
  std::optional<int> least;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    // Each ancestor limits too, and a container sees its own group as the mount's top.
    for (Path path = Path(group).relative_path();; path = path.parent_path()) {
      if (const auto quota = quotaOf(root / "sys/fs/cgroup" / controllers / path)) {
        least = std::min(*quota, least.value_or(*quota));
      }
      if (path.empty()) {
        break;
      }
    }
  }
  return least;
}

}  // namespace torchlink
