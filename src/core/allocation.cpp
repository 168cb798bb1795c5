#include "torchlink/allocation.h"

#include <c10/core/TensorImpl.h>

#include "core/access.h"

namespace torchlink {

Allocation allocationOf(const Tensor& tensor) noexcept {
  const auto* impl = static_cast<const c10::TensorImpl*>(detail::Access::impl(tensor));
  if (impl == nullptr || !impl->unsafe_storage()) {
    return {};
  }
  const c10::Storage& storage = impl->unsafe_storage();
  return {.identity = storage.unsafeGetStorageImpl(), .size = storage.nbytes()};
}

}  // namespace torchlink
