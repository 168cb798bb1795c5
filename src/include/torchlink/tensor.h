#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "torchlink/api.h"
#include "torchlink/dtype.h"
#include "torchlink/memory.h"

namespace torchlink {

class Value;
struct Index;

/// An array of numbers with a shape and a dtype, in native memory.
///
/// Operations follow PyTorch. Those described as views share this tensor's memory and keep it
/// alive; all others leave it as it is. A negative dimension or index counts from the end.
class TORCHLINK_API Tensor {
 public:
  Tensor() noexcept = default;
  Tensor(const Tensor& other) noexcept;
  Tensor(Tensor&& other) noexcept : impl_(other.impl_) { other.impl_ = nullptr; }
  Tensor& operator=(const Tensor& other) noexcept;
  Tensor& operator=(Tensor&& other) noexcept;
  ~Tensor();

  // Creating

  /// Returns the tensor that has no shape, dtype or data, which some models take and give.
  static Tensor undefined();
  /// Copies row-major elements into a new tensor. One size may be -1; no sizes give rank 0.
  static Tensor of(const Source& data, const Shape& shape);
  /// Copies elements that are laid out in the given format into a new tensor of that format.
  static Tensor of(const Source& data, MemoryFormat format, const Shape& shape);
  /// Copies a number, or nested lists of numbers or tensors, into a new tensor. Without a dtype it
  /// is bool, int64 or float32, whichever first holds them all.
  static Tensor from(const Value& data, std::optional<DType> dtype = std::nullopt);
  /// Shares row-major memory, with no copy, and keeps it alive. Read-only memory is never written.
  /// Memory that you free by hand must outlive the tensor and all its views.
  static Tensor wrap(SharedMemory memory, DType dtype, const Shape& shape);
  /// Shares memory that is laid out in the given format, with no copy, and keeps it alive.
  static Tensor wrap(SharedMemory memory, DType dtype, MemoryFormat format, const Shape& shape);
  /// Shares memory with the given strides, which count elements and are not negative.
  static Tensor wrapStrided(SharedMemory memory, DType dtype, const Sizes& shape,
                            const Sizes& strides);
  /// Returns a new tensor of zeros.
  static Tensor zeros(const Sizes& shape, DType dtype = DType::Float32,
                      MemoryFormat memoryFormat = MemoryFormat::Contiguous);
  /// Returns a new tensor of ones.
  static Tensor ones(const Sizes& shape, DType dtype = DType::Float32,
                     MemoryFormat memoryFormat = MemoryFormat::Contiguous);
  /// Returns a new tensor filled with one number.
  static Tensor full(const Sizes& shape, const Value& number, DType dtype = DType::Float32,
                     MemoryFormat memoryFormat = MemoryFormat::Contiguous);
  /// Returns the integers from start up to, but without, stop.
  static Tensor arange(std::int64_t start, std::int64_t stop, std::int64_t step = 1,
                       DType dtype = DType::Int64);
  /// Returns float32 samples of the standard normal distribution, the same for the same seed.
  static Tensor randn(const Sizes& shape, std::int64_t seed);

  // Describing

  /// Returns whether this tensor has a shape, a dtype and data.
  bool isDefined() const noexcept { return impl_ != nullptr; }
  /// Returns the size of each dimension.
  Shape shape() const;
  /// Returns the step in memory along each dimension, in elements.
  Shape strides() const;
  /// Returns the number of dimensions.
  int ndim() const;
  /// Returns the number of elements.
  std::int64_t numel() const;
  /// Returns the type of the elements.
  DType dtype() const;
  /// Returns where the elements are: "cpu", or a GPU such as "cuda:0".
  std::string device() const;
  /// Returns the order of the elements in memory.
  MemoryFormat memoryFormat() const;
  /// Returns whether this tensor shares memory that must not be written.
  bool isReadOnly() const;
  /// Returns the elements, abridged if they are many, with the shape and the dtype.
  std::string toString() const;

  // Reading and writing

  /// Copies the elements, in logical row-major order, to the start of the destination. Its type
  /// must hold every value of this dtype exactly; a complex element fills two real ones.
  void copyTo(const Destination& destination) const;
  /// Returns how many elements of the given dtype copyTo writes, and throws where it would.
  std::int64_t countAs(DType dtype) const;
  /// Returns a copy of the elements in logical row-major order, by the rules of copyTo.
  template <class T>
  std::vector<T> toVector() const {
    std::vector<T> elements(static_cast<std::size_t>(countAs(dtypeOf<T>())));
    copyTo(elements);
    return elements;
  }
  /// Shares the memory from the first element to the last, whatever the strides.
  SharedMemory asMemory() const;
  /// Shares the memory of a tensor that is dense in its memoryFormat(), and refuses any other.
  SharedMemory asDenseMemory() const;
  /// Overwrites the elements with a tensor or a number, broadcast to this shape.
  void copyFrom(const Value& source) const;
  /// Selects as `tensor[indices]` does in PyTorch.
  Tensor index(const std::vector<Index>& indices) const;
  /// Assigns as `tensor[indices] = source` does in PyTorch.
  void indexPut(const std::vector<Index>& indices, const Value& source) const;

  // Serializing

  /// Returns this tensor in the byte format, which any language reads back.
  Bytes toByteArray() const;
  /// Returns the length of toByteArray().
  std::size_t serializedSize() const;
  /// Writes toByteArray() into exactly serializedSize() bytes.
  void serialize(std::span<std::byte> destination) const;
  /// Reads a tensor from the byte format.
  static Tensor fromByteArray(ByteView bytes);

  // Converting

  /// Returns the elements as another dtype; a view if the dtype is the same.
  Tensor to(DType dtype) const;
  /// Returns the elements on another device; a view if the device is the same.
  Tensor toDevice(std::string_view device) const;
  /// Returns the elements dense in the given format; a view if they already are.
  Tensor contiguous(MemoryFormat memoryFormat = MemoryFormat::Contiguous) const;
  /// Returns a writable copy.
  Tensor copy() const;

  // Rearranging

  /// Returns the same elements in another shape, as a view where possible. One size may be -1.
  Tensor reshape(const Shape& shape) const;
  /// Merges a range of dimensions, both ends included, into one, as a view where possible.
  Tensor flatten(int startDim = 0, int endDim = -1) const;
  /// Returns a view with the dimensions in another order.
  Tensor permute(const Shape& dims) const;
  /// Returns a view with two dimensions swapped.
  Tensor transpose(int dim0, int dim1) const;
  /// Returns a view without the given dimension if its size is 1, or without all such dimensions.
  Tensor squeeze(std::optional<int> dim = std::nullopt) const;
  /// Returns a view with a new dimension of size 1.
  Tensor unsqueeze(int dim) const;
  /// Returns a view that repeats dimensions of size 1 up to the given shape.
  Tensor expand(const Shape& shape) const;
  /// Returns a view of one position along a dimension, without that dimension.
  Tensor select(int dim, std::int64_t index) const;
  /// Returns a view of the positions from start up to, but without, stop along a dimension.
  Tensor slice(int dim, std::int64_t start, std::int64_t stop, std::int64_t step = 1) const;
  /// Copies the positions that a tensor of integers lists along a dimension.
  Tensor indexSelect(int dim, const Tensor& indices) const;
  /// Reverses the given dimensions.
  Tensor flip(const Shape& dims) const;
  /// Joins tensors along a dimension that they have.
  static Tensor cat(const std::vector<Tensor>& tensors, int dim = 0);
  /// Joins tensors of one shape along a new dimension.
  static Tensor stack(const std::vector<Tensor>& tensors, int dim = 0);
  /// Pads with a number. The amounts are pairs of before and after, from the last dimension back.
  Tensor pad(const Sizes& amounts, double value = 0) const;
  /// Scales the last two dimensions. The mode is "nearest", "bilinear" or "bicubic"; the last two
  /// are antialiased, as in Pillow and torchvision.
  Tensor resize(std::int64_t height, std::int64_t width, std::string_view mode = "bilinear") const;

  // Computing. An operand named `other` is a tensor or a number, and is broadcast.

  /// Adds a tensor or a number.
  Tensor add(const Value& other) const;
  /// Subtracts a tensor or a number.
  Tensor sub(const Value& other) const;
  /// Subtracts this tensor from a tensor or a number.
  Tensor rsub(const Value& other) const;
  /// Multiplies by a tensor or a number, element by element.
  Tensor mul(const Value& other) const;
  /// Divides by a tensor or a number. Integers give float32.
  Tensor div(const Value& other) const;
  /// Divides a tensor or a number by this tensor.
  Tensor rdiv(const Value& other) const;
  /// Raises to the power of a tensor or a number.
  Tensor pow(const Value& other) const;
  /// Raises a tensor or a number to the power of this tensor.
  Tensor rpow(const Value& other) const;
  /// Negates each element.
  Tensor neg() const;
  /// Returns the magnitude of each element.
  Tensor abs() const;
  /// Returns the square root of each element.
  Tensor sqrt() const;
  /// Returns e to the power of each element.
  Tensor exp() const;
  /// Returns the natural logarithm of each element.
  Tensor log() const;
  /// Returns the logistic function of each element.
  Tensor sigmoid() const;
  /// Rounds each element to the nearest whole number, halves to the even one.
  Tensor round() const;
  /// Limits each element to a range, whose ends are tensors, numbers or none.
  Tensor clamp(const Value& min, const Value& max) const;
  /// Returns where the elements equal a tensor or a number.
  Tensor eq(const Value& other) const;
  /// Returns where the elements differ from a tensor or a number.
  Tensor ne(const Value& other) const;
  /// Returns where the elements are less than a tensor or a number.
  Tensor lt(const Value& other) const;
  /// Returns where the elements are at most a tensor or a number.
  Tensor le(const Value& other) const;
  /// Returns where the elements are greater than a tensor or a number.
  Tensor gt(const Value& other) const;
  /// Returns where the elements are at least a tensor or a number.
  Tensor ge(const Value& other) const;
  /// Takes each element from the first choice where a bool tensor is true, and else from the
  /// second. Each is a tensor or a number.
  static Tensor where(const Tensor& condition, const Value& ifTrue, const Value& ifFalse);
  /// Returns the matrix product.
  Tensor matmul(const Tensor& other) const;
  /// Returns the sum along a dimension, or of everything.
  Tensor sum(std::optional<int> dim = std::nullopt, bool keepdim = false) const;
  /// Returns the mean along a dimension, or of everything.
  Tensor mean(std::optional<int> dim = std::nullopt, bool keepdim = false) const;
  /// Returns the largest element along a dimension, or of all.
  Tensor max(std::optional<int> dim = std::nullopt, bool keepdim = false) const;
  /// Returns the smallest element along a dimension, or of all.
  Tensor min(std::optional<int> dim = std::nullopt, bool keepdim = false) const;
  /// Returns the position of the largest element along a dimension, or among all in logical order.
  Tensor argmax(std::optional<int> dim = std::nullopt, bool keepdim = false) const;
  /// Returns the k largest elements along a dimension, as a named tuple of values and indices.
  Value topk(std::int64_t k, int dim = -1) const;
  /// Turns scores into probabilities along a dimension.
  Tensor softmax(int dim = -1) const;
  /// Scales to Euclidean length 1 along a dimension.
  Tensor normalize(int dim = -1) const;
  /// Returns whether every element is within atol + rtol * abs(other) of the other tensor's.
  bool allclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8) const;

 private:
  friend struct detail::Access;
  void* impl_ = nullptr;  // One reference to a c10::TensorImpl; null if undefined.
};

}  // namespace torchlink
