#include "load/export/pytree.h"

#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <utility>

#include "core/access.h"
#include "core/errors.h"
#include "core/text.h"
#include "load/export/json.h"

namespace torchlink {
namespace {

using pt2::Json;
using pt2::malformed;
using pt2::textOf;

bool sameKey(const Value& a, const Value& b) {
  return a.kind() == b.kind() &&
         (a.kind() == ValueKind::String ? a.toText() == b.toText() : a.toLong() == b.toLong());
}

std::string plain(const Value& key) {
  return key.kind() == ValueKind::String ? key.toText() : std::to_string(key.toLong());
}

std::string quoted(const Value& key) {
  return key.kind() == ValueKind::String ? quote(key.toText()) : plain(key);
}

std::string listKeys(const std::vector<Value>& keys) {
  std::string list;
  for (const Value& key : keys) {
    list += (list.empty() ? "" : ", ") + quoted(key);
  }
  return "[" + list + "]";
}

/// Returns what follows a node's path in the path of one of its children.
std::string step(const Tree& tree, std::size_t child) {
  if (tree.kind == ValueKind::NamedTuple) {
    return "." + tree.names[child];
  }
  return "[" + (tree.kind == ValueKind::Dict ? quoted(tree.keys[child]) : std::to_string(child)) +
         "]";
}

/// A result such as torch.return_types.topk has the fields that its operator's schema names.
std::vector<std::string> returnNames(std::string_view op, std::size_t count) {
  for (const auto& overload : torch::jit::getAllOperatorsFor(c10::Symbol::aten(std::string(op)))) {
    const c10::FunctionSchema& schema = overload->schema();
    if (schema.returns().size() == count && !schema.is_mutable()) {
      std::vector<std::string> names;
      for (const c10::Argument& result : schema.returns()) {
        if (!result.name().empty()) {
          names.push_back(result.name());
        }
      }
      return names;
    }
  }
  return {};
}

/// Returns the field names of a class, if its context tells them. A ModelOutput's context is its
/// names; a dataclass's is its names, then those of its fields that are None.
std::vector<std::string> fieldNames(const std::string& type, const Json& context, std::size_t count,
                                    const TupleFields& fields) {
  constexpr std::string_view returnTypes = "torch.return_types.";
  if (type.starts_with(returnTypes)) {
    return returnNames(std::string_view(type).substr(returnTypes.size()), count);
  }
  if (type == "collections.namedtuple") {
    const auto found = fields.find(textOf(context));
    return found == fields.end() ? std::vector<std::string>() : found->second;
  }
  // A class's own serializer may write any text.
  if (!context.is_string() || !Json::accept(textOf(context))) {
    return {};
  }
  const Json parsed = pt2::parseJson(textOf(context));
  const bool dataclass = parsed.is_array() && !parsed.empty() && parsed.front().is_array();
  const Json& list = dataclass ? parsed.front() : parsed;
  std::vector<std::string> names;
  for (const Json& name : list) {
    if (!list.is_array() || !name.is_string()) {
      return {};
    }
    names.push_back(textOf(name));
  }
  return names;
}

std::vector<Value> dictKeys(const Json& list) {
  std::vector<Value> keys;
  for (const Json& key : list) {
    if (!key.is_string() && !key.is_number_integer()) {
      fail(ErrorKind::Model, "the model takes or gives a dict with the key ", key.dump(),
           "; keys must be strings or integers");
    }
    keys.push_back(key.is_string() ? Value(textOf(key)) : Value(pt2::integerOf(key)));
  }
  return keys;
}

Tree readTree(const Json& json, const TupleFields& fields, std::size_t firstLeaf, int depth) {
  Tree tree;
  tree.firstLeaf = firstLeaf;
  if (json.at("type").is_null()) {
    tree.leafCount = 1;
    return tree;
  }
  if (depth >= maxNesting) {
    fail(ErrorKind::Model, "the model's inputs or outputs nest more than ", maxNesting, " deep");
  }
  for (const Json& child : json.at("children_spec")) {
    tree.children.push_back(readTree(child, fields, firstLeaf + tree.leafCount, depth + 1));
    tree.leafCount += tree.children.back().leafCount;
  }
  const std::size_t count = tree.children.size();
  const std::string& type = textOf(json.at("type"));
  const Json& context = json.at("context");
  if (type == "builtins.list" || type == "collections.deque" || type.ends_with(".immutable_list")) {
    tree.kind = ValueKind::List;
  } else if (type == "builtins.dict" || type == "collections.OrderedDict" ||
             type.ends_with(".immutable_dict")) {
    tree.kind = ValueKind::Dict;
    tree.keys = dictKeys(pt2::parseJson(textOf(context)));
  } else if (type == "collections.defaultdict") {
    tree.kind = ValueKind::Dict;
    tree.keys = dictKeys(context.at("dict_context"));
  } else if (auto names = fieldNames(type, context, count, fields);
             names.size() == count && count > 0) {
    tree.kind = ValueKind::NamedTuple;
    tree.keys.assign(names.begin(), names.end());
    tree.names = std::move(names);
  } else {
    tree.kind = ValueKind::Tuple;
  }
  if (tree.kind == ValueKind::Dict && tree.keys.size() != count) {
    malformed("a dict has ", tree.keys.size(), " keys for ", count, " items");
  }
  return tree;
}

void listPaths(const Tree& tree, const std::string& path, std::vector<std::string>& paths) {
  if (tree.isLeaf()) {
    paths.push_back(path);
  }
  for (std::size_t i = 0; i < tree.children.size(); ++i) {
    listPaths(tree.children[i], path + step(tree, i), paths);
  }
}

/// Where a value is among the arguments. It becomes text only for an error.
struct Place {
  const std::string& argument;
  const Place* outer = nullptr;
  const Tree* container = nullptr;
  std::size_t position = 0;

  std::string path() const {
    return outer == nullptr ? argument : outer->path() + step(*container, position);
  }
};

/// Returns whether a dict or a named tuple has just the tree's keys. A dataclass was exported
/// without its fields that were None.
bool hasOnlyKeys(const Tree& tree, const Value& value) {
  const auto counts = [&](const Value& item) {
    return tree.kind == ValueKind::Dict || item.kind() != ValueKind::None;
  };
  std::ptrdiff_t known = 0;
  for (const Value& key : tree.keys) {
    const Value* item = detail::Access::find(value, key);
    if (item == nullptr) {
      return false;
    }
    known += counts(*item) ? 1 : 0;
  }
  return known == std::ranges::count_if(value.items(), counts);
}

void flattenInto(const Tree& tree, const Value& value, const Place& place,
                 Parameters::Leaves& leaves) {
  if (tree.isLeaf()) {
    leaves.push_back(&value);
    return;
  }
  const ValueKind kind = value.kind();
  const bool byKey = (kind == ValueKind::Dict || kind == ValueKind::NamedTuple) &&
                     (tree.kind == ValueKind::Dict || tree.kind == ValueKind::NamedTuple);
  const bool byPosition =
      tree.kind != ValueKind::Dict &&
      (kind == ValueKind::Tuple || kind == ValueKind::List || kind == ValueKind::NamedTuple);
  if (!byKey && !byPosition) {
    fail(ErrorKind::WrongType, "input '", place.path(), "' has type ", nameOf(kind), ", expected ",
         nameOf(tree.kind));
  }
  const std::vector<Value>& items = value.items();
  if (byKey && !hasOnlyKeys(tree, value)) {
    fail(ErrorKind::InvalidArgument, "input '", place.path(), "' has the keys ",
         listKeys(value.keys()), ", expected ", listKeys(tree.keys));
  }
  if (!byKey && items.size() != tree.children.size()) {
    fail(ErrorKind::InvalidArgument, "input '", place.path(), "' has length ", items.size(),
         ", expected ", tree.children.size());
  }
  for (std::size_t i = 0; i < tree.children.size(); ++i) {
    const Value& item = byKey ? *detail::Access::find(value, tree.keys[i]) : items[i];
    flattenInto(tree.children[i], item, {place.argument, &place, &tree, i}, leaves);
  }
}

}  // namespace

Tree Tree::parse(std::string_view spec, const TupleFields& fields) {
  const Json json = pt2::parseJson(spec);
  if (const std::int64_t version = pt2::integerOf(json.at(0)); version != 1) {
    fail(ErrorKind::Model, "the model's inputs and outputs are described in version ", version,
         " of PyTorch's format, expected 1: a newer PyTorch wrote it");
  }
  return readTree(json.at(1), fields, 0, 0);
}

const Tree* Tree::child(const Value& key) const {
  const bool byKey = kind == ValueKind::Dict || key.kind() == ValueKind::String;
  const auto isThis = [&](const Value& each) { return sameKey(each, key); };
  const auto position = static_cast<std::size_t>(
      byKey ? std::ranges::find_if(keys, isThis) - keys.begin() : key.toLong());
  return position < (byKey ? keys.size() : children.size()) ? &children[position] : nullptr;
}

Value Tree::unflatten(c10::function_ref<Value(std::size_t)> leafAt) const {
  if (isLeaf()) {
    return leafAt(firstLeaf);
  }
  std::vector<Value> items;
  items.reserve(children.size());
  for (const Tree& each : children) {
    items.push_back(each.unflatten(leafAt));
  }
  switch (kind) {
    case ValueKind::List:
      return Value::list(std::move(items));
    case ValueKind::Dict:
      return Value::dict(keys, std::move(items));
    case ValueKind::NamedTuple:
      return Value::namedTuple(names, std::move(items));
    default:
      return Value::tuple(std::move(items));
  }
}

Slot::Data Tree::describe(LeafDescriber describeLeaf) const {
  if (isLeaf()) {
    return describeLeaf(firstLeaf);
  }
  Slot::Data slot{.name = "", .type = std::string(nameOf(kind))};
  for (std::size_t i = 0; i < children.size(); ++i) {
    slot.items.push_back(children[i].describe(describeLeaf));
    slot.items.back().name = keys.empty() ? "" : plain(keys[i]);
    slot.items.back().key = kind == ValueKind::Dict ? keys[i] : Value();
  }
  return slot;
}

Parameters::Parameters(Tree tree, std::vector<std::string> names) : names_(std::move(names)) {
  if (tree.children.size() != 2 || tree.children[0].isLeaf() ||
      tree.children[1].kind != ValueKind::Dict) {
    malformed("its inputs are not a pair of arguments and keywords");
  }
  trees_ = std::move(tree.children[0].children);
  while (names_.size() < trees_.size()) {
    names_.push_back("arg" + std::to_string(names_.size()));
  }
  names_.resize(trees_.size());
  firstKeyword_ = trees_.size();
  Tree& keywords = tree.children[1];
  for (std::size_t i = 0; i < keywords.children.size(); ++i) {
    names_.push_back(plain(keywords.keys[i]));
    trees_.push_back(std::move(keywords.children[i]));
  }
  for (std::size_t i = 0; i < trees_.size(); ++i) {
    listPaths(trees_[i], names_[i], paths_);
  }
}

void Parameters::forbidSwaps(c10::function_ref<bool(std::size_t, std::size_t)> alike) {
  const std::size_t start = std::max<std::size_t>(firstKeyword_, 1);
  for (std::size_t second = start; second < trees_.size(); ++second) {
    for (std::size_t first = start; first < second; ++first) {
      const Tree& a = trees_[first];
      const Tree& b = trees_[second];
      bool same = a.leafCount == b.leafCount && a.leafCount > 0;
      for (std::size_t i = 0; same && i < a.leafCount; ++i) {
        same = alike(a.firstLeaf + i, b.firstLeaf + i);
      }
      if (same) {
        swappable_ = {first, second};
        return;
      }
    }
  }
}

Parameters::Leaves Parameters::flatten(const Arguments& arguments) const {
  arguments.checkFit(names_);
  if (swappable_ && arguments.positional.size() > swappable_->second) {
    fail(ErrorKind::InvalidArgument, "pass '", names_[swappable_->first], "' and '",
         names_[swappable_->second], "' by name, with callNamed or as keywords: they look alike, ",
         "and were exported as keywords in the order ", listNames(names_),
         ", which may not be that of the model's code");
  }
  Leaves leaves;
  for (std::size_t i = 0; i < trees_.size(); ++i) {
    const Value* given = arguments.find(i, names_[i]);
    if (given == nullptr) {
      refuseMissing(i, names_);
    }
    flattenInto(trees_[i], *given, {names_[i]}, leaves);
  }
  return leaves;
}

const Tree* Parameters::find(std::string_view name) const {
  return at(std::ranges::find(names_, name) - names_.begin());
}

const Tree* Parameters::at(std::size_t position) const {
  return position < trees_.size() ? &trees_[position] : nullptr;
}

std::vector<Slot::Data> Parameters::describe(LeafDescriber describeLeaf) const {
  std::vector<Slot::Data> slots;
  for (std::size_t i = 0; i < trees_.size(); ++i) {
    slots.push_back(trees_[i].describe(describeLeaf));
    slots.back().name = names_[i];
  }
  return slots;
}

Value Parameters::unflatten(c10::function_ref<Value(std::size_t)> leafAt) const {
  std::vector<Value> arguments;
  arguments.reserve(trees_.size());
  for (const Tree& tree : trees_) {
    arguments.push_back(tree.unflatten(leafAt));
  }
  return Value::dict({names_.begin(), names_.end()}, std::move(arguments));
}

}  // namespace torchlink
