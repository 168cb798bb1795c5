#pragma once

namespace torchlink {

/// Marks the current thread as inside libtorch, whose static destructors would crash it.
///
/// When the process exits, threads that come later stop here for good. Those already inside get a
/// moment to leave; if one is still there, the process ends without the remaining destructors.
/// That takes the exit code, which only glibc tells: elsewhere the exit waits for them.
class InsideLibtorch {
 public:
  InsideLibtorch() noexcept;
  ~InsideLibtorch();
  InsideLibtorch(const InsideLibtorch&) = delete;
  InsideLibtorch& operator=(const InsideLibtorch&) = delete;
};

}  // namespace torchlink
