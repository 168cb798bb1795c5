#include "load/arguments.h"

#include <algorithm>

#include "core/access.h"
#include "core/errors.h"
#include "core/text.h"

namespace torchlink {

const Value* Arguments::find(std::size_t position, std::string_view name) const {
  if (position < positional.size()) {
    return &positional[position];
  }
  return keywords.kind() == ValueKind::None ? nullptr : detail::Access::findName(keywords, name);
}

void Arguments::checkFit(ParameterNames names) const {
  if (positional.size() > names.size()) {
    fail(ErrorKind::InvalidArgument, "expected at most ", names.size(),
         names.size() == 1 ? " argument " : " arguments ", listNames(names), ", got ",
         positional.size());
  }
  const auto isNamed = [&](const std::string& name) {
    return detail::Access::findName(keywords, name) != nullptr;
  };
  if (keywords.kind() == ValueKind::None ||
      std::ranges::count_if(names.subspan(positional.size()), isNamed) == keywords.size()) {
    return;
  }
  for (const Value& key : keywords.keys()) {
    const auto found = std::ranges::find(names, key.toText());
    if (found == names.end()) {
      fail(ErrorKind::InvalidArgument, "unknown argument ", quote(key.toText()), ", expected ",
           listNames(names));
    }
    if (found - names.begin() < std::ssize(positional)) {
      fail(ErrorKind::InvalidArgument, "argument ", quote(key.toText()),
           " is given by position and by name");
    }
  }
}

std::string listNames(ParameterNames names) {
  std::string list;
  for (const std::string& name : names) {
    list += (list.empty() ? "" : ", ") + name;
  }
  return "(" + list + ")";
}

void refuseMissing(std::size_t position, ParameterNames names) {
  fail(ErrorKind::InvalidArgument, "missing argument '", names[position], "' of ",
       listNames(names));
}

}  // namespace torchlink
