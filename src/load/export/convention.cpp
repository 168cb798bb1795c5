#include "load/export/convention.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/access.h"
#include "core/aten.h"
#include "core/signature_data.h"
#include "load/export/guard.h"
#include "load/export/pytree.h"
#include "load/export/sample.h"
#include "load/export/schema.h"
#include "load/export/sizes.h"

namespace torchlink::pt2 {
namespace {

/// The value that a call gives a symbol, and the leaf that gave it.
struct Choice {
  std::int64_t value = 0;
  std::optional<std::size_t> leaf;
};
using Choices = c10::SmallVector<Choice, 8>;

/// As in Python, an int may stand for a float.
bool hasKind(const Value& value, ValueKind kind) {
  return value.kind() == kind || (kind == ValueKind::Float && value.kind() == ValueKind::Int);
}

bool equals(const Value& value, const Value& constant) {
  switch (constant.kind()) {
    case ValueKind::Bool:
      return value.toBool() == constant.toBool();
    case ValueKind::Int:
      return value.toLong() == constant.toLong();
    case ValueKind::Float:
      return value.toDouble() == constant.toDouble() ||
             (std::isnan(value.toDouble()) && std::isnan(constant.toDouble()));
    case ValueKind::String:
      return value.toText() == constant.toText();
    default:
      return true;
  }
}

class CheckedConvention final : public Convention {
 public:
  explicit CheckedConvention(Interface description)
      : parameters_(std::move(description.parameters)),
        result_(std::move(description.result)),
        inputs_(std::move(description.inputs)) {
    const std::size_t outputs = description.outputs.size();
    if (inputs_.size() != parameters_.paths().size() ||
        (outputs > 0 && outputs != result_.leafCount)) {
      malformed("its inputs or outputs do not fit their structure");
    }
    readSizes(description.ranges);
    parameters_.forbidSwaps([this](std::size_t a, std::size_t b) { return alike(a, b); });
    readGuards(description.guards);
    describeAll(description.outputs);
  }

  void bind(const Arguments& arguments, Stack& stack) const override {
    Parameters::Leaves leaves = parameters_.flatten(arguments);
    Choices choices;
    choices.resize(symbols_.all().size());
    // The tensors made from lists. Leaves point at them, so they must not move.
    std::vector<Value> converted;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (inputs_[i].kind != ValueKind::Tensor) {
        bindScalar(i, *leaves[i], choices, stack);
        continue;
      }
      if (leaves[i]->kind() != ValueKind::Tensor) {
        converted.reserve(inputs_.size());
        leaves[i] = &converted.emplace_back(convert(i, *leaves[i]));
      }
      bindTensor(i, *leaves[i], choices, stack);
    }
    for (const Guard& guard : guards_) {
      if (!guard.holds(leaves)) {
        std::string given;
        for (const std::size_t leaf : guard.leaves()) {
          given += (given.empty() ? "" : " and ") + state(leaf, *leaves[leaf]);
        }
        fail(ErrorKind::InvalidArgument, given, ", but the model was exported for ", guard.text());
      }
    }
  }

  Value result(Stack& outputs) const override {
    return result_.unflatten([&](std::size_t i) { return toValue(std::move(outputs.at(i))); });
  }

  Signature signature() const override { return detail::Access::make<Signature>(signature_); }

  Value sample(const Value& sizes) const override {
    const std::vector<std::int64_t> choices = chooseSizes(symbols_, sizes);
    return parameters_.unflatten([&](std::size_t i) {
      return sampleLeaf(inputs_[i], sizes_[i], choices, static_cast<std::int64_t>(i));
    });
  }

  std::span<const std::int64_t> dimOrder(std::size_t input) const override {
    return dimOrders_.at(input);
  }

 private:
  void readSizes(const Ranges& ranges) {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      const Leaf& input = inputs_[i];
      std::vector<Size>& sizes = sizes_.emplace_back();
      for (const std::string& size : input.sizes) {
        const std::string name = input.kind == ValueKind::Tensor
                                     ? usualName(sizes.size(), input.sizes.size())
                                     : parameters_.paths()[i];
        sizes.push_back(symbols_.add(size, name, ranges));
      }
      if (!input.constant) {
        dimOrders_.push_back(input.dimOrder);
      }
    }
  }

  /// Returns whether one value could pass the checks of both inputs.
  bool alike(std::size_t a, std::size_t b) const {
    const Leaf& first = inputs_[a];
    const Leaf& second = inputs_[b];
    const auto mayEqual = [](const Size& x, const Size& y) {
      return x.symbol || y.symbol || x.offset == y.offset;
    };
    return !first.constant && !second.constant && first.kind == second.kind &&
           first.dtype == second.dtype && std::ranges::equal(sizes_[a], sizes_[b], mayEqual);
  }

  void readGuards(const std::vector<std::string>& codes) {
    std::vector<Guard::Subject> subjects;
    for (const Leaf& input : inputs_) {
      using enum ValueKind;
      subjects.push_back({input.kind == Tensor ? input.sizes.size() : 0,
                          input.kind == Int || input.kind == Float || input.kind == Bool});
    }
    for (const std::string& code : codes) {
      if (Guard guard(code, parameters_, subjects); !guard.concernsLayout()) {
        guards_.push_back(std::move(guard));
      }
    }
  }

  void describeAll(const std::vector<Leaf>& outputs) {
    signature_.inputs = parameters_.describe([&](std::size_t i) { return slotOf(inputs_[i]); });
    signature_.output = result_.describe([&](std::size_t i) {
      return outputs.empty() ? Slot::Data{.name = "", .type = "Tensor"} : slotOf(outputs[i]);
    });
    for (const auto& [name, least, greatest] : symbols_.all()) {
      if (least != INT64_MIN || greatest != INT64_MAX) {
        signature_.ranges.push_back(
            {name, least, greatest == INT64_MAX ? std::nullopt : std::optional(greatest)});
      }
    }
  }

  Slot::Data slotOf(const Leaf& leaf) const {
    Slot::Data slot{.name = "", .type = std::string(nameOf(leaf.kind))};
    if (leaf.constant && leaf.kind != ValueKind::None) {
      slot.value = leaf.constant;
    } else if (leaf.kind == ValueKind::Tensor) {
      slot.type = "Tensor";
      slot.dtype = findDType(leaf.dtype);
      Shape& shape = slot.shape.emplace();
      for (const std::string& text : leaf.sizes) {
        const std::optional<Size> size = symbols_.find(text);
        shape.push_back(size && !size->symbol ? size->offset : -1);
        slot.sizeNames.push_back(size ? symbols_.describe(*size) : "?");
      }
    }
    return slot;
  }

  std::string subject(std::size_t leaf) const {
    return "input '" + parameters_.paths()[leaf] + "'";
  }

  /// Says what came.
  std::string state(std::size_t leaf, const Value& value) const {
    return subject(leaf) + (value.kind() == ValueKind::Tensor
                                ? " has shape " + describe(toAten(value.toTensor()).sizes())
                                : " is " + value.toString());
  }

  [[noreturn]] void refuseKind(std::size_t leaf, const Value& value) const {
    fail(ErrorKind::WrongType, subject(leaf), " has type ", nameOf(value.kind()), ", expected ",
         nameOf(inputs_[leaf].kind));
  }

  template <class... Parts>
  [[noreturn]] void refuseSizes(std::size_t leaf, const Value& value, const Parts&... why) const {
    std::string expected;
    for (const Size& size : sizes_[leaf]) {
      expected += (expected.empty() ? "" : ", ") + symbols_.describe(size);
    }
    fail(ErrorKind::InvalidArgument, state(leaf, value), ", expected ",
         value.kind() == ValueKind::Tensor ? "[" + expected + "]" : expected, why...);
  }

  void checkSizes(std::size_t leaf, const Value& value, at::IntArrayRef given,
                  Choices& choices) const {
    const std::vector<Size>& sizes = sizes_[leaf];
    if (given.size() != sizes.size()) {
      refuseSizes(leaf, value);
    }
    for (std::size_t dim = 0; dim < sizes.size(); ++dim) {
      const Size& size = sizes[dim];
      if (!size.symbol) {
        if (given[dim] != size.offset) {
          refuseSizes(leaf, value);
        }
        continue;
      }
      const auto& [name, least, greatest] = symbols_.all()[*size.symbol];
      // An int input may be so large that this wraps, and then it is out of range.
      const auto scaled = static_cast<std::int64_t>(static_cast<std::uint64_t>(given[dim]) -
                                                    static_cast<std::uint64_t>(size.offset));
      const std::int64_t chosen = scaled / size.scale;
      const bool whole = scaled % size.scale == 0;
      Choice& choice = choices[*size.symbol];
      if (choice.leaf) {
        if (!whole || chosen != choice.value) {
          refuseSizes(leaf, value, " with ", name, " = ", choice.value, " as in '",
                      parameters_.paths()[*choice.leaf], "'");
        }
      } else if (!whole) {
        refuseSizes(leaf, value, " with ", name, " a whole number");
      } else if (chosen < least) {
        refuseSizes(leaf, value, " with ", name, " at least ", least);
      } else if (chosen > greatest) {
        refuseSizes(leaf, value, " with ", name, " at most ", greatest);
      } else {
        choice = {chosen, leaf};
      }
    }
  }

  /// Makes a tensor of the input's dtype from a number or from nested lists.
  Value convert(std::size_t leaf, const Value& value) const {
    using enum ValueKind;
    const ValueKind kind = value.kind();
    const std::optional<DType> dtype = findDType(inputs_[leaf].dtype);
    if (!dtype || kind == None || kind == String || kind == Dict || kind == NamedTuple) {
      refuseKind(leaf, value);
    }
    try {
      return torchlink::Tensor::from(value, dtype);
    } catch (const Error& error) {
      fail(error.kind(), subject(leaf), ": ", error.what());
    }
  }

  void bindTensor(std::size_t leaf, const Value& value, Choices& choices, Stack& stack) const {
    at::Tensor tensor = toAten(value.toTensor());
    if (!tensor.defined()) {
      fail(ErrorKind::InvalidArgument, subject(leaf), " is an undefined tensor");
    }
    if (const at::ScalarType dtype = inputs_[leaf].dtype; tensor.scalar_type() != dtype) {
      fail(ErrorKind::WrongType, subject(leaf), " has dtype ", nameOf(tensor.scalar_type()),
           ", expected ", nameOf(dtype), "; convert it first, with Tensor.to or NumPy's astype");
    }
    checkSizes(leaf, value, tensor.sizes(), choices);
    stack.emplace_back(std::move(tensor));
  }

  void bindScalar(std::size_t leaf, const Value& value, Choices& choices, Stack& stack) const {
    const Leaf& input = inputs_[leaf];
    if (!hasKind(value, input.kind)) {
      refuseKind(leaf, value);
    }
    if (input.constant) {
      if (!equals(value, *input.constant)) {
        fail(ErrorKind::InvalidArgument, state(leaf, value), ", expected ",
             input.constant->toString(), ", the value that the model was exported with");
      }
    } else if (input.kind == ValueKind::Int) {
      checkSizes(leaf, value, value.toLong(), choices);
      stack.emplace_back(value.toLong());
    } else if (input.kind == ValueKind::Float) {
      stack.emplace_back(value.toDouble());
    } else {
      stack.emplace_back(value.toBool());
    }
  }

  Parameters parameters_;
  Tree result_;
  std::vector<Leaf> inputs_;
  std::vector<std::vector<Size>> sizes_;
  Symbols symbols_;
  std::vector<Guard> guards_;
  /// One for each input of the graph, which constants are not.
  std::vector<std::vector<std::int64_t>> dimOrders_;
  Signature::Data signature_;
};

}  // namespace

std::shared_ptr<const Convention> makeConvention(Interface description) {
  return std::make_shared<CheckedConvention>(std::move(description));
}

}  // namespace torchlink::pt2
