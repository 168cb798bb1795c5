#include "load/compiled/reader.h"

#include <c10/util/ScopeExit.h>
#include <c10/util/tempfile.h>
#include <omp.h>
#include <torch/csrc/inductor/aoti_package/model_package_loader.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <set>

#include "core/errors.h"
#include "core/extensions.h"
#include "core/threads.h"
#include "io/file.h"
#include "load/compiled/target.h"
#include "load/compiled/wrapper.h"
#include "load/export/convention.h"

namespace torchlink {
namespace {

constexpr std::string_view programsFolder = "data/aotinductor/";

// libtorch would unpack the package itself, but it trusts the entries' names, runs a compiler for
// the sources, and leaves its folder behind when it fails.
class Unpacked {
 public:
  explicit Unpacked(const Archive& archive) : Unpacked() {
    for (const std::string& record : archive.records()) {
      const Path relative = Path(std::u8string(record.begin(), record.end())).lexically_normal();
      if (relative.has_root_path() || *relative.begin() == "..") {
        fail(ErrorKind::Model, "the package is damaged: the record '", record, "' lies outside it");
      }
      if (record.starts_with("data/") && relative.extension() != ".cpp") {
        create_directories((path() / relative).parent_path());
        const c10::Storage content = archive.storage(record);
        OutputFile file(path() / relative);
        file.write({static_cast<const std::byte*>(content.data()), content.nbytes()});
        file.commit();
      }
    }
  }
  Unpacked(const Unpacked&) = delete;
  Unpacked& operator=(const Unpacked&) = delete;
  ~Unpacked() { remove(); }

  Path path() const { return folder_.name; }

  void remove() const {
    std::error_code ignored;
    remove_all(path(), ignored);
  }

 private:
  Unpacked() : folder_(c10::make_tempdir("torchlink-")) {}

  c10::TempDir folder_;
};

class Program {
 public:
  Program(std::shared_ptr<const Unpacked> files, const std::string& name, c10::Device device)
      : files_(std::move(files)),
        idleRunners_(std::size_t{2} * availableThreads()),
        loader_(files_->path().string(), name, /*run_single_threaded=*/false, idleRunners_,
                device.index()) {}

  void run(Stack& stack) {
    std::vector<at::Tensor> inputs;
    for (c10::IValue& input : stack) {
      inputs.push_back(std::move(input).toTensor());
    }
    stack.clear();
    // libtorch's own queue wakes nobody when a run fails.
    takeRunner();
    // The code may name a thread count. When OpenMP may adjust that, it keeps within our own.
    const int wasDynamic = omp_get_dynamic();
    omp_set_dynamic(omp_get_max_threads() == 1 ? 1 : wasDynamic);
    const auto restore = c10::make_scope_exit([&] {
      omp_set_dynamic(wasDynamic);
      returnRunner();
    });
    for (at::Tensor& output : loader_.run(inputs)) {
      stack.emplace_back(std::move(output));
    }
  }

 private:
  void takeRunner() {
    std::unique_lock lock(mutex_);
    runnerReturned_.wait(lock, [this] { return idleRunners_ > 0; });
    --idleRunners_;
  }

  void returnRunner() {
    const std::scoped_lock lock(mutex_);
    ++idleRunners_;
    runnerReturned_.notify_one();
  }

  std::shared_ptr<const Unpacked> files_;
  std::mutex mutex_;
  std::condition_variable runnerReturned_;
  std::size_t idleRunners_;
  torch::inductor::AOTIModelPackageLoader loader_;
};

std::vector<std::string> programNames(const Archive& archive) {
  std::set<std::string> unique;
  for (const std::string& record : archive.records()) {
    if (record.starts_with(programsFolder)) {
      const std::string rest = record.substr(programsFolder.size());
      unique.insert(rest.substr(0, rest.find('/')));
    }
  }
  std::vector<std::string> names(unique.begin(), unique.end());
  std::ranges::stable_partition(names, [](const std::string& name) { return name == "model"; });
  return names;
}

const std::string& recordOf(const Archive& archive, const std::string& program,
                            std::string_view ending) {
  const std::string folder = std::string(programsFolder) + program + '/';
  const auto found = std::ranges::find_if(archive.records(), [&](const std::string& record) {
    return record.starts_with(folder) && record.ends_with(ending);
  });
  if (found == archive.records().end()) {
    fail(ErrorKind::Model, "the package has no ", folder, '*', ending,
         "; make it with torch._inductor.aoti_compile_and_package and default settings");
  }
  return *found;
}

Method describeProgram(const Archive& archive, const std::string& name) {
  WrapperFacts facts = readWrapper(archive.text(recordOf(archive, name, "wrapper.cpp")));
  Parameters parameters(Tree::parse(facts.argumentTree), {});
  if (parameters.paths().size() != facts.inputs.size()) {
    fail(ErrorKind::Model, "the package has inputs that are not tensors, and does not record the ",
         "values that it baked in for them; compile a module that takes tensors alone");
  }
  Method method;
  method.name = name;
  method.convention = pt2::makeConvention({.parameters = std::move(parameters),
                                           .result = Tree::parse(facts.resultTree),
                                           .inputs = std::move(facts.inputs),
                                           .ranges = std::move(facts.ranges)});
  method.compiledWritesInput = std::move(facts.writesInput);
  method.compiledWritesState = facts.writesState;
  method.compiledParameters = facts.parameters;
  return method;
}

}  // namespace

std::vector<Method> readCompiled(const Archive& archive, const LoadSettings& settings) {
  if (settings.runnable && !settings.allowNativeCode) {
    fail(ErrorKind::Model, "this AOTInductor package holds native code, which can do whatever the ",
         "process can; if you trust it, load it with allowNativeCode(true) ",
         "(allow_native_code=True in Python)");
  }
  std::vector<Method> methods;
  for (const std::string& name : programNames(archive)) {
    if (settings.runnable) {
      checkTarget(archive.text(recordOf(archive, name, "wrapper_metadata.json")), settings.device);
      recordOf(archive, name, platform::isWindows ? ".pyd" : ".so");
    }
    methods.push_back(describeProgram(archive, name));
  }
  if (!settings.runnable) {
    return methods;
  }
  admitExtensions();
  const auto files = std::make_shared<const Unpacked>(archive);
  for (Method& method : methods) {
    static std::mutex loading;  // libtorch's loader parses into a static.
    const std::scoped_lock lock(loading);
    const auto program = std::make_shared<Program>(files, method.name, settings.device);
    method.compiled = [program](Stack& stack) { program->run(stack); };
  }
  // GPU kernels are read at their first use. Nothing else needs the files, even if we are killed.
  if (settings.device.is_cpu()) {
    files->remove();
  }
  return methods;
}

}  // namespace torchlink
