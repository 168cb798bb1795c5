#pragma once

// The few things that the standard library cannot do, for each operating system.

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "torchlink/memory.h"

namespace torchlink::platform {

#ifdef _WIN32
inline constexpr bool isWindows = true;
#else
inline constexpr bool isWindows = false;
#endif

/// Loads a native library for good. Returns the system's reason if it cannot.
std::optional<std::string> openLibrary(const Path& path);

/// Returns the path of one of libtorch's libraries, such as "torch_cuda", beside the torch_cpu that
/// this process uses. The file may not exist.
Path torchLibrary(std::string_view name);

/// Returns the path of the file that this code was loaded from.
Path ownLibrary();

/// Returns a function that torch_cpu exports, or null.
void* torchFunction(const char* name);

/// Has `handler` run at exit, before everything that was registered or constructed until now.
/// It gets the exit code where the system tells it.
void atExit(void (*handler)(std::optional<int> code));

/// Has `handler` run in each forked child.
void inForkedChild(void (*handler)());

/// Gives freed heap pages back to the system.
void releaseFreeMemory();

/// Asks for huge pages for memory that is about to be written in full.
void preferHugePages(std::span<std::byte> memory);

}  // namespace torchlink::platform
