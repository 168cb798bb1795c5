#include "run/streams.h"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>

#include "run/tensors.h"

namespace torchlink {

void runOnOwnStream(c10::Device device, const Stack& stack, c10::function_ref<void()> job) {
  const c10::impl::VirtualGuardImpl backend(device.type());
  // Tensor operations and loads use the default stream, so inputs may still be in the making there.
  const c10::Stream usual = backend.getStream(device);
  usual.synchronize();
  const c10::Stream own = backend.getStreamFromGlobalPool(device);
  const c10::StreamGuard onOwn(own);
  try {
    job();
  } catch (...) {
    own.synchronize();  // The caller may free the inputs next.
    throw;
  }
  own.synchronize();
  // Without this the allocator could reuse an output's memory while the default stream reads it.
  for (const c10::IValue& output : stack) {
    forEachTensor(output, [&](const at::Tensor& tensor) {
      if (tensor.device() == device) {
        backend.recordDataPtrOnStream(tensor.storage().data_ptr(), usual);
      }
    });
  }
}

}  // namespace torchlink
