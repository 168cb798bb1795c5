#pragma once

// Turns the shared cases into tests.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <set>

#include "compare.h"
#include "errors.h"
#include "files.h"

namespace torchlink::test {

inline Value readCase(const Path& path) { return Value::fromByteArray(readFile(path)); }

inline bool hasKey(const Value& dict, std::string_view name) {
  return std::ranges::any_of(dict.keys(), [&](const Value& key) { return key.toText() == name; });
}

/// Expects of an action the value or the error that a record has.
inline void expectOutcome(const Value& record, double tolerance,
                          const std::function<Value()>& action) {
  if (hasKey(record, "expect")) {
    EXPECT_NO_THROW(EXPECT_TRUE(matches(action(), record.get("expect"), tolerance)));
    return;
  }
  const auto name = std::ranges::find(errorNames, record.get("error").toText());
  ASSERT_TRUE(name != errorNames.end()) << record.get("error").toString();
  const Value contains = record.get("contains");
  std::vector<std::string> texts;
  std::ranges::transform(contains.items(), std::back_inserter(texts), &Value::toText);
  EXPECT_TRUE(fails(action, static_cast<ErrorKind>(name - errorNames.begin()), texts));
}

/// Registers each file with this ending as the test Cases/<group>.<case>, and returns their count.
inline std::size_t registerCases(const Path& ending, void (*run)(const Path&)) {
  namespace fs = std::filesystem;
  struct Case : testing::Test {
    explicit Case(std::function<void()> action) : body(std::move(action)) {}
    void TestBody() override { body(); }
    std::function<void()> body;
  };

  const char* root = std::getenv("TORCHLINK_CASES");
  if (root == nullptr || !fs::is_directory(root)) {
    return 0;
  }
  std::set<Path> paths;
  for (fs::recursive_directory_iterator file(root), end; file != end; ++file) {
    if (file.depth() == 1 && file->is_regular_file() && file->path().extension() == ending) {
      paths.insert(file->path());
    }
  }
  for (const Path& path : paths) {
    const std::string suite = "Cases/" + path.parent_path().filename().string();
    testing::RegisterTest(suite.c_str(), path.stem().string().c_str(), nullptr, nullptr, __FILE__,
                          __LINE__, [=] { return new Case([=] { run(path); }); });
  }
  return paths.size();
}

}  // namespace torchlink::test
