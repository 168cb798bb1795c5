// A Tensor's lifetime and description, and the crossing to ATen.

#include "torchlink/tensor.h"

#include <ATen/ATen.h>

#include <utility>

#include "core/access.h"
#include "core/aten.h"
#include "core/errors.h"
#include "core/storage.h"
#include "core/threads.h"

namespace torchlink {
namespace {

using Reference = c10::intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

c10::TensorImpl& implOf(std::string_view operation, const Tensor& tensor) {
  if (!tensor.isDefined()) {
    fail(ErrorKind::InvalidState, operation, ": the tensor is undefined");
  }
  return *static_cast<c10::TensorImpl*>(detail::Access::impl(tensor));
}

DType supported(at::ScalarType type) {
  const std::optional<DType> dtype = findDType(type);
  if (!dtype) {
    fail(ErrorKind::WrongType, "a tensor of dtype ", nameOf(type),
         " is not supported; convert it in the model");
  }
  return *dtype;
}

void checkLayout(const at::Tensor& tensor) {
  if (tensor.is_nested() || tensor.is_meta()) {
    fail(ErrorKind::WrongType, "a ", tensor.is_meta() ? "meta" : "nested",
         " tensor is not supported, expected a dense one");
  }
  if (tensor.layout() != at::kStrided || !tensor.has_storage()) {
    fail(ErrorKind::WrongType, "a tensor of layout ", tensor.layout(),
         " is not supported: a sparse or opaque tensor needs to_dense() in the model");
  }
}

}  // namespace

at::Tensor toAten(const Tensor& tensor) {
  return tensor.isDefined() ? defined({}, tensor) : at::Tensor();
}

at::Tensor defined(std::string_view operation, const Tensor& tensor) {
  return at::Tensor(Reference::reclaim_copy(&implOf(operation, tensor)));
}

Tensor fromAten(at::Tensor tensor) {
  Tensor handle;
  if (!tensor.defined()) {
    return handle;
  }
  checkLayout(tensor);
  denseBytes("tensor", tensor.sizes(), dtypeOf(tensor));
  if (tensor.is_conj() || tensor.is_neg() || tensor._is_zerotensor()) {
    tensor = guarded("tensor", ErrorKind::InvalidArgument, {.work = tensor.numel()},
                     [&] { return tensor.clone(); });
  }
  // Written only while no user has it: other threads may be reading a storage that one has seen.
  if (c10::StorageImpl* storage = tensor.storage().unsafeGetStorageImpl(); storage->resizable()) {
    storage->set_resizable(false);
  }
  detail::Access::impl(handle) = tensor.unsafeReleaseTensorImpl();
  return handle;
}

DType dtypeOf(const at::Tensor& tensor) { return supported(tensor.scalar_type()); }

std::string describe(at::IntArrayRef sizes) {
  std::string text = "[";
  for (const std::int64_t size : sizes) {
    text.append(text.size() == 1 ? "" : ", ").append(std::to_string(size));
  }
  return text + "]";
}

Tensor::Tensor(const Tensor& other) noexcept : impl_(other.impl_) {
  c10::raw::intrusive_ptr::incref(static_cast<c10::TensorImpl*>(impl_));
}

Tensor& Tensor::operator=(const Tensor& other) noexcept {
  Tensor copy(other);
  std::swap(impl_, copy.impl_);
  return *this;
}

Tensor& Tensor::operator=(Tensor&& other) noexcept {
  Tensor moved(std::move(other));
  std::swap(impl_, moved.impl_);
  return *this;
}

Tensor::~Tensor() {
  if (impl_ != nullptr) {
    Reference::reclaim(static_cast<c10::TensorImpl*>(impl_));
  }
}

Tensor Tensor::undefined() { return {}; }

Shape Tensor::shape() const { return implOf("shape", *this).sizes().vec(); }

Shape Tensor::strides() const { return implOf("strides", *this).strides().vec(); }

int Tensor::ndim() const { return static_cast<int>(implOf("ndim", *this).dim()); }

std::int64_t Tensor::numel() const { return implOf("numel", *this).numel(); }

DType Tensor::dtype() const { return supported(implOf("dtype", *this).dtype().toScalarType()); }

std::string Tensor::device() const { return implOf("device", *this).device().str(); }

MemoryFormat Tensor::memoryFormat() const { return formatOf(defined("memoryFormat", *this)); }

bool Tensor::isReadOnly() const { return torchlink::isReadOnly(defined("isReadOnly", *this)); }

SharedMemory Tensor::asMemory() const {
  const at::Tensor tensor = defined("sharing memory", *this);
  if (!tensor.is_cpu()) {
    fail(ErrorKind::InvalidArgument, "cannot share the memory of a tensor on ", tensor.device(),
         "; move it to the cpu first");
  }
  return {.bytes = bytesOf(tensor),
          .owner = std::make_shared<c10::Storage>(tensor.storage()),
          .readOnly = torchlink::isReadOnly(tensor)};
}

SharedMemory Tensor::asDenseMemory() const {
  SharedMemory memory = asMemory();
  if (memoryFormat() == MemoryFormat::Strided) {
    fail(ErrorKind::InvalidArgument, "cannot share a tensor of shape ", describe(shape()),
         " with strides ", describe(strides()), " as dense memory; call contiguous() first");
  }
  return memory;
}

}  // namespace torchlink
