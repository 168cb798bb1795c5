// The operations of Tensor that compute new numbers.

#include <ATen/ATen.h>

#include <algorithm>
#include <cstring>

#include "core/errors.h"
#include "core/numbers.h"
#include "core/operands.h"
#include "core/storage.h"

namespace torchlink {
namespace {

at::Scalar scalarOf(const Value& number) {
  if (number.kind() == ValueKind::Bool) {
    return number.toBool();
  }
  return number.kind() == ValueKind::Int ? at::Scalar(number.toLong()) : number.toDouble();
}

template <class Number>
at::Tensor wrapped(Number number) {
  at::Tensor tensor = allocate("a number", {}, dtypeOf<Number>());
  std::memcpy(tensor.mutable_data_ptr(), &number, sizeof(Number));
  tensor.unsafeGetTensorImpl()->set_wrapped_number(true);
  return tensor;
}

/// Returns the operand that goes with `self`. ATen would convert a number to float32 just so, but
/// that costs it more than the whole of a small operation.
at::Tensor operandFor(std::string_view operation, Aten self, const Value& value) {
  if (self.scalar_type() == at::kFloat && value.kind() == ValueKind::Float) {
    return wrapped(static_cast<float>(value.toDouble()));
  }
  if (self.scalar_type() == at::kFloat && value.kind() == ValueKind::Int) {
    return wrapped(static_cast<float>(value.toLong()));
  }
  return operand(operation, value);
}

template <class Operator>
Tensor binary(std::string_view operation, const Tensor& tensor, const Value& value,
              const Operator& apply) {
  const at::Tensor self = operand(operation, tensor);
  const at::Tensor other = operandFor(operation, self, value);
  return compute(operation, broadcastWork(self, other), [&] { return apply(self, other); });
}

/// As binary, for an operator that has its own kernels for a number.
template <class Operator>
Tensor binaryOrScalar(std::string_view operation, const Tensor& tensor, const Value& value,
                      const Operator& apply) {
  if (isNumber(value)) {
    return unary(operation, tensor, [&](Aten self) { return apply(self, scalarOf(value)); });
  }
  return binary(operation, tensor, value, apply);
}

/// Applies a reduction that takes a list of dimensions, which is empty for all of them.
template <class Operator>
Tensor reduce(std::string_view operation, const Tensor& tensor, std::optional<int> dim,
              const Operator& apply) {
  const std::int64_t only = dim.value_or(0);
  return unary(operation, tensor,
               [&](Aten self) { return apply(self, at::IntArrayRef(&only, dim ? 1 : 0)); });
}

at::Tensor fractional(std::string_view operation, Aten tensor) {
  if (!tensor.is_floating_point() && !tensor.is_complex()) {
    fail(ErrorKind::WrongType, operation, ": expected a floating-point tensor, got ",
         nameOf(tensor.scalar_type()), "; convert it first with to(float32)");
  }
  return tensor;
}

void checkSameDType(std::string_view operation, Aten first, Aten second) {
  if (first.scalar_type() != second.scalar_type()) {
    fail(ErrorKind::WrongType, operation, ": expected tensors of one dtype, got ",
         nameOf(first.scalar_type()), " and ", nameOf(second.scalar_type()),
         "; convert one with to(dtype)");
  }
}

std::int64_t capped(double work) { return static_cast<std::int64_t>(std::min(work, 0x1p62)); }

}  // namespace

at::Tensor operand(std::string_view operation, const Tensor& tensor) {
  constexpr std::int64_t mostDimensions = 64;
  at::Tensor result = defined(operation, tensor);
  if (result.dim() > mostDimensions) {
    fail(ErrorKind::InvalidArgument, operation, ": the tensor has ", result.dim(),
         " dimensions, expected at most ", mostDimensions);
  }
  return result;
}

at::Tensor operand(std::string_view operation, const Value& value) {
  switch (value.kind()) {
    case ValueKind::Tensor:
      return operand(operation, value.toTensor());
    case ValueKind::Bool:
      return wrapped(value.toBool());
    case ValueKind::Int:
      return wrapped(value.toLong());
    case ValueKind::Float:
      return wrapped(value.toDouble());
    default:
      fail(ErrorKind::WrongType, operation, ": expected a tensor or a number, got ",
           nameOf(value.kind()));
  }
}

std::int64_t broadcastWork(Aten first, Aten second) {
  double work = 1;
  for (std::int64_t back = 1; back <= std::max(first.dim(), second.dim()); ++back) {
    const auto size = [&](Aten tensor) { return back <= tensor.dim() ? tensor.size(-back) : 1; };
    work *= static_cast<double>(std::max(size(first), size(second)));
  }
  return capped(work);
}

Tensor Tensor::add(const Value& other) const {
  return binary("add", *this, other, [](Aten a, Aten b) { return at::add(a, b); });
}

Tensor Tensor::sub(const Value& other) const {
  return binary("sub", *this, other, [](Aten a, Aten b) { return at::sub(a, b); });
}

Tensor Tensor::rsub(const Value& other) const {
  return binary("rsub", *this, other, [](Aten a, Aten b) { return at::sub(b, a); });
}

Tensor Tensor::mul(const Value& other) const {
  return binary("mul", *this, other, [](Aten a, Aten b) { return at::mul(a, b); });
}

Tensor Tensor::div(const Value& other) const {
  return binary("div", *this, other, [](Aten a, Aten b) { return at::div(a, b); });
}

Tensor Tensor::rdiv(const Value& other) const {
  return binary("rdiv", *this, other, [](Aten a, Aten b) { return at::div(b, a); });
}

Tensor Tensor::pow(const Value& other) const {
  return binaryOrScalar("pow", *this, other, [](Aten a, const auto& b) { return at::pow(a, b); });
}

Tensor Tensor::rpow(const Value& other) const {
  return binaryOrScalar("rpow", *this, other, [](Aten a, const auto& b) { return at::pow(b, a); });
}

Tensor Tensor::neg() const {
  return unary("neg", *this, [](Aten a) { return a.neg(); });
}

Tensor Tensor::abs() const {
  return unary("abs", *this, [](Aten a) { return a.abs(); });
}

Tensor Tensor::sqrt() const {
  return unary("sqrt", *this, [](Aten a) { return a.sqrt(); });
}

Tensor Tensor::exp() const {
  return unary("exp", *this, [](Aten a) { return a.exp(); });
}

Tensor Tensor::log() const {
  return unary("log", *this, [](Aten a) { return a.log(); });
}

Tensor Tensor::sigmoid() const {
  return unary("sigmoid", *this, [](Aten a) { return a.sigmoid(); });
}

Tensor Tensor::round() const {
  return unary("round", *this, [](Aten a) { return a.round(); });
}

Tensor Tensor::eq(const Value& other) const {
  return binary("eq", *this, other, [](Aten a, Aten b) { return at::eq(a, b); });
}

Tensor Tensor::ne(const Value& other) const {
  return binary("ne", *this, other, [](Aten a, Aten b) { return at::ne(a, b); });
}

Tensor Tensor::lt(const Value& other) const {
  return binary("lt", *this, other, [](Aten a, Aten b) { return at::lt(a, b); });
}

Tensor Tensor::le(const Value& other) const {
  return binary("le", *this, other, [](Aten a, Aten b) { return at::le(a, b); });
}

Tensor Tensor::gt(const Value& other) const {
  return binary("gt", *this, other, [](Aten a, Aten b) { return at::gt(a, b); });
}

Tensor Tensor::ge(const Value& other) const {
  return binary("ge", *this, other, [](Aten a, Aten b) { return at::ge(a, b); });
}

Tensor Tensor::clamp(const Value& min, const Value& max) const {
  const auto isNone = [](const Value& end) { return end.kind() == ValueKind::None; };
  const auto isScalar = [&](const Value& end) { return isNone(end) || isNumber(end); };
  return unary("clamp", *this, [&](Aten self) {
    if (isScalar(min) && isScalar(max)) {
      const auto end = [&](const Value& value) {
        return isNone(value) ? std::nullopt : std::optional(scalarOf(value));
      };
      return at::clamp(self, end(min), end(max));
    }
    // ATen has no clamp between a number and a tensor.
    const auto limit = [&](Aten tensor, const Value& end, const auto& apply) {
      if (isNone(end)) {
        return tensor;
      }
      return isNumber(end) ? apply(tensor, scalarOf(end)) : apply(tensor, operand("clamp", end));
    };
    const at::Tensor raised =
        limit(self, min, [](Aten a, const auto& b) { return at::clamp_min(a, b); });
    return limit(raised, max, [](Aten a, const auto& b) { return at::clamp_max(a, b); });
  });
}

Tensor Tensor::where(const Tensor& condition, const Value& ifTrue, const Value& ifFalse) {
  const at::Tensor mask = operand("where", condition);
  if (mask.scalar_type() != at::kBool) {
    fail(ErrorKind::WrongType, "where: expected a condition of dtype bool, got ",
         nameOf(mask.scalar_type()));
  }
  const at::Tensor first = operand("where", ifTrue);
  const at::Tensor second = operand("where", ifFalse);
  return compute("where", std::max(broadcastWork(mask, first), broadcastWork(mask, second)), [&] {
    const at::ScalarType type = at::result_type(first, second);
    const auto choice = [&](const Value& value, Aten tensor) {
      return isNumber(value) ? at::scalar_tensor(scalarOf(value), mask.options().dtype(type))
                             : tensor.to(type);
    };
    return at::where(mask, choice(ifTrue, first), choice(ifFalse, second));
  });
}

Tensor Tensor::matmul(const Tensor& other) const {
  const at::Tensor left = operand("matmul", *this);
  const at::Tensor right = operand("matmul", other);
  checkSameDType("matmul", left, right);
  const auto columns = static_cast<double>(right.dim() < 2 ? 1 : right.size(-1));
  const auto rows = static_cast<double>(left.dim() < 2 ? 1 : left.size(-2));
  const double multiplyAdds = std::max(static_cast<double>(left.numel()) * columns,
                                       static_cast<double>(right.numel()) * rows);
  return compute("matmul", capped(multiplyAdds / 32), [&] { return at::matmul(left, right); });
}

Tensor Tensor::sum(std::optional<int> dim, bool keepdim) const {
  return reduce("sum", *this, dim,
                [&](Aten self, at::IntArrayRef dims) { return self.sum(dims, keepdim); });
}

Tensor Tensor::mean(std::optional<int> dim, bool keepdim) const {
  return reduce("mean", *this, dim, [&](Aten self, at::IntArrayRef dims) {
    return fractional("mean", self).mean(dims, keepdim);
  });
}

Tensor Tensor::max(std::optional<int> dim, bool keepdim) const {
  return reduce("max", *this, dim,
                [&](Aten self, at::IntArrayRef dims) { return self.amax(dims, keepdim); });
}

Tensor Tensor::min(std::optional<int> dim, bool keepdim) const {
  return reduce("min", *this, dim,
                [&](Aten self, at::IntArrayRef dims) { return self.amin(dims, keepdim); });
}

Tensor Tensor::argmax(std::optional<int> dim, bool keepdim) const {
  return unary("argmax", *this, [&](Aten self) { return self.argmax(dim, keepdim); });
}

Value Tensor::topk(std::int64_t k, int dim) const {
  const at::Tensor self = operand("topk", *this);
  auto [values, indices] = guarded("topk", ErrorKind::InvalidArgument, {.work = self.numel()}, [&] {
    if (const std::int64_t size = self.dim() == 0 ? 1 : self.size(dim); k < 0 || k > size) {
      fail(ErrorKind::InvalidArgument, "topk: k is ", k, ", expected 0 to ", size,
           " for dimension ", dim, " of shape ", describe(self.sizes()));
    }
    return self.topk(k, dim);
  });
  return Value::namedTuple({"values", "indices"},
                           {fromAten(std::move(values)), fromAten(std::move(indices))});
}

Tensor Tensor::softmax(int dim) const {
  return unary("softmax", *this,
               [&](Aten self) { return fractional("softmax", self).softmax(dim); });
}

Tensor Tensor::normalize(int dim) const {
  return unary("normalize", *this, [&](Aten self) {
    // In float16 the least length is 0, and a long vector's length overflows.
    const bool half = fractional("normalize", self).scalar_type() == at::kHalf;
    const at::Tensor wide = half ? self.to(at::kFloat) : self;
    const at::Tensor length = at::linalg_vector_norm(wide, 2, std::int64_t{dim}, true);
    const at::Tensor result = wide / length.clamp_min_(1e-12);
    return half ? result.to(at::kHalf) : result;
  });
}

bool Tensor::allclose(const Tensor& other, double rtol, double atol) const {
  const at::Tensor first = operand("allclose", *this);
  const at::Tensor second = operand("allclose", other);
  checkSameDType("allclose", first, second);
  return guarded("allclose", ErrorKind::InvalidArgument, {.work = broadcastWork(first, second)},
                 [&] { return at::allclose(first, second, rtol, atol); });
}

}  // namespace torchlink
