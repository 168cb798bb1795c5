#pragma once

// Marks what the shared library exports: functions only, never data.
#if defined(SWIG)
#define TORCHLINK_API
#elif defined(_WIN32) && defined(TORCHLINK_BUILDING)
#define TORCHLINK_API __declspec(dllexport)
#elif defined(_WIN32)
#define TORCHLINK_API __declspec(dllimport)
#else
#define TORCHLINK_API __attribute__((visibility("default")))
#endif

namespace torchlink::detail {
// The library's own way to the private parts of a handle.
struct Access;
}  // namespace torchlink::detail
