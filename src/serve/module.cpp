#include "torchlink/module.h"

#include <algorithm>
#include <atomic>
#include <ranges>

#include "core/access.h"
#include "core/containers.h"
#include "core/devices.h"
#include "core/errors.h"
#include "core/exit.h"
#include "core/options.h"
#include "core/platform.h"
#include "core/text.h"
#include "core/threads.h"
#include "run/profiler.h"
#include "serve/comparison.h"
#include "serve/prepare.h"
#include "serve/server.h"

namespace torchlink {

struct LoadedFile {
  std::string format;
  std::string precision;
  std::map<std::string, Bytes, std::less<>> extraFiles;
  std::shared_ptr<Server> server;
};

namespace {

std::atomic<std::uint64_t> handles;

// Freeing a graph unregisters it from libtorch's tables, which must still exist.
void destroy(const Server* server) {
  const InsideLibtorch inside;
  delete server;
}

LoadedFile prepare(const std::shared_ptr<Input>& input, const Options& options) {
  const auto runtime = std::make_shared<Runtime>();
  runtime->device = openDevice(options.device);
  runtime->maxThreads = options.threads;
  runtime->weights = static_cast<std::int64_t>(input->size() / sizeof(float));

  Model model = loadModel(input, {runtime->device, options.optimize, options.allowNativeCode});
  runtime->precision = optimizeAll(model, options, runtime->device);
  std::vector<Executor> methods;
  methods.reserve(model.methods.size());
  for (Method& method : model.methods) {
    methods.emplace_back(std::move(method), runtime);
  }
  return {std::move(model.format),
          describePrecision(runtime->precision, options, runtime->device),
          std::move(model.extraFiles),
          {new Server(std::move(methods), runtime->stateful, options), destroy}};
}

std::string listed(const std::vector<std::string>& names) {
  return names.empty() ? "none" : c10::Join(", ", names);
}

}  // namespace

struct Module::Data {
  std::shared_ptr<const LoadedFile> file;
  const Executor& method;
  /// Tells this handle's async calls from those of others. An address could be reused.
  std::uint64_t number = ++handles;

  Server& server() const { return *file->server; }

  static Module load(std::string_view operation, const std::shared_ptr<Input>& input,
                     const Options& options) {
    std::shared_ptr<const LoadedFile> file;
    try {
      check(options);
      runBounded({static_cast<std::int64_t>(input->size() / sizeof(float)), options.threads},
                 [&] { file = std::make_shared<const LoadedFile>(prepare(input, options)); });
    } catch (const std::exception&) {
      rethrowNamed(operation, ErrorKind::Model);
    }
    // The weights that packed ones replaced. A small model frees too little to pay for the sweep.
    if (input->size() > std::size_t{4} << 20) {
      platform::releaseFreeMemory();
    }
    return Module(std::make_shared<const Data>(Data{file, file->server->methods().front()}));
  }
};

Module Module::load(const Path& path, const Options& options) {
  const std::string operation = "load '" + textOf(path) + "'";
  return Data::load(operation, openModel(operation, path), options);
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
  if (isContainer(result) && result.size() == 1 && result.items()[0].kind() == ValueKind::Tensor) {
    return result.items()[0].toTensor();
  }
  fail(ErrorKind::WrongType, "forward: expected the model to give one tensor, but it gives ",
       signature().output().toString(), "; use call()");
}

Value Module::call(const std::vector<Value>& arguments) const { return callMixed(arguments, {}); }

Value Module::callNamed(const Value& keywords) const { return callMixed({}, keywords); }

Value Module::callMixed(const std::vector<Value>& arguments, const Value& keywords) const {
  return data_->server().call(data_->method, {arguments, keywords}, nullptr, nullptr);
}

Value Module::callInterruptibly(const std::vector<Value>& arguments, const Value& keywords,
                                const std::function<bool()>& interrupted) const {
  return data_->server().call(data_->method, {arguments, keywords}, &interrupted, nullptr);
}

Call Module::callAsync(const std::vector<Value>& arguments, const Value& keywords) const {
  return detail::Access::make<Call>(
      {data_->server().start(data_->method, {arguments, keywords}, data_->number)});
}

void Module::cancelPending() const { data_->server().cancelAll(data_->number); }

Profile Module::profile(const std::vector<Value>& arguments, const Value& keywords) const {
  const auto profiler = std::make_shared<Profiler>();
  data_->server().call(data_->method, {arguments, keywords}, nullptr, profiler);
  return profiler->finish();
}

Comparison Module::compare(const Module& reference, const std::vector<Value>& arguments,
                           const Value& keywords) const {
  const auto run = [&](const Module& model) {
    return model.callMixed(deepCopy(Value::list(arguments)).items(), deepCopy(keywords));
  };
  const Value result = run(*this);
  return compareResults(result, run(reference));
}

Stats Module::stats() const { return data_->server().stats(); }

Module Module::method(std::string_view name) const {
  const std::vector<Executor>& methods = data_->server().methods();
  const auto found = std::ranges::find(methods, name, &Executor::name);
  if (found == methods.end()) {
    fail(ErrorKind::MissingKey, "there is no method '", name, "', the model has ",
         listed(methodNames()));
  }
  return Module(std::make_shared<const Data>(Data{data_->file, *found}));
}

std::vector<std::string> Module::methodNames() const {
  std::vector<std::string> names;
  std::ranges::transform(data_->server().methods(), std::back_inserter(names), &Executor::name);
  return names;
}

Signature Module::signature() const {
  return guarded("signature", ErrorKind::Model, {}, [&] { return data_->method.signature(); });
}

Value Module::sampleInputs(const Value& sizes) const {
  try {
    const InsideLibtorch inside;
    Value inputs =
        data_->method.sample(sizes.kind() == ValueKind::None ? Value::dict({}, {}) : sizes);
    data_->method.bind({{}, inputs});
    return inputs;
  } catch (const std::exception&) {
    rethrowNamed("sample inputs", ErrorKind::Model);
  }
}

Precision Module::precision() const { return data_->method.precision(); }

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
  return data_->file->format + " model, method '" + data_->method.name() + "', in " +
         data_->file->precision + "\n" + signature().toString();
}

}  // namespace torchlink
