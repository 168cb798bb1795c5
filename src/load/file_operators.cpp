#include "load/file_operators.h"

#include "core/errors.h"
#include "core/nodes.h"

namespace torchlink {
namespace {

[[noreturn]] void refuseOperator(std::string_view name) {
  fail(ErrorKind::Model, "the model uses ", name,
       ", which touches files; if you trust it, load it with allowNativeCode(true) "
       "(allow_native_code=True in Python)");
}

}  // namespace

void refuseFileOperators(torch::jit::Graph& graph) {
  forEachNode(*graph.block(), [](const torch::jit::Node& node) {
    // By argument, which finds aten::save and each overload of aten::from_file under any name.
    const c10::FunctionSchema* schema = node.maybeSchema();
    if (schema != nullptr && schema->argumentIndexWithName("filename")) {
      refuseOperator(schema->name());
    }
  });
}

void refuseFileOperators(std::string_view script) {
  for (const std::string name : {"save", "from_file"}) {
    if (script.find("torch." + name + "(") != std::string_view::npos) {
      refuseOperator("aten::" + name);
    }
  }
}

}  // namespace torchlink
