// Prints the widest vector instructions of this processor, and the float32 operations a second that
// the given number of threads reach with nothing but fused multiply-adds.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

namespace {

// More chains than latency x ports on current processors, and few enough for 16 registers.
constexpr int chains = 12;
constexpr int steps = 10'000'000;

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <class Vector>
[[gnu::always_inline]] inline void multiplyAdd() {
  volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown;
  const Vector term = Vector{} + unknown;
  Vector sums[chains];
#pragma GCC unroll chains
  for (Vector& sum : sums) {
    sum = Vector{} + unknown;
  }
  for (int step = 0; step < steps; ++step) {
#pragma GCC unroll chains
    for (Vector& sum : sums) {
      sum = sum * factor + term;
    }
  }
  Vector total{};
#pragma GCC unroll chains
  for (const Vector& sum : sums) {
    total += sum;
  }
  for (std::size_t lane = 0; lane < sizeof(Vector) / sizeof(float); ++lane) {
    unknown = total[lane];
  }
}

struct Isa {
  const char* name;
  int lanes;
  void (*run)();
};

void run128() { multiplyAdd<Floats4>(); }

#ifdef __x86_64__
[[gnu::target("avx2,fma")]] void runAvx2() { multiplyAdd<Floats8>(); }
[[gnu::target("avx512f")]] void runAvx512() { multiplyAdd<Floats16>(); }
#endif

Isa widestIsa() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return {"AVX-512", 16, runAvx512};
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {"AVX2", 8, runAvx2};
  }
#endif
  return {"128-bit", 4, run128};
}

}  // namespace

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::stoi(argv[1]) : 1;
  const Isa isa = widestIsa();
  double peak = 0;
  for (int attempt = 0; attempt < 20; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    std::vector<std::thread> team(threads);
    for (auto& thread : team) {
      thread = std::thread(isa.run);
    }
    for (auto& thread : team) {
      thread.join();
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    peak = std::max(peak, 2.0 * isa.lanes * chains * steps * threads / time.count());
  }
  std::printf("%s %g\n", isa.name, peak);
}
