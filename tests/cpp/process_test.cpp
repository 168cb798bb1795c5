// What a model does to its process: threads, exit, fork, libraries and temporary files.

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <latch>
#include <thread>

#include "support/cases.h"
#include "support/compare.h"
#include "support/errors.h"
#include "support/files.h"
#include "torchlink/torchlink.h"

namespace torchlink::test {
namespace {

using namespace std::chrono_literals;

template <class Work>
void onThreads(int count, const Work& work) {
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int i = 0; i < count; ++i) {
    threads.emplace_back(work);
  }
}

std::ptrdiff_t liveThreads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// Large enough to be worth several threads.
Tensor largeBatch() { return Tensor::randn({2000, 64}, 1); }

// Each of these tests runs its statement in a new process.
class Process : public testing::Test {
 protected:
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

TEST(Threads, ShareOneModule) {
  const Module model = Module::load(casesFolder() / "basics/mlp.pt2");
  for (const Tensor& input : {Tensor::randn({1, 64}, 1), largeBatch()}) {
    const Tensor expected = model.forward({input});
    onThreads(8, [&] {
      for (int i = 0; i < 10; ++i) {
        EXPECT_TRUE(matches(model.forward({input}), expected, 1e-5));
      }
    });
  }
}

TEST(Threads, KeepNoWorkersOfTheirOwn) {
  const int cores = static_cast<int>(std::thread::hardware_concurrency());
  const int callers = 8 * cores;
  const Module graph = Module::load(casesFolder() / "basics/mlp.pt2");
  const Module compiled =
      Module::load(casesFolder() / "compiled/masked.pt2", {.allowNativeCode = true});
  const auto work = [&] {
    graph.forward({largeBatch().add(1)});
    compiled.call(
        {Tensor::ones({4096, 4}), Tensor::ones({4096, 3, 2, 2}), Tensor::ones({4097, 1})});
  };
  work();
  const std::ptrdiff_t before = liveThreads();
  std::latch called(callers);
  std::atomic<std::ptrdiff_t> during;
  std::latch counted(callers);
  onThreads(callers, [&] {
    work();
    called.arrive_and_wait();
    during = liveThreads();
    counted.arrive_and_wait();
  });
  // Each of the two models has up to a worker for each core.
  EXPECT_LE(during, before + callers + (std::ptrdiff_t{4} * cores));
}

TEST(Threads, TakeTurnsOnAModelWithState) {
  const Module script = Module::load(casesFolder() / "scripts/counter.pt");
  const Module compiled =
      Module::load(casesFolder() / "compiled/accumulator.pt2", {.allowNativeCode = true});
  onThreads(8, [&] {
    for (int i = 0; i < 500; ++i) {
      const Value result = script.call({Tensor::ones({2})});
      EXPECT_EQ(result.get(1).toTensor().toVector<double>().front(), result.get(0).toDouble());
      compiled.forward({Tensor::ones({2})});
    }
  });
  EXPECT_EQ(script.method("count").call({}).toLong(), 4000);
  EXPECT_EQ(compiled.forward({Tensor::zeros({2})}).toVector<float>().front(), 8001);
}

void callInForkedChild() {
  const Module model = Module::load(casesFolder() / "basics/mlp.pt2");
  const Tensor expected = model.forward({largeBatch()});
  if (fork() == 0) {
    alarm(30);
    std::_Exit(matches(model.forward({largeBatch()}), expected, 1e-5) ? 3 : 1);
  }
  int status = 0;
  wait(&status);
  std::_Exit(WEXITSTATUS(status));
}

TEST_F(Process, RunsAModelAfterAFork) {
  EXPECT_EXIT(callInForkedChild(), testing::ExitedWithCode(3), "");
}

void exitWhileBusy() {
  const Path path = casesFolder() / "basics/mlp.pt";
  for (int i = 0; i < 4; ++i) {
    std::thread([=] {
      while (true) {
        Module::load(path).forward({largeBatch()});
      }
    }).detach();
  }
  std::this_thread::sleep_for(300ms);
  expectExit();
  std::exit(7);
}

TEST_F(Process, ExitsWhileThreadsLoadAndRun) {
  for (int trial = 0; trial < 3; ++trial) {
    EXPECT_EXIT(exitWhileBusy(), testing::ExitedWithCode(7), "");
  }
}

void runWithLibrary(const Path& library, const std::string& name) {
  Torchlink::loadLibrary(library);
  Torchlink::loadLibrary(library);
  const Value call = readCase(casesFolder() / "custom" / (name + ".call"));
  int right = 0;
  for (const char* ending : {".pt2", ".pt"}) {
    const Module model = Module::load(casesFolder() / "custom" / (name + ending));
    right += matches(model.call(call.get(0).items()), call.get(1), 1e-6) ? 1 : 0;
  }
  std::_Exit(right);
}

TEST_F(Process, RunsACustomOperatorOnceItsLibraryIsLoaded) {
  EXPECT_EXIT(runWithLibrary(SHIFT_LIBRARY, "shift"), testing::ExitedWithCode(2), "");
}

TEST_F(Process, RunsTorchvisionsNms) {
  const Bytes path = readFile(casesFolder() / "custom/torchvision-library");
  const std::string library(reinterpret_cast<const char*>(path.data()), path.size());
  EXPECT_EXIT(runWithLibrary(library, "nms"), testing::ExitedWithCode(2), "");
}

TEST(LoadLibrary, NamesAFileThatIsNoLibrary) {
  EXPECT_ERROR(Torchlink::loadLibrary("nowhere.so"), FileNotFound, "nowhere.so");
  EXPECT_ERROR(Torchlink::loadLibrary(casesFolder() / "basics/mlp.pt"), Model, "mlp.pt");
}

void loadPackageWithTempFolder() {
  const Path path = casesFolder() / "compiled/accumulator.pt2";
  bool clean = false;
  {
    const TempFolder folder;
    setenv("TMPDIR", folder.path().c_str(), 1);
    const Module model = Module::load(path, {.allowNativeCode = true});
    clean = model.forward({Tensor::ones({2})}).numel() == 2 && is_empty(folder.path());
  }
  std::_Exit(clean ? 3 : 1);
}

TEST_F(Process, KeepsNoTemporaryFilesOfAPackage) {
  EXPECT_EXIT(loadPackageWithTempFolder(), testing::ExitedWithCode(3), "");
}

}  // namespace
}  // namespace torchlink::test
