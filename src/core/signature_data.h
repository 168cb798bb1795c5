#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "torchlink/signature.h"

namespace torchlink {

struct Slot::Data {
  std::string name;
  std::string type;
  std::optional<DType> dtype = std::nullopt;
  std::optional<Shape> shape = std::nullopt;
  std::vector<std::string> sizeNames = {};
  std::vector<Data> items = {};
  /// The default of an argument, or the only value that it may have.
  std::optional<Value> value = std::nullopt;
  Value key = {};
};

struct Signature::Data {
  struct Range {
    std::string name;
    std::int64_t least = 0;
    std::optional<std::int64_t> greatest;
  };

  std::vector<Slot::Data> inputs;
  Slot::Data output;
  std::vector<Range> ranges;
};

}  // namespace torchlink
