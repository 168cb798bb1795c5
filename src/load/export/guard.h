#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "load/export/arithmetic.h"
#include "load/export/pytree.h"

namespace torchlink::pt2 {

/// A condition on the inputs that held while a model was traced, and on which its graph depends.
/// The file has it as Python text, such as `(L['x'].size()[0] % 4) == 0`.
class Guard {
 public:
  /// What a guard may ask about a leaf: a tensor has sizes, and a number has a value.
  struct Subject {
    std::size_t rank = 0;
    bool isNumber = false;
  };

  /// Throws a Model error for text that it cannot check.
  Guard(std::string_view code, const Parameters& parameters, std::span<const Subject> subjects);

  /// Takes leaves that are what their subjects say.
  bool holds(const Parameters::Leaves& leaves) const;

  /// Returns whether it asks about strides. The runner lays inputs out itself, so a caller cannot
  /// break such a guard.
  bool concernsLayout() const { return concernsLayout_; }
  /// Returns the numbers of the leaves that it asks about.
  const std::vector<std::size_t>& leaves() const { return leaves_; }
  /// Returns the condition in the user's names.
  const std::string& text() const { return text_; }

 private:
  class Parser;

  struct Term {
    enum class Kind : std::uint8_t { Literal, Input, Size, Call, And, Or, Choice };

    Kind kind = Kind::Literal;
    Number literal = std::int64_t{0};
    std::size_t leaf = 0;
    std::int64_t dim = 0;
    /// Folds any number of operands from the left.
    const Function* function = nullptr;
    std::vector<Term> operands = {};
    int depth = 1;
  };

  static std::optional<Number> evaluate(const Term& term, const Parameters::Leaves& leaves);

  Term root_;
  std::vector<std::size_t> leaves_;
  std::string text_;
  bool concernsLayout_ = false;
};

}  // namespace torchlink::pt2
