#include "load/export/reader.h"

#include <torch/csrc/jit/frontend/error_report.h>
#include <torch/csrc/jit/ir/alias_analysis.h>

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "load/export/builder.h"
#include "load/export/convention.h"
#include "load/export/schema.h"
#include "load/export/weights.h"

namespace torchlink {
namespace pt2 {
namespace {

/// The schema of PyTorch 2.11 to 2.15. Its minor versions only add to it.
constexpr std::int64_t schemaMajor = 8;

[[noreturn]] void refuseLayout(bool newer, const std::string& evidence) {
  fail(ErrorKind::Model, "this torch.export file has ", newer ? "a newer" : "an older", " layout (",
       evidence, "); export the model again with PyTorch 2.11 to 2.15");
}

std::vector<std::string> programNames(const Archive& archive) {
  if (archive.has("archive_version") && archive.text("archive_version") != "0") {
    refuseLayout(true, "archive version " + archive.text("archive_version").substr(0, 20));
  }
  if (archive.has("byteorder") && archive.text("byteorder") != "little") {
    fail(ErrorKind::Model, "this torch.export file was written on a big-endian machine");
  }
  constexpr std::string_view folder = "models/";
  constexpr std::string_view ending = ".json";
  std::vector<std::string> names;
  for (const std::string& record : archive.records()) {
    if (record.starts_with(folder) && record.ends_with(ending)) {
      names.push_back(record.substr(folder.size(), record.size() - folder.size() - ending.size()));
      if (archive.has("data/weights/" + names.back() + ".pt")) {
        refuseLayout(false, "its weights are pickled");
      }
    }
  }
  std::ranges::stable_partition(names, [](const std::string& name) { return name == "model"; });
  return names;
}

void checkVersion(const Json& program) {
  const std::int64_t major = integerOf(program.at("schema_version").at("major"));
  if (major != schemaMajor) {
    refuseLayout(major > schemaMajor, c10::str("schema ", major, ", expected ", schemaMajor));
  }
}

void findUnsupported(const Json& graph, std::set<std::string>& targets) {
  for (const Json& node : graph.at("nodes")) {
    if (const std::string& target = textOf(node.at("target")); findLowering(target) == nullptr) {
      targets.insert(target);
    }
    for (const Json& input : node.at("inputs")) {
      if (const auto [tag, content] = tagged(input.at("arg")); tag == "as_graph") {
        findUnsupported(content.at("graph"), targets);
      }
    }
  }
}

/// Returns an operator's name as its library has it, such as "torchvision::nms".
std::string libraryName(std::string_view target) {
  constexpr std::string_view usualOverload = ".default";
  const std::size_t dot = target.find('.', operatorPrefix.size());
  if (!target.starts_with(operatorPrefix) || dot == std::string_view::npos) {
    return std::string(target);
  }
  std::string_view name = target.substr(dot + 1);
  name.remove_suffix(name.ends_with(usualOverload) ? usualOverload.size() : 0);
  return c10::str(target.substr(operatorPrefix.size(), dot - operatorPrefix.size()), "::", name);
}

[[noreturn]] void refuseOperators(const std::set<std::string>& targets) {
  std::string names;
  std::set<std::string_view> remedies;
  for (const std::string& target : targets) {
    const std::string name = libraryName(target);
    if (name.starts_with("torch._functorch.")) {
      remedies.insert("call run_decompositions() before saving a model that uses vmap");
    } else if (name.starts_with("higher_order::auto_functionalized")) {
      remedies.insert("save a model whose custom operators mutate without run_decompositions()");
    } else if (name.starts_with("aten::")) {
      remedies.insert("export with the PyTorch whose libtorch runs the model");
    } else if (name != target && !name.starts_with("higher_order::")) {
      remedies.insert("load a custom operator's C++ library with Torchlink.loadLibrary first");
    }
    names += (names.empty() ? "" : ", ") + name;
  }
  for (const std::string_view remedy : remedies) {
    names.append("; ").append(remedy);
  }
  fail(ErrorKind::Model, "the model uses ", targets.size() == 1 ? "an operator" : "operators",
       " that libtorch cannot run: ", names);
}

/// Builds the graph of one program. Its state comes first among its inputs.
class Importer {
 public:
  Importer(const Json& program, c10::Device device)
      : module_(program.at("graph_module")),
        program_{*graph_, device},
        builder_(program_, module_.at("graph")) {}

  void run(Method& method, Weights& weights) {
    addOutputs(builder_.run(addInputs()));
    // A weight that no node uses is never read.
    for (std::size_t i = stateNames_.size(); i-- > 0;) {
      if (!graph_->inputs()[i]->hasUses()) {
        graph_->eraseInput(i);
        stateNames_[i] = nullptr;
      }
    }
    for (const std::string* name : stateNames_) {
      if (name != nullptr) {
        method.state.emplace_back(weights.read(method.name, *name));
      }
    }
    method.graph = graph_;
  }

 private:
  Values addInputs() {
    Values inputs;
    for (const Json& spec : module_.at("signature").at("input_specs")) {
      const auto [role, content] = tagged(spec);
      const Json& argument = module_.at("graph").at("inputs").at(inputs.size());
      if (role == "parameter" || role == "buffer" || role == "tensor_constant") {
        const std::string& name = textOf(content.at(std::string(role) + "_name"));
        if (!argument.contains("as_tensor")) {
          malformed("the weight '", name, "' is no tensor");
        }
        inputs.push_back(
            graph_->insertInput(stateNames_.size())->setType(builder_.typeOf(argument)));
        stateNames_.push_back(&name);
        state_[name] = inputs.back();
      } else if (role == "constant_input" ||
                 (role == "user_input" && literalOf(content.at("arg")))) {
        inputs.push_back(builder_.value(content.at(role == "user_input" ? "arg" : "value")));
      } else if (role == "user_input") {
        inputs.push_back(graph_->addInput()->setType(builder_.typeOf(content.at("arg"))));
        userInputs_[*referenceOf(content.at("arg"))] = inputs.back();
      } else {
        fail(ErrorKind::Model, "the model has an input of the kind '", role,
             "', which only Python can supply");
      }
    }
    return inputs;
  }

  /// Returns the input that an output overwrites, or null for one that goes to the user.
  jit::Value* destinationOf(const Json& spec) const {
    constexpr std::string_view mutation = "_mutation";
    const auto [role, content] = tagged(spec);
    if (role == "user_output") {
      return nullptr;
    }
    if (!role.ends_with(mutation)) {
      fail(ErrorKind::Model, "the model has an output of the kind '", role,
           "', which is not supported: export it for inference");
    }
    const std::string owner(role.substr(0, role.size() - mutation.size()));
    const std::string& name = textOf(content.at(owner + "_name"));
    const auto& inputs = owner == "user_input" ? userInputs_ : state_;
    if (!inputs.contains(name)) {
      malformed("it writes to '", name, "', which is no input");
    }
    return inputs.at(name);
  }

  /// A decomposed program changes nothing in place, and gives the new values as outputs.
  void addOutputs(Values outputs) {
    Values destinations;
    for (const Json& spec : module_.at("signature").at("output_specs")) {
      destinations.push_back(destinationOf(spec));
    }
    if (destinations.size() != outputs.size()) {
      malformed("its graph has ", outputs.size(), " outputs for ", destinations.size());
    }
    Values overwritten = destinations;
    std::erase(overwritten, nullptr);
    if (!overwritten.empty()) {
      copyViews(outputs, overwritten);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (destinations[i] == nullptr) {
        graph_->registerOutput(outputs[i]);
      } else {
        graph_->insert(c10::aten::copy_, {destinations[i], outputs[i], false});
      }
    }
  }

  /// Copies the outputs that may be views of an input that is about to be overwritten.
  void copyViews(Values& outputs, const Values& overwritten) {
    std::vector<jit::Value**> views;
    const jit::AliasDb aliases(graph_);
    for (jit::Value*& output : outputs) {
      if (aliases.mayContainAlias(output, overwritten)) {
        views.push_back(&output);
      }
    }
    for (jit::Value** view : views) {
      *view = graph_->insert(c10::aten::clone, {*view})->setType((*view)->type());
    }
  }

  const Json& module_;
  std::shared_ptr<jit::Graph> graph_ = std::make_shared<jit::Graph>();
  Builder::Program program_;
  Builder builder_;
  std::vector<const std::string*> stateNames_;
  std::map<std::string_view, jit::Value*> state_;
  std::map<std::string_view, jit::Value*> userInputs_;
};

std::vector<Method> readPrograms(const Archive& archive, c10::Device device) {
  const std::vector<std::string> names = programNames(archive);
  std::vector<Json> programs;
  std::set<std::string> unsupported;
  for (const std::string& name : names) {
    programs.push_back(parseJson(archive.text("models/" + name + ".json")));
    checkVersion(programs.back());
    findUnsupported(programs.back().at("graph_module").at("graph"), unsupported);
  }
  if (!unsupported.empty()) {
    refuseOperators(unsupported);
  }
  Weights weights(archive, device);
  std::vector<Method> methods(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    methods[i].name = names[i];
    methods[i].convention = makeConvention(readInterface(programs[i]));
    Importer(programs[i], device).run(methods[i], weights);
  }
  return methods;
}

}  // namespace
}  // namespace pt2

std::vector<Method> readExport(const Archive& archive, c10::Device device) {
  try {
    return pt2::readPrograms(archive, device);
  } catch (const pt2::Json::exception& error) {
    pt2::malformed(error.what());
  } catch (const torch::jit::ErrorReport& error) {
    pt2::malformed("a node's operands do not fit its operator", error.what());
  }
}

}  // namespace torchlink
