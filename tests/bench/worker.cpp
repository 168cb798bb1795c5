// Serves the commands that workers.py describes, through Torchlink's C++ API.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "torchlink/torchlink.h"

namespace {

using namespace torchlink;
using Task = std::function<std::vector<float>()>;

struct Input {
  SharedMemory memory;
  DType dtype;
  Shape shape;
};

Task load(std::istream& words) {
  std::string file;
  Options options;
  words >> file >> options.maxBatch;
  const Module model = Module::load(Path(file), options);
  std::vector<Input> inputs;
  while (words >> file) {
    const Tensor input = TensorFiles::loadNpy(file);
    inputs.push_back({input.asDenseMemory(), input.dtype(), input.shape()});
  }
  return [model, inputs] {
    std::vector<Tensor> tensors;
    tensors.reserve(inputs.size());
    for (const Input& input : inputs) {
      tensors.push_back(Tensor::of(Source(input.memory.bytes, input.dtype), input.shape));
    }
    return model.forward(tensors).toVector<float>();
  };
}

double secondsPerCall(const Task& task, double budget, int callers) {
  task();
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [start] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  };
  std::atomic<std::int64_t> total = 0;
  const auto caller = [&] {
    std::int64_t calls = 0;
    do {
      task();
      ++calls;
    } while (elapsed() < budget);
    total += calls;
  };
  std::vector<std::thread> others(callers - 1);
  for (auto& thread : others) {
    thread = std::thread(caller);
  }
  caller();
  for (auto& thread : others) {
    thread.join();
  }
  return elapsed() / static_cast<double>(total);
}

}  // namespace

int main() try {
  Task task;
  std::cout << std::setprecision(9);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream words(line);
    std::string command;
    words >> command;
    if (command == "load") {
      task = load(words);
      for (const float element : task()) {
        std::cout << element << ' ';
      }
    } else {
      std::string name;
      double budget = 0;
      int callers = 1;
      words >> name >> budget >> callers;
      std::cout << secondsPerCall(task, budget, callers);
    }
    std::cout << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
