#include "core/options.h"

#include <algorithm>
#include <array>
#include <climits>

#include "core/errors.h"
#include "core/text.h"

namespace torchlink {
namespace {

constexpr std::array<std::string_view, 3> precisionNames{"float32", "bfloat16", "int8"};

Precision precisionNamed(std::string_view name) {
  const auto found = std::ranges::find(precisionNames, name);
  if (found == precisionNames.end()) {
    fail(ErrorKind::InvalidArgument, "option 'precision' is ", quote(name),
         ", expected float32, bfloat16 or int8");
  }
  return static_cast<Precision>(found - precisionNames.begin());
}

}  // namespace

std::string_view nameOf(Precision precision) {
  return precisionNames.at(static_cast<std::size_t>(precision));
}

Options Options::from(const Value& settings) {
  Options options;
  if (settings.kind() == ValueKind::None) {
    return options;
  }
  for (std::size_t i = 0; i < settings.keys().size(); ++i) {
    const std::string& name = settings.keys()[i].toText();
    const auto value = [&](ValueKind wanted) -> const Value& {
      const Value& given = settings.items()[i];
      if (given.kind() != wanted) {
        fail(ErrorKind::WrongType, "option '", name, "' is ", nameOf(given.kind()), ", expected ",
             nameOf(wanted));
      }
      return given;
    };
    const auto count = [&] {
      return static_cast<int>(
          std::clamp<std::int64_t>(value(ValueKind::Int).toLong(), INT_MIN, INT_MAX));
    };
    const ValueKind kind = settings.items()[i].kind();
    if (name == "device") {
      options.device = value(ValueKind::String).toText();
    } else if (name == "threads") {
      options.threads = count();
    } else if (name == "optimize") {
      options.optimize = value(ValueKind::Bool).toBool();
    } else if (name == "precision") {
      options.precision = precisionNamed(value(ValueKind::String).toText());
    } else if (name == "allow_native_code") {
      options.allowNativeCode = value(ValueKind::Bool).toBool();
    } else if (name == "max_batch") {
      options.maxBatch = count();
    } else if (name == "padding") {
      options.padding = kind == ValueKind::None ? Value() : value(ValueKind::Dict);
    } else if (name == "max_queue") {
      options.maxQueue = count();
    } else if (name == "timeout") {
      options.timeout = value(kind == ValueKind::Int ? kind : ValueKind::Float).toDouble();
    } else {
      fail(ErrorKind::WrongType, "there is no option '", name,
           "', expected device, threads, optimize, precision, allow_native_code, max_batch, ",
           "padding, max_queue or timeout");
    }
  }
  return options;
}

void check(const Options& options) {
  const auto atLeast = [](std::string_view name, double value, int least) {
    if (!(value >= least)) {
      fail(ErrorKind::InvalidArgument, "option '", name, "' is ", value, ", expected at least ",
           least);
    }
  };
  atLeast("threads", options.threads, 0);
  atLeast("max_batch", options.maxBatch, 1);
  atLeast("max_queue", options.maxQueue, 0);
  atLeast("timeout", options.timeout, 0);
  if (options.precision != Precision::Float32 && !options.optimize) {
    fail(ErrorKind::InvalidArgument, "option 'precision' is ", nameOf(options.precision),
         ", which rewrites the graph, but 'optimize' is false");
  }
  if (options.padding.kind() != ValueKind::None && options.maxBatch == 1) {
    fail(ErrorKind::InvalidArgument, "option 'padding' is for batching, but 'max_batch' is 1");
  }
}

}  // namespace torchlink
