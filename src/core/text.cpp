// Tensors, values and strings as text.

#include "core/text.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "core/aten.h"
#include "core/numbers.h"
#include "core/storage.h"
#include "core/threads.h"
#include "torchlink/value.h"

namespace torchlink {
namespace {

/// Returns the length of the character that starts a text; 0 if it is not standard UTF-8.
std::size_t characterLength(std::string_view text) noexcept {
  const auto lead = static_cast<std::uint8_t>(text[0]);
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length == 0) {
    return 1;
  }
  if (length == 1 || length > 4 || length > text.size()) {
    return 0;
  }
  std::uint32_t code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) {
      return 0;
    }
    code = (code << 6U) | (next & 0x3fU);
  }
  constexpr std::array<std::uint32_t, 3> least{0x80, 0x800, 0x10000};
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code >= least[length - 2] && code <= 0x10ffff && !surrogate ? length : 0;
}

/// Writes a tensor's elements as nested lists.
class Printer {
 public:
  Printer(const at::Tensor& tensor, bool oneLine) : tensor_(tensor), oneLine_(oneLine) {}

  std::string print() {
    if (tensor_.numel() == 0) {
      return "[]";
    }
    // The first pass finds the width of the columns.
    write(0, 0);
    text_.clear();
    printed_ = 0;
    write(0, 0);
    return text_;
  }

 private:
  static constexpr std::int64_t mostPrinted = 1000;
  static constexpr std::int64_t mostInFull = 200;
  static constexpr std::int64_t edge = 3;
  static constexpr std::int64_t indent = std::string_view("tensor(").size();

  std::string element(std::int64_t offset) const {
    if (tensor_.is_cpu()) {
      return describeElement(bytesOf(tensor_).data() + (offset * tensor_.itemsize()),
                             dtypeOf(tensor_));
    }
    const at::Tensor copy = guarded("toString", ErrorKind::InvalidArgument, {}, [&] {
      return tensor_.as_strided({}, {}, tensor_.storage_offset() + offset).cpu();
    });
    return describeElement(copy.const_data_ptr(), dtypeOf(copy));
  }

  void write(std::int64_t dim, std::int64_t offset) {
    if (dim == tensor_.dim()) {
      const std::string number = element(offset);
      width_ = std::max(width_, number.size());
      text_.append(oneLine_ || dim < 2 ? 0 : width_ - number.size(), ' ').append(number);
      ++printed_;
      return;
    }
    const std::int64_t size = tensor_.size(dim);
    const bool abridged = tensor_.numel() > mostInFull && size > 2 * edge;
    const bool inRow = oneLine_ || dim + 1 == tensor_.dim();
    const std::string separator = inRow ? ", " : ",\n" + std::string(indent + dim + 1, ' ');
    text_ += '[';
    for (std::int64_t i = 0; i < size; ++i) {
      text_ += i == 0 ? "" : separator;
      if (printed_ == mostPrinted) {
        text_ += "...";
        break;
      }
      if (abridged && i == edge) {
        text_ += "..." + separator;
        i = size - edge;
      }
      write(dim + 1, offset + (i * tensor_.stride(dim)));
    }
    text_ += ']';
  }

  const at::Tensor& tensor_;
  bool oneLine_;
  std::string text_;
  std::size_t width_ = 0;
  std::int64_t printed_ = 0;
};

std::string tensorText(const Tensor& handle, bool oneLine) {
  if (!handle.isDefined()) {
    return "tensor(undefined)";
  }
  const at::Tensor tensor = toAten(handle);
  return "tensor(" + Printer(tensor, oneLine).print() + ", shape=" + describe(tensor.sizes()) +
         ", dtype=" + nameOf(tensor.scalar_type()) +
         (tensor.is_cpu() ? "" : ", device=" + handle.device()) + ")";
}

void append(std::string& text, const Value& value);

void appendItems(std::string& text, const Value& container, char open, char close) {
  constexpr std::size_t longest = 100000;
  const ValueKind kind = container.kind();
  const std::vector<Value>& items = container.items();
  text += open;
  for (std::size_t i = 0; i < items.size(); ++i) {
    text += i == 0 ? "" : ", ";
    if (text.size() > longest) {
      text += "...";
      break;
    }
    if (kind == ValueKind::Dict) {
      text += container.keys()[i].toString() + ": ";
    } else if (kind == ValueKind::NamedTuple) {
      text += container.keys()[i].toText() + "=";
    }
    append(text, items[i]);
  }
  text += kind == ValueKind::Tuple && items.size() == 1 ? "," : "";
  text += close;
}

void append(std::string& text, const Value& value) {
  switch (value.kind()) {
    case ValueKind::None:
      text += "None";
      break;
    case ValueKind::Bool:
      text += value.toBool() ? "True" : "False";
      break;
    case ValueKind::Int:
      text += std::to_string(value.toLong());
      break;
    case ValueKind::Float:
      text += describeNumber(value.toDouble());
      break;
    case ValueKind::String:
      text += quote(value.toText());
      break;
    case ValueKind::Tensor:
      text += tensorText(value.toTensor(), true);
      break;
    case ValueKind::Tuple:
    case ValueKind::NamedTuple:
      appendItems(text, value, '(', ')');
      break;
    case ValueKind::List:
      appendItems(text, value, '[', ']');
      break;
    case ValueKind::Dict:
      appendItems(text, value, '{', '}');
      break;
  }
}

}  // namespace

std::size_t validUtf8(std::string_view text) noexcept {
  std::size_t valid = 0;
  while (valid < text.size()) {
    const std::size_t length = characterLength(text.substr(valid));
    if (length == 0) {
      break;
    }
    valid += length;
  }
  return valid;
}

std::string quote(std::string_view text) {
  constexpr std::string_view special = "\\'\n\r\t";
  constexpr std::string_view escapes = "\\'nrt";
  constexpr std::string_view hex = "0123456789abcdef";
  std::string result = "'";
  while (!text.empty()) {
    const auto lead = static_cast<std::uint8_t>(text[0]);
    const std::size_t length = characterLength(text);
    if (const std::size_t at = special.find(text[0]); at != std::string_view::npos) {
      result += {'\\', escapes[at]};
    } else if (length == 0 || lead < ' ' || lead == 0x7f) {
      result += {'\\', 'x', hex[lead / 16], hex[lead % 16]};
    } else {
      result += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result + "'";
}

std::string textOf(const Path& path) {
  const std::u8string text = path.u8string();
  return {text.begin(), text.end()};
}

std::string readable(std::string_view text) {
  return validUtf8(text) == text.size() ? std::string(text) : quote(text);
}

std::string printable(std::string_view name) {
  const auto isControl = [](char c) { return static_cast<std::uint8_t>(c) < ' '; };
  return std::ranges::any_of(name, isControl) ? quote(name) : readable(name);
}

std::string Tensor::toString() const { return tensorText(*this, false); }

std::string Value::toString() const {
  std::string text;
  append(text, *this);
  return text;
}

}  // namespace torchlink
