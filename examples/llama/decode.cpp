// Decodes tokens from a small model with seeded weights. One step is recorded as a graph, and replayed for each token.

#include "on_host.hpp"

#include <iostream>

int main() try {
  const auto stream = cudaxx::Stream::create(cudaxx::Device()).value();
  auto blas = cudaxx::cublas::Context::create(stream).value();
  llama::Model model(blas,
                     {.layers = 2, .heads = 2, .cached_heads = 1, .hidden = 192, .vocabulary = 300, .context = 40});
  llama::ModelOnHost host(model);
  const auto step = cudaxx::Graph::capture(stream, [&] { return model.step(); }).value();

  float error = 0;
  std::cout << "tokens:";
  for (int i = 0; i < model.sizes.context; ++i) {
    error = std::max(error, llama::checked_step(step, model, host));
    std::cout << ' ' << model.token.read().value();
  }
  // The logits are near 1, and a sum in another order may round an input to the next bfloat16.
  std::cout << "\nthe logits are within " << error << " of the host's\n";
  return error < 0.05F ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
