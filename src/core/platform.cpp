#include "core/platform.h"

#include <ATen/Parallel.h>

#include <cstdlib>
#include <memory>
#include <system_error>

#ifdef _WIN32
#include <windows.h>
#else
#include <dlfcn.h>
#include <pthread.h>
#endif
#ifdef __GLIBC__
#include <malloc.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

namespace torchlink::platform {

#ifdef _WIN32

namespace {

Path fileOf(const wchar_t* library) {
  std::wstring file(32768, L'\0');
  file.resize(GetModuleFileNameW(GetModuleHandleW(library), file.data(), 32768));
  return file;
}

}  // namespace

std::optional<std::string> openLibrary(const Path& path) {
  if (LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH) != nullptr) {
    return std::nullopt;
  }
  return std::system_category().message(static_cast<int>(GetLastError()));
}

Path torchLibrary(std::string_view name) {
  return fileOf(L"torch_cpu.dll").replace_filename(std::string(name) + ".dll");
}

Path ownLibrary() { return fileOf(L"torchlink.dll"); }

void* torchFunction(const char* name) {
  return reinterpret_cast<void*>(GetProcAddress(GetModuleHandleW(L"torch_cpu.dll"), name));
}

// Windows ends every other thread before it runs a DLL's destructors, and has no fork.
void atExit(void (* /*handler*/)(std::optional<int>)) {}
void inForkedChild(void (* /*handler*/)()) {}

#else

namespace {

const char* fileOf(void (*function)()) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(function), &library);
  return library.dli_fname;
}

const char* torchCpuFile() { return fileOf(at::init_num_threads); }

}  // namespace

std::optional<std::string> openLibrary(const Path& path) {
  if (dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) {
    return std::nullopt;
  }
  return dlerror();
}

Path torchLibrary(std::string_view name) {
  Path path = torchCpuFile();
  return path.replace_filename("lib" + std::string(name) + path.extension().string());
}

Path ownLibrary() { return fileOf(releaseFreeMemory); }

void* torchFunction(const char* name) {
  return dlsym(dlopen(torchCpuFile(), RTLD_NOW | RTLD_NOLOAD), name);
}

void atExit(void (*handler)(std::optional<int>)) {
#ifdef __GLIBC__
  on_exit([](int code, void* run) { reinterpret_cast<decltype(handler)>(run)(code); },
          reinterpret_cast<void*>(handler));
#else
  static const auto run = handler;
  std::atexit([] { run(std::nullopt); });
#endif
}

void inForkedChild(void (*handler)()) { pthread_atfork(nullptr, nullptr, handler); }

#endif

void releaseFreeMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

void preferHugePages([[maybe_unused]] std::span<std::byte> memory) {
#ifdef __linux__
  constexpr std::size_t hugePage = std::size_t{2} << 20U;
  void* start = memory.data();
  std::size_t size = memory.size();
  if (std::align(hugePage, hugePage, start, size) != nullptr) {
    madvise(start, size / hugePage * hugePage, MADV_HUGEPAGE);
  }
#endif
}

}  // namespace torchlink::platform
