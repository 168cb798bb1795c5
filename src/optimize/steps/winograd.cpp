#include "optimize/steps/winograd.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "optimize/steps/buffers.h"

namespace torchlink::optimizer {
namespace {

/// Enough tiles to use each weight that is loaded several times, and few enough for L2.
constexpr std::int64_t blockTiles = 30;
constexpr std::int64_t fewestTiles = 16;

/// Returns the 36 x 9 matrix that evaluates a filter at each pair of points, and scales the values
/// for interpolation.
at::Tensor filterTransform() {
  constexpr double a = kernels::winogradInner;
  constexpr double b = kernels::winogradOuter;
  std::vector<double> rows{1 / (a * a * b * b), 0, 0};
  for (const auto& [p, other] : {std::pair(a, b), {-a, b}, {b, a}, {-b, a}}) {
    const double scale = 1 / (2 * p * p * (p * p - other * other));
    rows.insert(rows.end(), {scale, scale * p, scale * p * p});
  }
  rows.insert(rows.end(), {0, 0, 1});
  const at::Tensor axis = at::tensor(rows, at::kDouble).view({6, 3});
  return at::kron(axis, axis);
}

}  // namespace

bool WinogradWeights::suits(const at::Tensor& weight) {
  const auto fits = [](std::int64_t channels) {
    return channels >= 32 && channels <= 256 && channels % 16 == 0;
  };
  // A filter that counts or averages, as on a mask, is relied on for exact results.
  const auto looksLearned = [&] {
    return weight.min().item<float>() < 0 && weight.max().item<float>() > 0 &&
           !weight.equal(weight.round());
  };
  return fits(weight.size(0)) && fits(weight.size(1)) && weight.size(2) == 3 &&
         weight.size(3) == 3 && looksLearned();
}

WinogradWeights::WinogradWeights(const at::Tensor& matrix, const kernels::Kernels& isa,
                                 WeightMemory& memory)
    : isa_(isa), data_(memory.allocate(4 * matrix.numel())) {
  const std::int64_t columns = matrix.size(0);
  const std::int64_t depth = matrix.size(1) / 9;
  const at::Tensor taps = matrix.unflatten(1, {9, depth}).transpose(0, 1).reshape({9, -1});
  const at::Tensor points = filterTransform().mm(taps.to(at::kDouble)).to(at::kFloat);
  for (std::int64_t i = 0; i < 36; ++i) {
    const std::int64_t offset = i * columns * depth;
    isa.pack({floatsOf(points) + offset, depth, columns, 1, depth},
             {0, at::divup(columns, isa.panel)}, data_.get() + offset);
  }
}

bool WinogradWeights::convolve(kernels::Product product, std::int64_t images) const {
  const auto [y, x] = *product.window;
  const std::int64_t tiles = at::divup(y.output, 4) * at::divup(x.output, 4);
  if (tiles < fewestTiles || 8 * tiles > y.output * x.output) {
    return false;
  }
  product.weights = data_.get();
  std::atomic<bool> accurate = true;
  const std::int64_t floats = blockTiles * 36 * (product.depth + product.columns);
  parallelWithScratch(
      images * tiles, fewestTiles / 2, floats, [&](kernels::Range part, float* scratch) {
        const std::int64_t count = part.end - part.begin;
        const std::int64_t block = at::divup(count, at::divup(count, blockTiles));
        for (std::int64_t first = part.begin; first < part.end && accurate; first += block) {
          if (!isa_.convolveTiles(product, {first, std::min(first + block, part.end)}, scratch)) {
            accurate = false;
          }
        }
      });
  return accurate;
}

}  // namespace torchlink::optimizer
