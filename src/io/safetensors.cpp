// safetensors files: the length of a JSON header, the header, and the tensors' bytes with no gaps.

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/aten.h"
#include "core/errors.h"
#include "core/text.h"
#include "io/tensor_file.h"
#include "torchlink/files.h"

namespace torchlink {
namespace {

using Json = nlohmann::json;

constexpr std::string_view metadataKey = "__metadata__";
constexpr std::uint64_t longestHeader = 100'000'000;  // The safetensors package's own limit.

template <class... Parts>
[[noreturn]] void refuse(ErrorKind kind, const Path& path, const Parts&... parts) {
  fail(kind, "cannot read '", textOf(path), "' as a safetensors file: ", parts...);
}

struct Entry {
  std::string name;
  std::optional<std::string> dtype;
  std::optional<Shape> shape;
  std::optional<Shape> offsets;
};

struct Header {
  std::uint64_t end = 0;  // Where the tensors' bytes start.
  std::vector<Entry> entries;
  std::vector<Value> metadataKeys;
  std::vector<Value> metadataItems;
};

/// Reads a header as a stream of events. A JSON tree would lose the order of the keys and hide
/// repeated ones, or else look them up in quadratic time.
class HeaderParser final : public Json::json_sax_t {
 public:
  HeaderParser(const Path& path, Header& header) : path_(path), header_(header) {}

  bool start_object(std::size_t /*size*/) override {
    if (depth_ == 1 && !inMetadata()) {
      header_.entries.emplace_back().name = name_;
    } else if (depth_ > 1) {
      other("an object");
    }
    return enter();
  }

  bool start_array(std::size_t /*size*/) override {
    std::optional<Shape>* list = depth_ == 2 ? numbers() : nullptr;
    if (list != nullptr && !list->has_value()) {
      list->emplace();
    } else {
      other("an array");
    }
    return enter();
  }

  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(std::string& text) override {
    if (depth_ == 1) {
      name_ = std::move(text);
      field_.clear();
    } else if (depth_ == 2) {
      field_ = std::move(text);
    }
    return true;
  }

  bool string(std::string& text) override {
    if (depth_ == 2 && inMetadata()) {
      header_.metadataKeys.emplace_back(field_);
      header_.metadataItems.emplace_back(std::move(text));
    } else if (depth_ == 2 && field_ == "dtype" && !header_.entries.back().dtype) {
      header_.entries.back().dtype = std::move(text);
    } else {
      other("a string");
    }
    return true;
  }

  bool number_unsigned(std::uint64_t number) override {
    std::optional<Shape>* list = depth_ == 3 ? numbers() : nullptr;
    if (list == nullptr || !list->has_value() || number > INT64_MAX) {
      return other("the number " + std::to_string(number));
    }
    if ((*list)->size() == maxRank) {
      return other("a list of more than " + std::to_string(maxRank) + " numbers");
    }
    (*list)->push_back(static_cast<std::int64_t>(number));
    return true;
  }

  bool null() override { return (depth_ == 1 && inMetadata()) || other("null"); }
  bool boolean(bool /*flag*/) override { return other("a bool"); }
  bool number_integer(std::int64_t /*number*/) override { return other("a negative number"); }
  bool number_float(double /*number*/, const std::string& /*text*/) override {
    return other("a float");
  }
  bool binary(Json::binary_t& /*bytes*/) override { return other("binary data"); }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    refuse(ErrorKind::Io, path_, "its header is not valid JSON at byte ", position);
  }

 private:
  bool inMetadata() const { return name_ == metadataKey; }

  /// Returns the list that the current field fills; null if it is another field.
  std::optional<Shape>* numbers() {
    if (inMetadata() || (field_ != "shape" && field_ != "data_offsets")) {
      return nullptr;
    }
    return field_ == "shape" ? &header_.entries.back().shape : &header_.entries.back().offsets;
  }

  /// Skips what belongs to an unknown field of a tensor, as the safetensors package does.
  bool other(const std::string& found) {
    if (depth_ == 0) {
      refuse(ErrorKind::Io, path_, "its header is ", found, ", expected an object");
    }
    if (depth_ == 1 || inMetadata() || field_ == "dtype" || numbers() != nullptr) {
      refuse(ErrorKind::Io, path_, "its header unexpectedly has ", found, " in ",
             field_.empty() ? "" : quote(field_) + " of ", quote(name_));
    }
    return true;
  }

  bool enter() {
    if (++depth_ > maxNesting) {
      refuse(ErrorKind::Io, path_, "its header is nested more than ", maxNesting, " deep");
    }
    return true;
  }

  bool leave() {
    --depth_;
    return true;
  }

  const Path& path_;
  Header& header_;
  int depth_ = 0;
  std::string name_;   // The key at depth 1.
  std::string field_;  // The key at depth 2.
};

Header readHeader(const Path& path, InputFile& file) {
  std::uint64_t length = 0;
  file.read(0, std::as_writable_bytes(std::span(&length, 1)));
  if (length > longestHeader) {
    refuse(ErrorKind::Io, path, "it starts with a header length of ", length, ", expected at most ",
           longestHeader);
  }
  Header header;
  header.end = sizeof(length) + length;
  HeaderParser parser(path, header);
  Json::sax_parse(file.readText(sizeof(length), length), &parser);
  return header;
}

/// Runs a check of ours on what a header says, and blames the file if it fails.
template <class Check>
auto inHeader(const Path& path, const Check& check) {
  try {
    return check();
  } catch (const Error& error) {
    refuse(ErrorKind::Io, path, error.what());
  }
}

/// An entry that is complete, and whose bytes are as many as its shape needs.
struct Stored {
  DType dtype;
  at::IntArrayRef shape;
  std::pair<std::uint64_t, std::uint64_t> range;
};

Stored check(const Path& path, const Entry& entry) {
  const std::string name = "tensor " + quote(entry.name);
  if (!entry.dtype || !entry.shape || !entry.offsets || entry.offsets->size() != 2) {
    refuse(ErrorKind::Io, path, name, " needs a dtype, a shape and two data_offsets");
  }
  const auto type = std::ranges::find(dtypes(), *entry.dtype, &DTypeInfo::safetensors);
  if (type == dtypes().end() || entry.dtype->empty()) {
    refuse(ErrorKind::WrongType, path, name, " has dtype ", quote(*entry.dtype),
           ", which is not supported");
  }
  const Shape& shape = *entry.shape;
  const Shape& offsets = *entry.offsets;
  const std::size_t bytes = inHeader(path, [&] { return denseBytes(name, shape, type->dtype); });
  if (offsets[1] - offsets[0] != static_cast<std::int64_t>(bytes)) {
    refuse(ErrorKind::Io, path, name, " of shape ", describe(shape), " and dtype ", type->name,
           " needs ", bytes, " bytes, got data_offsets ", describe(offsets));
  }
  return {type->dtype, shape, {offsets[0], offsets[1]}};
}

/// Demands that the tensors cover the data exactly, so that they take no more memory than it has.
void checkCover(const Path& path, std::vector<Stored> tensors, std::uint64_t dataSize) {
  std::ranges::sort(tensors, {}, &Stored::range);
  std::uint64_t end = 0;
  for (const Stored& tensor : tensors) {
    if (tensor.range.first != end) {
      refuse(ErrorKind::Io, path, "its data_offsets ",
             tensor.range.first < end ? "overlap" : "leave a gap", ": expected ", end, ", got ",
             tensor.range.first);
    }
    end = tensor.range.second;
  }
  if (end != dataSize) {
    refuse(ErrorKind::Io, path, end > dataSize ? "it is truncated" : "it has bytes left over",
           ": expected ", end, " bytes of tensors, got ", dataSize);
  }
}

/// Checks that a value maps strings to items of one kind.
void expectMapping(std::string_view what, const Value& value, ValueKind kind) {
  const auto wrong = [&](const auto&... found) {
    fail(ErrorKind::WrongType, "saveSafetensors: expected ", what, " as a dict from str to ",
         nameOf(kind), ", got ", found...);
  };
  if (value.kind() != ValueKind::Dict && value.kind() != ValueKind::NamedTuple) {
    wrong(nameOf(value.kind()));
  }
  for (std::size_t i = 0; i < value.items().size(); ++i) {
    const Value& key = value.keys()[i];
    if (key.kind() != ValueKind::String || value.items()[i].kind() != kind) {
      wrong(nameOf(value.items()[i].kind()), " under the key ", key.toString());
    }
  }
}

/// Adds a member to the text of an object that is not closed yet.
void addMember(std::string& object, std::string_view key, const std::string& json) {
  object.append(object.size() == 1 ? "" : ",").append(Json(key).dump()).append(":").append(json);
}

std::string metadataText(const Value& metadata) {
  expectMapping("the metadata", metadata, ValueKind::String);
  std::string text = "{";
  for (std::size_t i = 0; i < metadata.items().size(); ++i) {
    addMember(text, metadata.keys()[i].toText(), Json(metadata.items()[i].toText()).dump());
  }
  return text + "}";
}

}  // namespace

Value TensorFiles::loadSafetensors(const Path& path) {
  InputFile file(path);
  const Header header = readHeader(path, file);
  std::vector<Value> names;
  std::vector<Stored> stored;
  for (const Entry& entry : header.entries) {
    names.emplace_back(entry.name);
    stored.push_back(check(path, entry));
  }
  inHeader(path, [&] { return Value::dict(names, names); });
  checkCover(path, stored, file.size() - header.end);
  std::vector<Value> tensors;
  tensors.reserve(stored.size());
  for (const auto& [dtype, shape, range] : stored) {
    tensors.emplace_back(fromAten(readTensor(file, header.end + range.first, shape, dtype, false)));
  }
  return Value::dict(std::move(names), std::move(tensors));
}

Value TensorFiles::loadSafetensorsMetadata(const Path& path) {
  InputFile file(path);
  const Header header = readHeader(path, file);
  return inHeader(path, [&] { return Value::dict(header.metadataKeys, header.metadataItems); });
}

void TensorFiles::saveSafetensors(const Path& path, const Value& tensors, const Value& metadata) {
  expectMapping("the tensors", tensors, ValueKind::Tensor);
  std::vector<at::Tensor> parts;
  for (std::size_t i = 0; i < tensors.items().size(); ++i) {
    const std::string& name = tensors.keys()[i].toText();
    const std::string operation = "saveSafetensors: " + quote(name);
    if (name == metadataKey) {
      fail(ErrorKind::InvalidArgument, operation, " is reserved, and cannot name a tensor");
    }
    parts.push_back(defined(operation, tensors.items()[i].toTensor()));
    if (const DTypeInfo& type = info(dtypeOf(parts.back())); type.safetensors.empty()) {
      fail(ErrorKind::WrongType, operation, " has dtype ", type.name, ", which safetensors lacks");
    }
  }

  // The header keeps the dict's order. The bytes go widest first, which aligns every tensor for
  // readers that map the file.
  std::vector<std::size_t> order(parts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](auto i) { return parts[i].itemsize(); });
  std::vector<std::uint64_t> starts(parts.size());
  std::uint64_t end = 0;
  for (const std::size_t i : order) {
    starts[i] = std::exchange(end, end + parts[i].nbytes());
  }

  std::string header = "{";
  if (metadata.kind() != ValueKind::None) {
    addMember(header, metadataKey, metadataText(metadata));
  }
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Json entry{{"dtype", info(dtypeOf(parts[i])).safetensors},
                     {"shape", parts[i].sizes().vec()},
                     {"data_offsets", {starts[i], starts[i] + parts[i].nbytes()}}};
    addMember(header, tensors.keys()[i].toText(), entry.dump());
  }
  header += '}';
  header.append((8 - (header.size() % 8)) % 8, ' ');
  const std::uint64_t length = header.size();
  if (length > longestHeader) {
    fail(ErrorKind::InvalidArgument, "saveSafetensors: the header takes ", length,
         " bytes, expected at most ", longestHeader);
  }

  OutputFile file(path);
  file.write(std::as_bytes(std::span(&length, 1)));
  file.write(std::as_bytes(std::span(header)));
  for (const std::size_t i : order) {
    writeTensor(file, parts[i]);
  }
  file.commit();
}

}  // namespace torchlink
