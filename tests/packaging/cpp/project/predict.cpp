#include <torchlink/torchlink.h>

#include <iostream>

int main(int /*argc*/, char** argv) {
  try {
    const auto model = torchlink::Module::load(torchlink::Path(argv[1]));
    std::cout << model.forward({torchlink::Tensor::ones({1, 64})}).toVector<float>().at(0) << '\n';
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
