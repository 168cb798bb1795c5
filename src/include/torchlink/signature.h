#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "torchlink/api.h"
#include "torchlink/dtype.h"
#include "torchlink/memory.h"
#include "torchlink/value.h"

namespace torchlink {

/// One input or output of a model, or one item of such a container, as far as the file records it.
class TORCHLINK_API Slot {
 public:
  /// Returns the name of the argument, field or key; empty for an item that has only a position.
  std::string name() const;
  /// Returns the string or integer key of an item of a dict; none for any other slot.
  Value key() const;
  /// Returns the type in Python's words, such as "Tensor", "int", "dict" or "List[Tensor]".
  std::string type() const;
  /// Returns a tensor's dtype, if the file records it.
  std::optional<DType> dtype() const;
  /// Returns a tensor's shape, with -1 for each dynamic size, if the file records it.
  std::optional<Shape> shape() const;
  /// Returns each size of the shape as text: a number, or a dynamic size such as "batch".
  std::vector<std::string> sizeNames() const;
  /// Returns an argument's default, or the only value that it may have; none if it has neither.
  Value value() const;
  /// Returns the items of a container whose structure is fixed.
  std::vector<Slot> items() const;
  /// Describes this slot in one line.
  std::string toString() const;

  struct Data;

 private:
  friend struct detail::Access;
  explicit Slot(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

/// What a model takes and gives, as far as its file records it.
class TORCHLINK_API Signature {
 public:
  /// Returns the arguments, in order.
  std::vector<Slot> inputs() const;
  /// Returns the result.
  Slot output() const;
  /// Returns a dict from the name of each dynamic size to a tuple of its least and its greatest
  /// value. The greatest is none if there is no limit.
  Value ranges() const;
  /// Describes the inputs, the result and the ranges, on several lines.
  std::string toString() const;

  struct Data;

 private:
  friend struct detail::Access;
  explicit Signature(std::shared_ptr<const Data> data) : data_(std::move(data)) {}
  std::shared_ptr<const Data> data_;
};

}  // namespace torchlink
