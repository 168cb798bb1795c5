// NumPy's .npy files: a magic string, a version, a Python dict that describes the array, its bytes.

#include <algorithm>
#include <charconv>
#include <numeric>

#include "core/aten.h"
#include "core/errors.h"
#include "core/operands.h"
#include "core/text.h"
#include "io/tensor_file.h"
#include "torchlink/files.h"

namespace torchlink {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longestNpyHeader = std::size_t{1} << 20U;

template <class... Parts>
[[noreturn]] void refuseNpy(ErrorKind kind, const Path& path, const Parts&... parts) {
  fail(kind, "cannot read '", textOf(path), "' as a .npy file: ", parts...);
}

std::string codeOf(const DTypeInfo& type) { return type.numpyKind + std::to_string(type.size); }

struct NpyHeader {
  DType dtype = DType::Float32;
  bool swapped = false;
  bool fortranOrder = false;
  Shape shape;
};

/// Reads the little of Python's syntax that a header uses.
class NpyHeaderParser {
 public:
  NpyHeaderParser(const Path& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    std::vector<std::string_view> missing{"descr", "fortran_order", "shape"};
    require("{");
    items("}", [&] {
      const std::string_view key = string();
      if (std::erase(missing, key) == 0) {
        refuseNpy(ErrorKind::Io, path_, "its header has the unexpected key ",
                  quote(key.substr(0, 40)));
      }
      require(":");
      if (key == "descr") {
        dtype();
      } else if (key == "shape") {
        require("(");
        items(")", [&] { header_.shape.push_back(size()); });
      } else if (accept("True")) {
        header_.fortranOrder = true;
      } else if (!accept("False")) {
        expected("True or False");
      }
    });
    if (!missing.empty()) {
      refuseNpy(ErrorKind::Io, path_, "its header lacks the key ", quote(missing[0]));
    }
    skipSpace();
    if (!rest_.empty()) {
      expected("nothing more");
    }
    return header_;
  }

 private:
  [[noreturn]] void expected(std::string_view what) const {
    refuseNpy(ErrorKind::Io, path_, "expected ", what, " in its header, got ",
              quote(rest_.substr(0, 20)));
  }

  void skipSpace() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skipSpace();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void require(std::string_view token) {
    if (!accept(token)) {
      expected(quote(token));
    }
  }

  template <class Item>
  void items(std::string_view close, const Item& item) {
    while (!accept(close)) {
      item();
      if (!accept(",")) {
        require(close);
        return;
      }
    }
  }

  std::string_view string() {
    const char mark = accept("'") ? '\'' : '"';
    const bool opened = mark == '\'' || accept("\"");
    const std::size_t end = rest_.find(mark);
    if (!opened || end == std::string_view::npos) {
      expected("a string");
    }
    return std::exchange(rest_, rest_.substr(end + 1)).substr(0, end);
  }

  std::int64_t size() {
    std::int64_t size = -1;
    const auto result = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    if (size < 0) {
      expected("a size");
    }
    rest_.remove_prefix(result.ptr - rest_.data());
    accept("L");  // Python 2 wrote long integers so.
    return size;
  }

  void dtype() {
    if (accept("[") || accept("(")) {
      refuseNpy(ErrorKind::WrongType, path_, "a structured dtype is not supported");
    }
    const std::string_view descr = string();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) {
      refuseNpy(ErrorKind::WrongType, path_,
                "dtype object (pickled Python objects) is not supported");
    }
    const auto row = std::ranges::find_if(dtypes(), [&](const DTypeInfo& type) {
      return type.numpyKind != 0 && codeOf(type) == code;
    });
    if (row == dtypes().end()) {
      const bool wideUnsigned = code == "u2" || code == "u4" || code == "u8";
      const std::string name =
          wideUnsigned ? "uint" + std::to_string(8 * (code[1] - '0')) + " " : "";
      refuseNpy(ErrorKind::WrongType, path_, "dtype ", name, quote(descr.substr(0, 40)),
                " is not supported; convert the array with astype");
    }
    header_.dtype = row->dtype;
    header_.swapped = descr.starts_with(littleEndian ? '>' : '<');
  }

  const Path& path_;
  std::string_view rest_;
  NpyHeader header_;
};

/// Returns the header's text, and where the elements start.
std::pair<std::string, std::uint64_t> readNpyHeader(const Path& path, InputFile& file) {
  const std::string start = file.readText(0, std::min<std::uint64_t>(file.size(), magic.size()));
  if (start.starts_with("PK")) {
    refuseNpy(ErrorKind::Io, path, "it is a zip archive, such as an .npz file; unpack it first");
  }
  if (!magic.starts_with(start)) {
    refuseNpy(ErrorKind::Io, path, "it starts with ", quote(start), ", expected ", quote(magic));
  }
  const std::string version = file.readText(magic.size(), 2);
  const int major = static_cast<std::uint8_t>(version[0]);
  const int minor = static_cast<std::uint8_t>(version[1]);
  if (major < 1 || major > 3 || minor != 0) {
    refuseNpy(ErrorKind::Io, path, "it has version ", major, ".", minor,
              ", expected 1.0, 2.0 or 3.0");
  }
  std::uint32_t length = 0;
  const auto field = std::as_writable_bytes(std::span(&length, 1)).first(major == 1 ? 2 : 4);
  file.read(magic.size() + 2, field);
  if (length > longestNpyHeader) {
    refuseNpy(ErrorKind::Io, path, "its header has ", length, " bytes, expected at most ",
              longestNpyHeader);
  }
  const std::uint64_t offset = magic.size() + 2 + field.size();
  return {file.readText(offset, length), offset + length};
}

/// Returns all that comes before the elements, as numpy.save writes it.
std::string headerFor(const at::Tensor& tensor) {
  const DTypeInfo& type = info(dtypeOf(tensor));
  if (type.numpyKind == 0) {
    fail(ErrorKind::WrongType, "saveNpy: NumPy has no dtype ", type.name,
         "; convert the tensor with to(float32), or save it as safetensors");
  }
  const std::string sizes = describe(tensor.sizes());
  std::string text = std::string("{'descr': '") + (type.size == 1 ? '|' : '<') + codeOf(type) +
                     "', 'fortran_order': False, 'shape': (" + sizes.substr(1, sizes.size() - 2) +
                     (tensor.dim() == 1 ? ",), }" : "), }");
  constexpr std::size_t alignment = 64;
  const std::size_t unpadded = magic.size() + 4 + text.size() + 1;
  text.append(alignment - (unpadded % alignment), ' ').push_back('\n');
  // The highest rank still fits the 16-bit length of version 1.0.
  const std::string fields{1, 0, static_cast<char>(text.size() % 256),
                           static_cast<char>(text.size() / 256)};
  return std::string(magic) + fields + text;
}

}  // namespace

Tensor TensorFiles::loadNpy(const Path& path) {
  InputFile file(path);
  const auto [text, offset] = readNpyHeader(path, file);
  const NpyHeader header = NpyHeaderParser(path, text).parse();
  std::size_t bytes = 0;
  try {
    bytes = denseBytes("its header", header.shape, header.dtype);
  } catch (const Error& error) {
    refuseNpy(ErrorKind::Io, path, error.what());
  }
  if (bytes > file.size() - offset) {
    refuseNpy(ErrorKind::Io, path, "it is truncated: shape ", describe(header.shape), " of ",
              info(header.dtype).name, " needs ", bytes, " bytes, got ", file.size() - offset);
  }
  if (!header.fortranOrder) {
    return fromAten(readTensor(file, offset, header.shape, header.dtype, header.swapped));
  }
  const Shape stored(header.shape.rbegin(), header.shape.rend());
  Shape order(stored.size());
  std::iota(order.rbegin(), order.rend(), 0);
  const at::Tensor tensor = readTensor(file, offset, stored, header.dtype, header.swapped);
  return compute("loadNpy", tensor.numel(), [&] { return tensor.permute(order).contiguous(); });
}

void TensorFiles::saveNpy(const Path& path, const Tensor& tensor) {
  const at::Tensor elements = defined("saveNpy", tensor);
  const std::string header = headerFor(elements);
  OutputFile file(path);
  file.write(std::as_bytes(std::span(header)));
  writeTensor(file, elements);
  file.commit();
}

}  // namespace torchlink
