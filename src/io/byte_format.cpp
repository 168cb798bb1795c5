// The byte format of Tensor and Value, as docs/byte-format.md specifies it.

#include <algorithm>
#include <bit>

#include "core/aten.h"
#include "core/elements.h"
#include "core/errors.h"
#include "core/storage.h"
#include "torchlink/value.h"

namespace torchlink {
namespace {

enum class Tag : std::uint8_t {
  None = 0,
  Tensor = 1,
  String = 2,
  Float = 3,
  Int = 4,
  Bool = 5,
  Tuple = 64,
  List = 65,
  Dict = 66,
  NamedTuple = 67,
  UndefinedTensor = 68,
  WideTensor = 69,
};

bool isWide(const at::Tensor& tensor) {
  return std::ranges::any_of(tensor.sizes(), [](std::int64_t size) { return size > INT32_MAX; });
}

/// Writes the format; without a destination, it only measures.
class Encoder {
 public:
  explicit Encoder(std::byte* destination = nullptr) : destination_(destination) {}

  std::size_t size() const { return size_; }

  void write(const Tensor& handle, bool tagged = false) {
    if (!handle.isDefined()) {
      tag(Tag::UndefinedTensor);
      return;
    }
    const at::Tensor tensor = toAten(handle);
    const bool wide = isWide(tensor);
    if (wide || tagged) {
      tag(wide ? Tag::WideTensor : Tag::Tensor);
    }
    number(static_cast<std::uint64_t>(tensor.scalar_type()), 1);
    number(tensor.dim(), 1);
    for (const std::int64_t size : tensor.sizes()) {
      number(size, wide ? 8 : 4);
    }
    if (std::byte* place = advance(tensor.nbytes())) {
      writeElements(tensor, place, dtypeOf(tensor), littleEndian);
    }
  }

  void write(const Value& value) {
    switch (value.kind()) {
      case ValueKind::None:
        return tag(Tag::None);
      case ValueKind::Bool:
        tag(Tag::Bool);
        return number(value.toBool() ? 1 : 0, 1);
      case ValueKind::Int:
        tag(Tag::Int);
        return number(value.toLong(), 8);
      case ValueKind::Float:
        tag(Tag::Float);
        return number(std::bit_cast<std::uint64_t>(value.toDouble()), 8);
      case ValueKind::String:
        tag(Tag::String);
        return text(value.toText());
      case ValueKind::Tensor:
        return write(value.toTensor(), true);
      case ValueKind::Tuple:
        return container(Tag::Tuple, value);
      case ValueKind::NamedTuple:
        return container(Tag::NamedTuple, value);
      case ValueKind::List:
        return container(Tag::List, value);
      case ValueKind::Dict:
        return container(Tag::Dict, value);
    }
  }

 private:
  std::byte* advance(std::size_t bytes) {
    if (bytes > INT64_MAX - size_) {
      fail(ErrorKind::InvalidArgument, "toByteArray: the value is too large: it passes 2^63 bytes");
    }
    size_ += bytes;
    return destination_ != nullptr ? destination_ + (size_ - bytes) : nullptr;
  }

  void number(std::uint64_t bits, std::size_t width) {
    if (std::byte* place = advance(width)) {
      for (std::size_t i = width; i-- > 0; bits >>= 8U) {
        place[i] = static_cast<std::byte>(bits);
      }
    }
  }

  void tag(Tag tag) { number(static_cast<std::uint8_t>(tag), 1); }

  void text(const std::string& text) {
    if (text.size() > INT32_MAX) {
      fail(ErrorKind::InvalidArgument, "toByteArray: a string has ", text.size(),
           " bytes, expected at most ", INT32_MAX);
    }
    number(text.size(), 4);
    if (std::byte* place = advance(text.size())) {
      std::ranges::copy(std::as_bytes(std::span(text)), place);
    }
  }

  void container(Tag kind, const Value& value) {
    const std::vector<Value>& items = value.items();
    tag(kind);
    number(items.size(), 4);
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (kind == Tag::Dict) {
        write(value.keys()[i]);
      } else if (kind == Tag::NamedTuple) {
        text(value.keys()[i].toText());
      }
      write(items[i]);
    }
  }

  std::byte* destination_;
  std::size_t size_ = 0;
};

/// Reads the format. It allocates only for bytes that it has seen to be there.
class Decoder {
 public:
  explicit Decoder(ByteView bytes) : rest_(bytes), total_(bytes.size()) {}

  Tensor tensor() {
    const auto first = static_cast<Tag>(rest_.empty() ? std::byte{0} : rest_[0]);
    const bool tagged = first == Tag::UndefinedTensor || first == Tag::WideTensor;
    return tagged ? value().toTensor() : record(4);
  }

  Value value(int depth = 0) {
    const auto tag = static_cast<Tag>(number(1, "a value's tag"));
    switch (tag) {
      case Tag::None:
        return {};
      case Tag::Tensor:
        return record(4);
      case Tag::String:
        return text();
      case Tag::Float:
        return std::bit_cast<double>(number(8, "a float"));
      case Tag::Int:
        return static_cast<std::int64_t>(number(8, "an int"));
      case Tag::Bool:
        return number(1, "a bool") != 0;
      case Tag::Tuple:
      case Tag::List:
      case Tag::Dict:
      case Tag::NamedTuple:
        return container(tag, depth + 1);
      case Tag::UndefinedTensor:
        return Tensor();
      case Tag::WideTensor:
        return record(8);
    }
    refuse("unknown tag ", static_cast<int>(tag), " at byte ", position() - 1);
  }

  void finish() const {
    if (!rest_.empty()) {
      refuse("expected ", position(), " bytes, got ", total_, ": ", rest_.size(), " are left over");
    }
  }

 private:
  template <class... Parts>
  [[noreturn]] static void refuse(const Parts&... parts) {
    fail(ErrorKind::InvalidArgument, "fromByteArray: ", parts...);
  }

  std::size_t position() const { return total_ - rest_.size(); }

  void expect(std::size_t bytes, std::string_view what) const {
    if (bytes > rest_.size()) {
      refuse("the data is truncated: expected ", bytes, " bytes for ", what, " at byte ",
             position(), ", got ", rest_.size());
    }
  }

  ByteView take(std::size_t bytes, std::string_view what) {
    expect(bytes, what);
    return std::exchange(rest_, rest_.subspan(bytes)).first(bytes);
  }

  std::uint64_t number(std::size_t width, std::string_view what) {
    std::uint64_t bits = 0;
    for (const std::byte byte : take(width, what)) {
      bits = (bits << 8U) | static_cast<std::uint8_t>(byte);
    }
    return bits;
  }

  std::int64_t length(std::size_t width, std::string_view what) {
    const std::uint64_t bits = number(width, what);
    const std::int64_t length =
        width == 4 ? static_cast<std::int32_t>(bits) : static_cast<std::int64_t>(bits);
    if (length < 0) {
      refuse(what, " at byte ", position() - width, " is negative: ", length);
    }
    return length;
  }

  std::string text() {
    const ByteView bytes = take(length(4, "a string's length"), "a string");
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }

  Tensor record(std::size_t width) {
    const std::uint64_t code = number(1, "a tensor's dtype");
    const auto type = static_cast<at::ScalarType>(code);
    const std::optional<DType> dtype = findDType(type);
    if (!dtype) {
      refuse("dtype number ", code, " (", nameOf(type), ") is not supported");
    }
    at::DimVector sizes(number(1, "a tensor's rank"));
    if (sizes.size() > maxRank) {
      refuse("a tensor has rank ", sizes.size(), ", expected at most ", maxRank);
    }
    for (std::int64_t& size : sizes) {
      size = length(width, "a tensor's size");
    }
    const ByteView elements =
        take(denseBytes("fromByteArray", sizes, *dtype), "a tensor's elements");
    at::Tensor tensor = allocate("fromByteArray", sizes, *dtype);
    copyElements(elements, bytesOf(tensor).data(), *dtype, littleEndian);
    return fromAten(std::move(tensor));
  }

  Value container(Tag tag, int depth) {
    if (depth > maxNesting) {
      refuse("containers are nested more than ", maxNesting, " deep");
    }
    const std::int64_t count = length(4, "a container's count");
    expect(count, "the least that a container's items take");
    // No reserve: each of many nested containers could claim all the remaining bytes.
    std::vector<std::string> names;
    std::vector<Value> keys;
    std::vector<Value> items;
    while (std::ssize(items) < count) {
      if (tag == Tag::NamedTuple) {
        names.push_back(text());
      } else if (tag == Tag::Dict) {
        keys.push_back(key(depth));
      }
      items.push_back(value(depth));
    }
    if (tag == Tag::NamedTuple) {
      return Value::namedTuple(names, std::move(items));
    }
    if (tag == Tag::Dict) {
      return Value::dict(std::move(keys), std::move(items));
    }
    return tag == Tag::List ? Value::list(std::move(items)) : Value::tuple(std::move(items));
  }

  Value key(int depth) {
    Value key = value(depth);
    if (key.kind() != ValueKind::String && key.kind() != ValueKind::Int) {
      refuse("expected a str or an int as a dict's key, got ", nameOf(key.kind()));
    }
    return key;
  }

  ByteView rest_;
  std::size_t total_;
};

template <class Handle>
std::size_t measure(const Handle& handle) {
  Encoder encoder;
  encoder.write(handle);
  return encoder.size();
}

template <class Handle>
void encodeInto(const Handle& handle, std::span<std::byte> destination) {
  if (const std::size_t size = measure(handle); size != destination.size()) {
    fail(ErrorKind::InvalidArgument, "serialize: expected room for exactly ", size, " bytes, got ",
         destination.size());
  }
  Encoder(destination.data()).write(handle);
}

template <class Handle>
Bytes encode(const Handle& handle) {
  try {
    Bytes bytes(measure(handle));
    Encoder(bytes.data()).write(handle);
    return bytes;
  } catch (const std::exception&) {
    rethrowAsError("toByteArray", ErrorKind::InvalidArgument);
  }
}

}  // namespace

Bytes Tensor::toByteArray() const { return encode(*this); }

std::size_t Tensor::serializedSize() const { return measure(*this); }

void Tensor::serialize(std::span<std::byte> destination) const { encodeInto(*this, destination); }

Tensor Tensor::fromByteArray(ByteView bytes) {
  Decoder decoder(bytes);
  Tensor tensor = decoder.tensor();
  decoder.finish();
  return tensor;
}

Bytes Value::toByteArray() const { return encode(*this); }

std::size_t Value::serializedSize() const { return measure(*this); }

void Value::serialize(std::span<std::byte> destination) const { encodeInto(*this, destination); }

Value Value::fromByteArray(ByteView bytes) {
  Decoder decoder(bytes);
  Value value = decoder.value();
  decoder.finish();
  return value;
}

}  // namespace torchlink
