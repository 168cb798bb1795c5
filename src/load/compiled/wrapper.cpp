#include "load/compiled/wrapper.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <numeric>
#include <regex>
#include <set>
#include <sstream>

#include "core/aten.h"
#include "core/errors.h"

namespace torchlink {
namespace {

[[noreturn]] void unreadable(std::string_view what) {
  fail(ErrorKind::Model, "the package does not record ", what,
       ", so calls cannot be checked; compile it again with PyTorch 2.15 and default settings");
}

struct Dimension {
  std::string size;  // A number or an expression; empty if dynamic and not yet named.
  double stride = 0;
  pt2::Range range;
};

struct InputFacts {
  at::ScalarType dtype = at::ScalarType::Undefined;
  std::vector<Dimension> dims;
};

std::vector<std::string> split(const std::string& text, const std::regex& separator) {
  return {std::sregex_token_iterator(text.begin(), text.end(), separator, -1), {}};
}

std::string withoutCasts(const std::string& code) {
  return std::regex_replace(code, std::regex(R"([L() ]|static_cast<\w+>)"), "");
}

// Turns C++'s "(-1L) + 2L*s7" into SymPy's "2*s7 - 1".
std::string sizeFrom(const std::string& code) {
  std::string plain = withoutCasts(code);
  std::smatch parts;
  if (std::regex_match(plain, std::regex(R"(\d+)"))) {
    return plain;
  }
  if (!std::regex_match(plain, parts, std::regex(R"((?:(-?)(\d+)\+)?((?:\d+\*)?[a-z]+\d+))"))) {
    unreadable("the size " + code + " as a linear expression");
  }
  return parts.format(!parts[2].matched ? "$3" : parts[1].length() > 0 ? "$3 - $2" : "$3 + $2");
}

// A dense tensor's stride is the product of the sizes inside it, so with every dynamic size at one
// value above 1, the strides sort as they do at all values. Of two equal strides, a size 1 is
// inner.
std::vector<std::int64_t> dimOrderOf(const std::vector<Dimension>& dims) {
  std::vector<std::int64_t> order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::int64_t dim) {
    return std::pair(dims[dim].stride, dims[dim].size != "1");
  });
  return std::ranges::is_sorted(order) ? std::vector<std::int64_t>() : order;
}

// Evaluates a sum of products, such as "3L*s1 + 3L*s1*s2", with each symbol at 16.
double sampleOf(const std::string& code) {
  double sum = 0;
  for (const std::string& term : split(withoutCasts(code), std::regex(R"(\+)"))) {
    double product = 1;
    for (const std::string& factor : split(term, std::regex(R"(\*)"))) {
      if (!std::regex_match(factor, std::regex(R"(-?\d+|[a-z]+\d+)"))) {
        unreadable("the stride " + code + " as a polynomial");
      }
      product *= std::isalpha(factor.front()) != 0 ? 16 : std::stod(factor);
    }
    sum += product;
  }
  return sum;
}

class WrapperReader {
 public:
  explicit WrapperReader(const std::string& source) {
    std::istringstream lines(source);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with("void AOTInductorModel::run_impl(")) {
        inBody_ = true;
      } else if (inBody_) {
        readBody(line);
      } else if (line.starts_with("    in_spec_ = ")) {
        argumentTree_ = rawString(line);
      } else if (line.starts_with("    out_spec_ = ")) {
        resultTree_ = rawString(line);
      } else if (line.size() < longestDeclaration) {
        readCheck(line);
        countParameters(line);
      }
    }
    if (!inBody_ || argumentTree_.empty() || resultTree_.empty()) {
      unreadable("its inputs");
    }
  }

  WrapperFacts facts() {
    WrapperFacts facts;
    facts.argumentTree = argumentTree_;
    facts.resultTree = resultTree_;
    facts.parameters = static_cast<std::int64_t>(std::min(parameters_, 1e18));
    for (const std::string& name : order_) {
      InputFacts& input = inputs_[name];
      pt2::Leaf& leaf = facts.inputs.emplace_back();
      leaf.dtype = input.dtype;
      leaf.dimOrder = dimOrderOf(input.dims);
      for (Dimension& dim : input.dims) {
        if (dim.size.empty() && used_.contains(name)) {
          unreadable("the shape of input " + std::to_string(facts.inputs.size() - 1));
        }
        if (dim.size.empty()) {
          dim.size = "s" + std::to_string(1000000 + facts.ranges.size());
        }
        leaf.sizes.push_back(dim.size);
        facts.ranges[dim.size] = dim.range;
      }
      facts.writesInput.push_back(written_.contains(name));
    }
    // A derived size repeats its symbol's range, but its minimum would rule out a batch of 1.
    std::erase_if(facts.ranges, [&](const auto& range) {
      std::smatch symbol;
      return std::regex_search(range.first, symbol, std::regex(R"([a-z]+\d+)")) &&
             symbol.str() != range.first && facts.ranges.contains(symbol.str());
    });
    facts.writesState = std::ranges::any_of(
        constants_, [&](const std::string& name) { return written_.contains(name); });
    return facts;
  }

 private:
  // std::regex recurses over what it matches, so it gets no long line.
  static constexpr std::size_t longestDeclaration = 1000;

  /// Returns what stands between R"( and )".
  static std::string rawString(const std::string& line) {
    const std::size_t start = line.find('(') + 1;
    return line.substr(start, line.rfind(')') - start);
  }

  void countParameters(const std::string& line) {
    static const std::regex shape(R"(\s*constants_info_\[\d+\]\.shape = \{([\d, ]*)\};)");
    if (std::smatch sizes;
        line.find(".shape") != std::string::npos && std::regex_match(line, sizes, shape)) {
      double count = 1;
      for (const std::string& size : split(sizes[1], std::regex(", "))) {
        count *= size.empty() ? 1 : std::stod(size);
      }
      parameters_ += count;
    }
  }

  Dimension& dimension(const std::string& input, const std::string& index) {
    std::vector<Dimension>& dims = inputs_[input].dims;
    dims.resize(std::max(dims.size(), std::stoul(index) + 1));
    return dims[std::stoul(index)];
  }

  void readCheck(const std::string& line) {
    static const std::regex declared(R"((\w+) = ConstantHandle\(input_handles\[)");
    static const std::regex dtype(R"((\w+)_expected_dtype = aoti_torch_dtype_(\w+))");
    static const std::regex fixed(R"(if \((\d+) != (\w+)_(size|stride)\[(\d\d?)\])");
    static const std::regex bound(R"(if \((\w+)_size\[(\d\d?)\] ([<>]) (\d+))");
    std::smatch found;
    if (line.find("arg") == std::string::npos) {
      return;
    }
    if (std::regex_search(line, found, declared)) {
      order_.push_back(found[1]);
    } else if (std::regex_search(line, found, dtype)) {
      inputs_[found[1]].dtype = toAten(dtypeNamed(found.str(2)));
    } else if (std::regex_search(line, found, fixed) && found[3] == "size") {
      dimension(found[2], found[4]).size = found[1];
    } else if (!found.empty()) {
      dimension(found[2], found[4]).stride = std::stod(found[1]);
    } else if (std::regex_search(line, found, bound)) {
      pt2::Range& range = dimension(found[1], found[2]).range;
      (found[3] == "<" ? range.least : range.greatest) = std::stoll(found[4]);
    }
  }

  void readBody(const std::string& line) {
    static const std::regex shape(R"(assert_size_stride\((\w+), \{(.*?)\}, \{(.*?)\})");
    static const std::regex constant(R"(auto& (\w+) = constants_->at)");
    static const std::regex comma(", ?");
    std::smatch found;
    const bool isShort = line.size() < longestDeclaration;
    if (isShort && line.find("assert_size_stride(") != std::string::npos &&
        std::regex_search(line, found, shape)) {
      if (inputs_.contains(found[1])) {
        readShape(inputs_[found[1]], split(found[2], comma), split(found[3], comma));
      }
    } else if (isShort && line.find("constants_->at") != std::string::npos &&
               std::regex_search(line, found, constant)) {
      constants_.push_back(found[1]);
    } else {
      readUses(line);
    }
  }

  static void readShape(InputFacts& input, const std::vector<std::string>& sizes,
                        const std::vector<std::string>& strides) {
    if (sizes.empty() || sizes.front().empty()) {
      return;
    }
    input.dims.resize(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      input.dims[i].size = sizeFrom(sizes[i]);
      input.dims[i].stride = sampleOf(strides.at(i));
    }
  }

  // A kernel writes what it takes as "(float*)(name.data_ptr())", and an operator with a name that
  // ends in "_" or "_out" writes its first argument, which may be wrapped in views.
  void readUses(const std::string& line) {
    static const std::regex pointer(R"(\((const )?[\w:]{1,40}\*\)\((\w{1,500})\.data_ptr)");
    static const std::regex inPlace(
        R"(aoti_torch_\w{1,80}?(?:_|_out)\((?:\w{1,80}\(){0,4}(\w{1,500})[,)])");
    static const std::regex argument(R"([(, ](arg\d{1,9}_1)[,)])");
    const auto each = [&](std::string_view mark, const std::regex& pattern, const auto& note) {
      if (line.find(mark) != std::string::npos) {
        std::for_each(std::sregex_iterator(line.begin(), line.end(), pattern), {}, note);
      }
    };
    each(".data_ptr", pointer, [&](const std::smatch& use) {
      used_.insert(use[2]);
      if (!use[1].matched) {
        written_.insert(use[2]);
      }
    });
    each("aoti_torch_", inPlace, [&](const std::smatch& use) { written_.insert(use[1]); });
    each("arg", argument, [&](const std::smatch& use) { used_.insert(use[1]); });
  }

  bool inBody_ = false;
  std::string argumentTree_;
  std::string resultTree_;
  double parameters_ = 0;
  std::vector<std::string> order_;
  std::map<std::string, InputFacts> inputs_;
  std::vector<std::string> constants_;
  std::set<std::string> used_;
  std::set<std::string> written_;
};

}  // namespace

WrapperFacts readWrapper(const std::string& source) { return WrapperReader(source).facts(); }

}  // namespace torchlink
