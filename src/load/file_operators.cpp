#include "load/file_operators.h"

#include "core/errors.h"
#include "core/nodes.h"

namespace torchlink {

void refuseFileOperators(torch::jit::Graph& graph) {
  forEachNode(*graph.block(), [](const torch::jit::Node& node) {
    // By argument, which finds aten::save and each overload of aten::from_file under any name.
    const c10::FunctionSchema* schema = node.maybeSchema();
    if (schema != nullptr && schema->argumentIndexWithName("filename")) {
      fail(ErrorKind::Model, "the model uses ", schema->name(),
           ", which touches files; if you trust it, load it with allowNativeCode(true) "
           "(allow_native_code=True in Python)");
    }
  });
}

}  // namespace torchlink
