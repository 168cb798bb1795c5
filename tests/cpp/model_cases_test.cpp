// Runs the shared .model and .refusal cases. The variable TORCHLINK_TEST_DEVICE, such as "cuda:0",
// puts every model on that device.

#include <gtest/gtest.h>

#include <cstdlib>

#include "support/cases.h"
#include "torchlink/module.h"

namespace torchlink::test {
namespace {

Options optionsOf(const Value& record) {
  Options options = Options::from(record.get("options"));
  const char* device = std::getenv("TORCHLINK_TEST_DEVICE");
  if (device != nullptr && !hasKey(record.get("options"), "device")) {
    options.device = device;
  }
  return options;
}

Path fileOf(const Path& path, const Value& record) {
  const std::string name = record.get("file").toText();
  return path.parent_path() / std::u8string(name.begin(), name.end());
}

void runModel(const Path& path) {
  for (const bool optimize : {true, false}) {
    SCOPED_TRACE(optimize ? "optimized" : "as saved");
    // Read for each load, since a model may change its inputs.
    const Value record = readCase(path);
    Options options = optionsOf(record);
    options.optimize = optimize;
    Module model = Module::load(fileOf(path, record), options);
    if (const Value method = record.get("method"); method.kind() != ValueKind::None) {
      model = model.method(method.toText());
    }
    const Value calls = record.get("calls");
    for (std::int64_t i = 0; i < calls.size(); ++i) {
      SCOPED_TRACE("call " + std::to_string(i));
      const Value call = calls.get(i);
      expectOutcome(call, record.get("tolerance").toDouble(),
                    [&] { return model.callMixed(call.get("args").items(), call.get("kwargs")); });
    }
  }
}

void runRefusal(const Path& path) {
  const Value record = readCase(path);
  expectOutcome(record, 0, [&] {
    Module::load(fileOf(path, record), optionsOf(record));
    return Value();
  });
}

const std::size_t models = registerCases(".model", runModel);
const std::size_t refusals = registerCases(".refusal", runRefusal);

TEST(Cases, IncludeModelsAndRefusals) {
  EXPECT_GT(models, 0U) << "in " << casesFolder();
  EXPECT_GT(refusals, 0U) << "in " << casesFolder();
}

}  // namespace
}  // namespace torchlink::test
