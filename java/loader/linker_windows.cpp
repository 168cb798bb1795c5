// clang-format off: psapi.h needs windows.h first.
#include <windows.h>
#include <psapi.h>
// clang-format on

#include <cstring>
#include <set>
#include <vector>

#include "linker.h"

namespace torchlink::linker {
namespace {

Text describe(DWORD error) {
  wchar_t text[512];
  const DWORD size = FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS,
                                    nullptr, error, 0, text, ARRAYSIZE(text), nullptr);
  return L"error " + std::to_wstring(error) + L": " + Text(text, size);
}

// The DLLs that a file imports. It is mapped as an image, but none of its code runs.
std::vector<Text> importsOf(const Text& path) {
  std::vector<Text> names;
  const HMODULE module = LoadLibraryExW(path.c_str(), nullptr, DONT_RESOLVE_DLL_REFERENCES);
  if (!module) {
    return names;
  }
  const auto* base = reinterpret_cast<const char*>(module);
  const auto* dos = reinterpret_cast<const IMAGE_DOS_HEADER*>(base);
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(base + dos->e_lfanew);
  const auto& table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT];
  const auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(base + table.VirtualAddress);
  for (; table.Size != 0 && entry->Name != 0; ++entry) {
    const char* name = base + entry->Name;
    names.emplace_back(name, name + std::strlen(name));
  }
  FreeLibrary(module);
  return names;
}

// Windows does not say which dependency is missing, so they are loaded one by one, deepest first.
Text openInOrder(const Text& folder, const Text& file, std::set<Text>& seen) {
  const Text path = folder + file;
  for (const Text& name : importsOf(path)) {
    if (!seen.insert(name).second || GetModuleHandleW(name.c_str())) {
      continue;
    }
    if (GetFileAttributesW((folder + name).c_str()) != INVALID_FILE_ATTRIBUTES) {
      if (Text error = openInOrder(folder, name, seen); !error.empty()) {
        return error;
      }
    } else if (!LoadLibraryW(name.c_str())) {
      return file + L" needs " + name + L", which is neither beside it nor installed";
    }
  }
  HMODULE module = LoadLibraryExW(path.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
  if (!module) {
    const DWORD error = GetLastError();
    return file + L": " + describe(error);
  }
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, path.c_str(), &module);
  return {};
}

}  // namespace

Text open(const Text& path, bool /*bindNow*/) {
  const size_t name = path.find_last_of(L'\\') + 1;
  std::set<Text> seen;
  // A server must not wait at a dialog about a bad DLL.
  DWORD mode = 0;
  SetThreadErrorMode(SEM_FAILCRITICALERRORS, &mode);
  Text error = openInOrder(path.substr(0, name), path.substr(name), seen);
  SetThreadErrorMode(mode, nullptr);
  return error;
}

Text loadedLibraries() {
  std::vector<HMODULE> modules;
  DWORD bytes = 0;
  do {
    modules.resize(bytes / sizeof(HMODULE) + 256);
    K32EnumProcessModules(GetCurrentProcess(), modules.data(),
                          static_cast<DWORD>(modules.size() * sizeof(HMODULE)), &bytes);
  } while (bytes > modules.size() * sizeof(HMODULE));
  modules.resize(bytes / sizeof(HMODULE));

  Text paths;
  Text path(32768, L'\0');
  for (HMODULE module : modules) {
    const DWORD size = GetModuleFileNameW(module, path.data(), static_cast<DWORD>(path.size()));
    paths.append(path, 0, size).push_back(L'\0');
  }
  return paths;
}

void* symbol(const Text& path, const char* name) {
  const HMODULE module = GetModuleHandleW(path.c_str());
  return module ? reinterpret_cast<void*>(GetProcAddress(module, name)) : nullptr;
}

}  // namespace torchlink::linker
