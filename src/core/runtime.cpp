#include "torchlink/runtime.h"

#include <torch/headeronly/version.h>

#include "core/errors.h"
#include "core/exit.h"
#include "core/extensions.h"
#include "core/platform.h"
#include "core/text.h"

namespace torchlink {

std::string Torchlink::version() { return TORCHLINK_VERSION; }

std::string Torchlink::torchVersion() { return TORCH_VERSION; }

void Torchlink::loadLibrary(const Path& path) {
  const InsideLibtorch inside;
  if (std::error_code ignored; !exists(path, ignored)) {
    fail(ErrorKind::FileNotFound, "loadLibrary: there is no file '", textOf(path), "'");
  }
  admitExtensions();
  if (const auto failure = platform::openLibrary(absolute(path))) {
    fail(ErrorKind::Model, "loadLibrary: cannot load '", textOf(path), "': ", *failure);
  }
}

}  // namespace torchlink
