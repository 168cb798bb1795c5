// Prints the five likeliest labels of photographs, with the model from export_resnet18.py.

#include <stb_image.h>
#include <torchlink/torchlink.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <sstream>

using namespace torchlink;

namespace {

// How this model's images were prepared when it was evaluated.
constexpr std::int64_t shortSide = 235;
constexpr std::int64_t crop = 224;
constexpr std::array mean{0.485F, 0.456F, 0.406F};
constexpr std::array deviation{0.229F, 0.224F, 0.225F};

/// Returns values from 0 to 1 as [3, height, width].
Tensor read(const std::string& file) {
  int width = 0;
  int height = 0;
  const std::unique_ptr<stbi_uc, void (*)(void*)> rgb(
      stbi_load(file.c_str(), &width, &height, nullptr, 3), stbi_image_free);
  if (!rgb) {
    throw std::runtime_error("cannot decode " + file + ": " + stbi_failure_reason());
  }
  const std::span bytes(rgb.get(), std::size_t{3} * width * height);
  return Tensor::of(bytes, {height, width, 3}).permute({2, 0, 1}).div(255);
}

Tensor centre(const Tensor& pixels, int dim, std::int64_t length) {
  const std::int64_t spare = std::max<std::int64_t>(0, pixels.shape()[dim] - length);
  const std::int64_t start = std::llrint(static_cast<double>(spare) / 2);
  return pixels.slice(dim, start, start + length);
}

/// Scales the shorter side, keeps the central square and normalizes it, as a batch of one.
Tensor prepare(const Tensor& pixels) {
  const std::int64_t shorter = std::min(pixels.shape()[1], pixels.shape()[2]);
  // Scaling the whole of a thin strip could take gigabytes.
  const Tensor middle = centre(centre(pixels, 1, 32 * shorter), 2, 32 * shorter);
  const std::int64_t height = middle.shape()[1] * shortSide / shorter;
  const std::int64_t width = middle.shape()[2] * shortSide / shorter;
  const Tensor scaled = middle.resize(height, width, "bicubic").clamp(0, 1);
  const Tensor square = centre(centre(scaled, 1, crop), 2, crop);
  return square.sub(Tensor::of(mean, {3, 1, 1})).div(Tensor::of(deviation, {3, 1, 1})).unsqueeze(0);
}

std::vector<std::string> labelsOf(const Module& model) {
  const Bytes bytes = model.extraFile("labels.txt");
  std::istringstream text(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  std::vector<std::string> labels;
  for (std::string line; std::getline(text, line);) {
    labels.push_back(line);
  }
  return labels;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::fputs("usage: classify MODEL IMAGE...\n", stderr);
    return 2;
  }
  const Module model = Module::load(argv[1]);
  const std::vector<std::string> labels = labelsOf(model);
  for (const char* file : std::span(argv, argc).subspan(2)) {
    const Value best = model.forward({prepare(read(file))}).softmax().topk(5);
    const auto chances = best.get("values").toTensor().toVector<float>();
    const auto classes = best.get("indices").toTensor().toVector<std::int64_t>();
    std::puts(file);
    for (std::size_t i = 0; i < chances.size(); ++i) {
      std::printf("%6.2f%%  %s\n", 100 * chances[i], labels.at(classes[i]).c_str());
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
