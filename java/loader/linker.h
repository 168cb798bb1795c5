#pragma once

#include <string>

// The system's dynamic linker, for the Java loader. It must load where libtorch does not, so it
// depends on neither libtorch nor the facade.
namespace torchlink::linker {

#ifdef _WIN32
using Text = std::wstring;
#else
using Text = std::string;
#endif

/// Loads a library and its dependencies for the life of the process. Returns why that failed, or
/// nothing.
Text open(const Text& path, bool bindNow);

/// Returns the paths of all libraries in the process, each followed by a NUL.
Text loadedLibraries();

/// Returns a symbol of a library that is open, or null.
void* symbol(const Text& path, const char* name);

}  // namespace torchlink::linker
