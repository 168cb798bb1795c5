#pragma once

#include <string_view>
#include <utility>

#include "torchlink/tensor.h"
#include "torchlink/value.h"

namespace torchlink::detail {

struct Access {
  static void*& impl(Tensor& tensor) noexcept { return tensor.impl_; }
  static void* impl(const Tensor& tensor) noexcept { return tensor.impl_; }

  /// Returns the item of a dict or a named tuple, or null.
  static const Value* find(const Value& container, const Value& key);
  static const Value* findName(const Value& container, std::string_view name);

  /// Returns the data behind a handle, such as a Signature.
  template <class Handle>
  static const auto& data(const Handle& handle) noexcept {
    return *handle.data_;
  }

  /// Makes such a handle from its data.
  template <class Handle>
  static Handle make(typename Handle::Data data) {
    return Handle(std::make_shared<const typename Handle::Data>(std::move(data)));
  }
};

}  // namespace torchlink::detail
