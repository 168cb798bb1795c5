#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "torchlink/api.h"

namespace torchlink {

/// What went wrong. Each binding maps a kind to the exception that its users already catch.
enum class ErrorKind : std::uint8_t {
  InvalidArgument,  ///< A wrong shape, size or value.
  WrongType,        ///< A wrong dtype or kind of value.
  OutOfRange,       ///< An index or a dimension past the end.
  MissingKey,       ///< A name that a dict, a named tuple or a model does not have.
  InvalidState,     ///< A closed object or an undefined tensor.
  FileNotFound,     ///< A path that does not exist.
  Io,               ///< A file or stream that cannot be read or written.
  Model,            ///< A model that cannot load or run.
  OutOfMemory,      ///< A failed native allocation.
  Timeout,          ///< A call that passed its time limit.
  Cancelled,        ///< A call that its caller gave up.
  QueueFull,        ///< A call that was refused because too many are waiting.
};

/// The exception that Torchlink throws. The first line of `what()` names the cause; a model's own
/// traceback, if it has one, follows on later lines.
class TORCHLINK_API Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message)
      : std::runtime_error(message),
        kind_(kind),
        message_(std::make_shared<std::string>(message)) {}

  /// Returns what went wrong.
  ErrorKind kind() const noexcept { return kind_; }
  /// Returns the whole message, where `what()` ends at a NUL in a user's text.
  const std::string& message() const noexcept { return *message_; }

 private:
  ErrorKind kind_;
  std::shared_ptr<const std::string> message_;
};

}  // namespace torchlink
