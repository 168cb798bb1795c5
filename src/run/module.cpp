#include "torchlink/module.h"

#include <algorithm>
#include <ranges>

#include "core/devices.h"
#include "core/errors.h"
#include "core/exit.h"
#include "core/platform.h"
#include "core/threads.h"
#include "io/file.h"
#include "load/formats.h"
#include "load/load.h"
#include "optimize/optimize.h"
#include "run/executor.h"

namespace torchlink {
namespace {

struct LoadedFile {
  std::string format;
  std::vector<Executor> methods;
  std::map<std::string, Bytes, std::less<>> extraFiles;
};

// Freeing a graph unregisters it from libtorch's tables, which must still exist.
void destroy(const LoadedFile* file) {
  const InsideLibtorch inside;
  delete file;
}

std::shared_ptr<const LoadedFile> prepare(const std::shared_ptr<Input>& input,
                                          const Options& options) {
  const auto runtime = std::make_shared<Runtime>();
  runtime->device = openDevice(options.device);
  runtime->maxThreads = options.threads;
  runtime->weights = static_cast<std::int64_t>(input->size() / sizeof(float));

  Model model = loadModel(input, {runtime->device, options.optimize, options.allowNativeCode});
  const std::shared_ptr<LoadedFile> file(
      new LoadedFile{std::move(model.format), {}, std::move(model.extraFiles)}, destroy);
  for (Method& method : model.methods) {
    if (options.optimize && method.graph && runtime->device.is_cpu()) {
      optimize(method.graph);
    }
    file->methods.emplace_back(std::move(method), runtime);
  }
  return file;
}

// Runs a job and puts `operation` before the message of whatever it throws.
template <class Job>
auto naming(std::string_view operation, const Job& job) {
  try {
    return job();
  } catch (const Error& error) {
    fail(error.kind(), operation, ": ", error.what());
  } catch (const std::exception&) {
    rethrowAsError(operation, ErrorKind::Model);
  }
}

// TorchScript records no dtypes, so NumPy's default one is found out only by an operator.
void blameFloat64(const Error& error, const std::vector<Value>& arguments, const Value& keywords) {
  const auto isFloat64 = [](const Value& value) {
    return value.kind() == ValueKind::Tensor && value.toTensor().isDefined() &&
           value.toTensor().dtype() == DType::Float64;
  };
  const std::string_view message = error.what();
  const std::string_view cause = message.substr(0, message.find('\n'));
  const bool aboutFloat64 = cause.find("ouble") != std::string_view::npos ||
                            cause.find("float64") != std::string_view::npos;
  if (error.kind() == ErrorKind::Model && aboutFloat64 &&
      (std::ranges::any_of(arguments, isFloat64) ||
       (keywords.kind() == ValueKind::Dict && std::ranges::any_of(keywords.items(), isFloat64)))) {
    fail(ErrorKind::WrongType, "an input has dtype float64, which the model does not take; ",
         "convert it first, with Tensor.to or NumPy's astype: ", message);
  }
}

std::string listed(const std::vector<std::string>& names) {
  return names.empty() ? "none" : c10::Join(", ", names);
}

}  // namespace

struct Module::Data {
  std::shared_ptr<const LoadedFile> file;
  const Executor& method;

  static Module load(std::string_view operation, const std::shared_ptr<Input>& input,
                     const Options& options) {
    if (options.threads < 0) {
      fail(ErrorKind::InvalidArgument, "option 'threads' is ", options.threads,
           ", expected a positive number, or 0 for all cores");
    }
    std::shared_ptr<const LoadedFile> file;
    const Demand demand{static_cast<std::int64_t>(input->size() / sizeof(float)), options.threads};
    naming(operation, [&] { runBounded(demand, [&] { file = prepare(input, options); }); });
    platform::releaseFreeMemory();  // The weights that packed ones replaced.
    return Module(std::make_shared<const Data>(Data{file, file->methods.front()}));
  }
};

Module Module::load(const Path& path, const Options& options) {
  const std::string operation = "load '" + textOf(path) + "'";
  if (std::error_code ignored; is_directory(path, ignored)) {
    fail(ErrorKind::Io, operation, ": expected a model file, but this is a folder; ", howToExport);
  }
  return Data::load(operation, inputFrom(path), options);
}

Module Module::load(ByteView bytes, const Options& options) {
  return Data::load("load", inputFrom(bytes), options);
}

Module Module::load(const Reader& stream, const Options& options) {
  return Data::load("load", inputFrom(stream), options);
}

Tensor Module::forward(const std::vector<Tensor>& inputs) const {
  const Value result = call({inputs.begin(), inputs.end()});
  if (result.kind() == ValueKind::Tensor) {
    return result.toTensor();
  }
  // A classifier from transformers gives its logits as the only field of a ModelOutput.
  const bool isContainer = result.kind() > ValueKind::Tensor;
  if (isContainer && result.size() == 1 && result.items()[0].kind() == ValueKind::Tensor) {
    return result.items()[0].toTensor();
  }
  fail(ErrorKind::WrongType, "forward: expected the model to give one tensor, but it gives ",
       signature().output().toString(), "; use call()");
}

Value Module::call(const std::vector<Value>& arguments) const { return callMixed(arguments, {}); }

Value Module::callNamed(const Value& keywords) const { return callMixed({}, keywords); }

Value Module::callMixed(const std::vector<Value>& arguments, const Value& keywords) const {
  const Executor& method = data_->method;
  return naming(method.name() == "model" ? "forward" : std::string_view(method.name()), [&] {
    if (keywords.kind() != ValueKind::None && keywords.kind() != ValueKind::Dict) {
      fail(ErrorKind::WrongType, "the named inputs are ", nameOf(keywords.kind()),
           ", expected a dict");
    }
    try {
      return method.call({arguments, keywords});
    } catch (const Error& error) {
      blameFloat64(error, arguments, keywords);
      throw;
    }
  });
}

Module Module::method(std::string_view name) const {
  const std::vector<Executor>& methods = data_->file->methods;
  const auto found = std::ranges::find(methods, name, &Executor::name);
  if (found == methods.end()) {
    fail(ErrorKind::MissingKey, "there is no method '", name, "', the model has ",
         listed(methodNames()));
  }
  return Module(std::make_shared<const Data>(Data{data_->file, *found}));
}

std::vector<std::string> Module::methodNames() const {
  std::vector<std::string> names;
  std::ranges::transform(data_->file->methods, std::back_inserter(names), &Executor::name);
  return names;
}

Signature Module::signature() const {
  return guarded("signature", ErrorKind::Model, {}, [&] { return data_->method.signature(); });
}

std::vector<std::string> Module::extraFileNames() const {
  const auto names = std::views::keys(data_->file->extraFiles);
  return {names.begin(), names.end()};
}

Bytes Module::extraFile(std::string_view name) const {
  const auto found = data_->file->extraFiles.find(name);
  if (found == data_->file->extraFiles.end()) {
    fail(ErrorKind::MissingKey, "there is no extra file '", name, "', the model has ",
         listed(extraFileNames()));
  }
  return found->second;
}

std::string Module::toString() const {
  return data_->file->format + " model, method '" + data_->method.name() + "'\n" +
         signature().toString();
}

}  // namespace torchlink
