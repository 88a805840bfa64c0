// A token of the example's language model, as a replayed graph, at the shapes of a 135M and a 1B model.

#include "../examples/llama/on_host.hpp"
#include "harness.hpp"

namespace {

/// The time is the mean over a whole context.
void decode(const bench::Run& run, const std::string& name, const llama::Sizes& sizes, double most_seconds) {
  const cudaxx::Stream& stream = run.stream();
  auto blas = cudaxx::cublas::Context::create(stream).value();
  llama::Model model(blas, sizes);
  const auto step = cudaxx::Graph::capture(stream, [&] { return model.step(); }).value();
  llama::ModelOnHost host(model);
  bench::require(llama::checked_step(step, model, host) < 0.25F, name + " is wrong");

  const auto whole_context = [&] {
    model.length.write(0).value();
    for (int token = 0; token < sizes.context; ++token) step.launch(stream).value();
  };
  auto timings = bench::take_turns(stream, {{"cudaxx", whole_context}}, {.turns = 3});
  for (double& seconds : timings[0].turns) seconds /= sizes.context;
  timings.push_back({"aim", std::vector(timings[0].turns.size(), most_seconds)});
  run.report({.group = "decode", .name = name, .timings = timings, .target = 1});
}

}  // namespace

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("decode")) return 0;
  decode(run, "a token of 135M", {30, 9, 3, 1536, 49152, 128}, 620e-6);
  decode(run, "a token of 1B", {16, 32, 8, 8192, 128256, 128}, 1200e-6);
}
