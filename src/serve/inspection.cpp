// Module::inspect.

#include <map>
#include <set>

#include "core/containers.h"
#include "core/devices.h"
#include "core/nodes.h"
#include "core/options.h"
#include "core/text.h"
#include "core/threads.h"
#include "run/tensors.h"
#include "serve/prepare.h"
#include "torchlink/module.h"

namespace torchlink {
namespace {

template <class Items, class Convert>
Value listOf(const Items& items, Convert convert) {
  std::vector<Value> values;
  std::ranges::transform(items, std::back_inserter(values), convert);
  return Value::list(std::move(values));
}

Value describeSlot(const Slot& slot) {
  const std::optional<DType> dtype = slot.dtype();
  const std::optional<Shape> shape = slot.shape();
  return dictOf({{"name", slot.name()},
                 {"key", slot.key()},
                 {"type", slot.type()},
                 {"dtype", dtype ? Value(std::string(info(*dtype).name)) : Value()},
                 {"shape", shape ? listOf(*shape, std::identity()) : Value()},
                 {"size_names", listOf(slot.sizeNames(), std::identity())},
                 {"value", slot.value()},
                 {"items", listOf(slot.items(), describeSlot)}});
}

/// Counts each operator, the commonest first. Constants and other plumbing are left out.
Value countOperators(const Method& method) {
  std::map<std::string, std::int64_t> counts;
  if (method.graph) {
    forEachNode(*method.graph->block(), [&](const torch::jit::Node& node) {
      if (!node.kind().is_prim() || !node.blocks().empty()) {
        ++counts[node.kind().toQualString()];
      }
    });
  }
  Fields fields(counts.begin(), counts.end());
  std::ranges::stable_sort(fields, std::greater(), [](auto& each) { return each.second.toLong(); });
  return dictOf(fields);
}

/// Counts the numbers in weights, buffers and constants. Tied tensors count once, and scalars not
/// at all.
std::int64_t countParameters(const Model& model) {
  std::int64_t count = 0;
  std::set<const void*> seen;
  const auto note = [&](const at::Tensor& tensor) {
    if (tensor.dim() > 0 && tensor.has_storage() &&
        seen.insert(tensor.storage().unsafeGetStorageImpl()).second) {
      count += static_cast<std::int64_t>(tensor.storage().nbytes() / tensor.itemsize());
    }
  };
  for (const Method& method : model.methods) {
    count += method.compiledParameters;
    forEachOwnTensor(method, note);
  }
  return count;
}

Value inspectModel(const std::shared_ptr<Input>& input, const Options& options) {
  const c10::Device device = openDevice(options.device);
  Model model = loadModel(input, {device, options.optimize, options.allowNativeCode, false});
  const std::int64_t parameters = countParameters(model);
  const Value saved = listOf(model.methods, countOperators);
  const Precision precision = optimizeAll(model, options, device);

  Fields methods;
  for (const Method& method : model.methods) {
    const Signature signature = method.convention->signature();
    methods.emplace_back(method.name, dictOf({{"signature", signature.toString()},
                                              {"inputs", listOf(signature.inputs(), describeSlot)},
                                              {"output", describeSlot(signature.output())},
                                              {"ranges", signature.ranges()},
                                              {"operators", saved.get(std::ssize(methods))},
                                              {"optimized", countOperators(method)}}));
  }
  Fields extraFiles;
  for (const auto& [name, content] : model.extraFiles) {
    extraFiles.emplace_back(name, static_cast<std::int64_t>(content.size()));
  }
  return dictOf({{"format", model.format},
                 {"bytes", static_cast<std::int64_t>(input->size())},
                 {"parameters", parameters},
                 {"precision", describePrecision(precision, options, device)},
                 {"extra_files", dictOf(extraFiles)},
                 {"methods", dictOf(methods)}});
}

}  // namespace

Value Module::inspect(const Path& path, const Options& options) {
  const std::string operation = "inspect '" + textOf(path) + "'";
  const std::shared_ptr<Input> input = openModel(operation, path);
  Value description;
  try {
    check(options);
    runBounded(largeJob, [&] { description = inspectModel(input, options); });
  } catch (const std::exception&) {
    rethrowNamed(operation, ErrorKind::Model);
  }
  return description;
}

}  // namespace torchlink
