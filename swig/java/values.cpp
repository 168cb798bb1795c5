#include "java/values.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <utility>

#include "java/arrays.h"
#include "java/handles.h"

namespace torchlink::jni {
namespace {

// Each item is a ValueKind, or the tag for the handle of a Value, then a word, then what the word
// counts. The writer is ours, and bounds the depth.
constexpr char handleTag = 127;

class ValueReader {
 public:
  ValueReader(JNIEnv* env, jbyteArray written) : bytes_(toText(env, written)) {}

  Value value() {
    const char tag = bytes_[position_++];
    const std::int64_t word = this->word();
    if (tag == handleTag) {
      return copyOf<Value>(word, "a Value among the arguments");
    }
    switch (static_cast<ValueKind>(tag)) {
      case ValueKind::Bool:
        return word != 0;
      case ValueKind::Int:
        return word;
      case ValueKind::Float:
        return std::bit_cast<double>(word);
      case ValueKind::String:
        return text(word);
      case ValueKind::Tensor:
        return copyOf<Tensor>(word, "a Tensor among the arguments");
      case ValueKind::Tuple:
        return Value::tuple(values(word));
      case ValueKind::List:
        return Value::list(values(word));
      case ValueKind::NamedTuple:
        return namedTuple(word);
      case ValueKind::Dict:
        return dict(word);
      case ValueKind::None:
        break;
    }
    return {};
  }

  std::int64_t word() {
    std::int64_t word = 0;
    std::memcpy(&word, &bytes_[position_], sizeof word);
    position_ += sizeof word;
    return word;
  }

  std::vector<Value> values(std::int64_t count) {
    std::vector<Value> items(static_cast<std::size_t>(count));
    for (Value& item : items) {
      item = value();
    }
    return items;
  }

 private:
  std::string text(std::int64_t length) {
    const auto size = static_cast<std::size_t>(length);
    return bytes_.substr(std::exchange(position_, position_ + size), size);
  }

  Value namedTuple(std::int64_t count) {
    std::vector<std::string> names;
    for (const Value& name : values(count)) {
      names.push_back(name.toText());
    }
    return Value::namedTuple(names, values(count));
  }

  Value dict(std::int64_t count) {
    std::vector<Value> keys = values(count);
    return Value::dict(std::move(keys), values(count));
  }

  std::string bytes_;
  std::size_t position_ = 0;
};

}  // namespace

Value toValue(JNIEnv* env, jbyteArray written) { return ValueReader(env, written).value(); }

std::vector<Value> toValues(JNIEnv* env, jbyteArray written) {
  ValueReader reader(env, written);
  return reader.values(reader.word());
}

std::vector<Tensor> toTensors(JNIEnv* env, jlongArray handles) {
  const std::vector<std::int64_t> numbers = toLongs(env, handles);
  std::vector<Tensor> tensors;
  tensors.reserve(numbers.size());
  for (const std::int64_t handle : numbers) {
    tensors.push_back(copyOf<Tensor>(handle, "a Tensor among the arguments"));
  }
  return tensors;
}

}  // namespace torchlink::jni
