#include "core/errors.h"

#include <c10/util/Exception.h>

#include <new>
#include <string>

namespace torchlink {
namespace {

ErrorKind kindOf(const c10::Error& error, ErrorKind usual) {
  const std::string_view message = error.what_without_backtrace();
  // The CPU allocator's failure is a plain c10::Error.
  if (dynamic_cast<const c10::OutOfMemoryError*>(&error) != nullptr ||
      message.find("DefaultCPUAllocator") != std::string_view::npos) {
    return ErrorKind::OutOfMemory;
  }
  if (usual != ErrorKind::InvalidArgument) {
    return usual;
  }
  if (dynamic_cast<const c10::IndexError*>(&error) != nullptr) {
    return ErrorKind::OutOfRange;
  }
  // An operator that has no kernel for a dtype is "not implemented".
  if (dynamic_cast<const c10::TypeError*>(&error) != nullptr ||
      dynamic_cast<const c10::NotImplementedError*>(&error) != nullptr) {
    return ErrorKind::WrongType;
  }
  return usual;
}

}  // namespace

void rethrowAsError(std::string_view operation, ErrorKind usual) {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const c10::Error& error) {
    fail(kindOf(error, usual), operation, ": ", error.what_without_backtrace());
  } catch (const std::bad_alloc&) {
    fail(ErrorKind::OutOfMemory, operation, ": out of memory");
  } catch (const std::exception& error) {
    fail(usual, operation, ": ", error.what());
  }
}

void rethrowNamed(std::string_view operation, ErrorKind usual) {
  try {
    throw;
  } catch (const Error& error) {
    fail(error.kind(), operation, ": ", error.message());
  } catch (const std::exception&) {
    rethrowAsError(operation, usual);
  }
}

}  // namespace torchlink
