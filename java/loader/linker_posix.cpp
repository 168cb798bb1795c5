#include <dlfcn.h>

#include "linker.h"

#ifdef __APPLE__
#include <mach-o/dyld.h>
#else
#include <link.h>
#endif

namespace torchlink::linker {

Text open(const Text& path, bool bindNow) {
  const int flags = (bindNow ? RTLD_NOW : RTLD_LAZY) | RTLD_LOCAL | RTLD_NODELETE;
  return dlopen(path.c_str(), flags) ? "" : dlerror();
}

Text loadedLibraries() {
  Text paths;
#ifdef __APPLE__
  for (uint32_t i = 0; const char* path = _dyld_get_image_name(i); ++i) {
    paths.append(path).push_back('\0');
  }
#else
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* text) {
        static_cast<Text*>(text)->append(library->dlpi_name).push_back('\0');
        return 0;
      },
      &paths);
#endif
  return paths;
}

void* symbol(const Text& path, const char* name) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return library ? dlsym(library, name) : nullptr;
}

}  // namespace torchlink::linker
