#include <torchlink/torchlink.h>

#include <iostream>

int main(int argc, char** argv) try {
  const auto model = torchlink::Module::load(argc > 1 ? argv[1] : "mlp.pt2");
  const auto input = torchlink::Tensor::of(std::vector<float>(64), {1, 64});
  std::cout << model.forward({input}).toVector<float>()[0] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
