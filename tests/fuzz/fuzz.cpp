// libFuzzer's entry points. TORCHLINK_FUZZ names the parser: bytes, npy, safetensors, export or
// guard. Any input must give a value that survives a round trip, or an Error.

#include <c10/util/env.h>
#include <caffe2/serialize/inline_container.h>

#include <cstring>
#include <map>
#include <random>

#include "load/export/guard.h"
#include "load/export/json.h"
#include "support/files.h"
#include "torchlink/torchlink.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

namespace {

using namespace torchlink;
using pt2::Json;

const std::string& parserName() {
  static const std::string name = c10::utils::get_env("TORCHLINK_FUZZ").value_or("");
  return name;
}

const test::TempFolder& scratch() {
  static const test::TempFolder folder;
  return folder;
}

void requireSame(const Value& first, const Value& second) {
  if (first.toByteArray() != second.toByteArray()) {
    std::abort();
  }
}

void readBytes(std::string_view data) {
  const Value value = Value::fromByteArray(test::bytesOfText(data));
  requireSame(value, Value::fromByteArray(value.toByteArray()));
  value.toString();
}

void readNpy(std::string_view data) {
  const Tensor tensor = TensorFiles::loadNpy(scratch().write("file", data));
  TensorFiles::saveNpy(scratch() / "file", tensor);
  requireSame(tensor, TensorFiles::loadNpy(scratch() / "file"));
}

void readSafetensors(std::string_view data) {
  const Path file = scratch().write("file", data);
  const Value tensors = TensorFiles::loadSafetensors(file);
  TensorFiles::saveSafetensors(file, tensors, TensorFiles::loadSafetensorsMetadata(file));
  requireSame(tensors, TensorFiles::loadSafetensors(file));
}

/// The input is a list of the program, its weights' description and its constants'. Anything else
/// is taken as the program's text.
void readExport(std::string_view data) {
  std::vector<std::string> texts{std::string(data), "{}", "{}"};
  if (const Json parts = Json::parse(data, nullptr, false);
      parts.is_array() && parts.size() == 3 && std::ranges::count(data, '[') < 5000) {
    texts = {parts[0].dump(), parts[1].dump(), parts[2].dump()};
  }
  std::string file;
  caffe2::serialize::PyTorchStreamWriter writer([&](const void* bytes, std::size_t count) {
    file.append(static_cast<const char*>(bytes), count);
    return count;
  });
  const auto add = [&](const std::string& name, const std::string& content) {
    writer.writeRecord(name, content.data(), content.size());
  };
  add("archive_format", "pt2");
  add("models/model.json", texts[0]);
  add("data/weights/model_weights_config.json", texts[1]);
  add("data/constants/model_constants_config.json", texts[2]);
  for (const char* number : {"0", "1", "2", "3"}) {
    add(std::string("data/weights/weight_") + number, std::string(1024, '\0'));
    add(std::string("data/constants/tensor_") + number, std::string(1024, '\0'));
  }
  writer.writeEndOfFile();
  // Optimizing would run libtorch's operators on the file's constants, and those are not ours.
  Module::load(test::bytesOfText(file), {.optimize = false}).toString();
}

void readGuard(std::string_view code) {
  const std::string leaf = R"({"type": null, "context": null, "children_spec": []})";
  static const Parameters parameters(
      Tree::parse(R"([1, {"type": "builtins.tuple", "context": "null", "children_spec": [)"
                  R"({"type": "builtins.tuple", "context": "null", "children_spec": [)" +
                  leaf + "," + leaf + "," + leaf + "," + leaf +
                  R"(]}, {"type": "builtins.dict", "context": "[]", "children_spec": []}]}])"),
      {"x", "a", "b", "n"});
  const pt2::Guard::Subject subjects[] = {{2, false}, {1, false}, {3, false}, {0, true}};
  const pt2::Guard guard(code, parameters, subjects);
  const Tensor one = Tensor::ones({1});
  for (const std::int64_t size : {std::int64_t{0}, std::int64_t{12}, std::int64_t{1} << 40}) {
    const std::vector<Value> arguments{one.expand({size, 3}), one.expand({size}),
                                       one.expand({1, 2, size}), size == 0 ? INT64_MIN : size};
    guard.holds(parameters.flatten({arguments, {}}));
  }
}

void collect(Json& json, std::vector<Json*>& all) {
  all.push_back(&json);
  if (json.is_structured()) {
    for (Json& item : json) {
      collect(item, all);
    }
  }
}

/// Changes one value of a JSON text, since most changes of bytes would only break its syntax.
std::string mutateJson(Json json, std::mt19937& random) {
  std::vector<Json*> all;
  collect(json, all);
  Json& chosen = *all[random() % all.size()];
  const Json extremes[] = {0,         -1,  2,       127,  1 << 30, INT64_MAX,
                           INT64_MIN, 0.5, nullptr, true, "",      Json::array()};
  if (chosen.is_string() && random() % 2 == 0) {
    std::string text = chosen;
    const std::size_t size = text.size();
    text.resize(size + 16);
    text.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(text.data()), size, text.size()));
    chosen = text;
  } else if (chosen.is_structured() && !chosen.empty() && random() % 2 == 0) {
    const auto item = std::next(chosen.begin(), static_cast<int>(random() % chosen.size()));
    if (chosen.is_array() && random() % 2 == 0) {
      chosen.push_back(Json(*item));
    } else {
      chosen.erase(item);
    }
  } else if (chosen.is_number() || random() % 8 == 0) {
    chosen = extremes[random() % std::size(extremes)];
  } else {
    std::erase_if(all, [&](const Json* other) { return other->type() != chosen.type(); });
    chosen = Json(*all[random() % all.size()]);
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::ignore);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto read = std::map<std::string, void (*)(std::string_view)>{
      {"bytes", readBytes},
      {"npy", readNpy},
      {"safetensors", readSafetensors},
      {"export", readExport},
      {"guard", readGuard}}.at(parserName());
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t most, unsigned seed) {
  std::mt19937 random(seed);
  if (parserName() == "export" && random() % 8 != 0) {
    Json json = Json::parse(data, data + size, nullptr, false);
    if (const std::string text = json.is_discarded() ? "" : mutateJson(std::move(json), random);
        !text.empty() && text.size() <= most) {
      std::ranges::copy(text, data);
      return text.size();
    }
  }
  return LLVMFuzzerMutate(data, size, most);
}
