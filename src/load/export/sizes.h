#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace torchlink::pt2 {

/// The bounds that a file records; nothing is no bound.
struct Range {
  std::optional<std::int64_t> least;
  std::optional<std::int64_t> greatest;
};

/// Ranges by size, such as "s7" or "2*s7".
using Ranges = std::map<std::string, Range, std::less<>>;

/// A size that the caller chooses.
struct Symbol {
  /// A name for users. The file has only the tracer's, such as "s77".
  std::string name;
  std::int64_t least = INT64_MIN;
  std::int64_t greatest = INT64_MAX;
};

/// The size `scale * symbol + offset`, or just `offset`.
struct Size {
  std::optional<std::size_t> symbol;
  std::int64_t scale = 1;
  std::int64_t offset = 0;
};

/// The dynamic sizes of a program's inputs.
class Symbols {
 public:
  /// Reads an input's size. A symbol that is new gets the name `suggestion`, made unique. PyTorch
  /// leaves a size that is not linear in one symbol to the guards, so that is a symbol of its own.
  Size add(std::string_view size, const std::string& suggestion, const Ranges& ranges);
  /// Reads an output's size, if it is fixed or linear in one of these symbols.
  std::optional<Size> find(std::string_view size) const;
  /// Returns a size as text, such as "2*batch + 1".
  std::string describe(const Size& size) const;

  const std::vector<Symbol>& all() const { return symbols_; }

 private:
  std::vector<Symbol> symbols_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
  std::map<std::string, int, std::less<>> suggestions_;
};

/// Rewrites SymPy's `Add(Mul(Integer(2), Symbol('s7', ...)), Integer(1))` as "2*s7 + 1", and so
/// any part of that form. Other expressions stay as they are.
std::string printSize(std::string_view expression);

/// Returns the usual name for a dimension of a tensor, such as "batch" or "height".
std::string usualName(std::size_t dim, std::size_t rank);

}  // namespace torchlink::pt2
