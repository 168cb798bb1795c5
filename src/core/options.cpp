#include "torchlink/options.h"

#include <algorithm>
#include <climits>

#include "core/errors.h"

namespace torchlink {

Options Options::from(const Value& settings) {
  Options options;
  if (settings.kind() == ValueKind::None) {
    return options;
  }
  for (std::size_t i = 0; i < settings.keys().size(); ++i) {
    const std::string& name = settings.keys()[i].toText();
    const auto value = [&](ValueKind kind) -> const Value& {
      const Value& given = settings.items()[i];
      if (given.kind() != kind) {
        fail(ErrorKind::WrongType, "option '", name, "' is ", nameOf(given.kind()), ", expected ",
             nameOf(kind));
      }
      return given;
    };
    if (name == "device") {
      options.device = value(ValueKind::String).toText();
    } else if (name == "threads") {
      options.threads = static_cast<int>(
          std::clamp<std::int64_t>(value(ValueKind::Int).toLong(), INT_MIN, INT_MAX));
    } else if (name == "optimize") {
      options.optimize = value(ValueKind::Bool).toBool();
    } else if (name == "allow_native_code") {
      options.allowNativeCode = value(ValueKind::Bool).toBool();
    } else {
      fail(ErrorKind::WrongType, "there is no option '", name,
           "', expected device, threads, optimize or allow_native_code");
    }
  }
  return options;
}

}  // namespace torchlink
