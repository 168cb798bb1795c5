#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "torchlink/api.h"
#include "torchlink/memory.h"

namespace torchlink {

/// Where the time of one call went. An operator's time includes the bookkeeping that follows it.
class TORCHLINK_API Profile {
 public:
  /// Returns the names of the operators that ran, the costliest first.
  std::vector<std::string> operators() const;
  /// Returns the seconds that all operators took.
  double totalSeconds() const;
  /// Returns the seconds that all runs of an operator took.
  double seconds(std::string_view name) const;
  /// Returns an operator's part of the total, from 0 to 1.
  double share(std::string_view name) const;
  /// Returns how many times an operator ran.
  std::int64_t runs(std::string_view name) const;
  /// Writes the first million runs as a trace for Chrome's or Perfetto's viewer.
  void saveTrace(const Path& path) const;
  /// Returns a table of the operators.
  std::string toString() const;

  struct Data;

 private:
  friend struct detail::Access;
  explicit Profile(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

}  // namespace torchlink
