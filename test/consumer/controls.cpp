// A user's test with no framework: it links cudaxx-testing and plans a fault.

#include <cudaxx/cudaxx.hpp>
#include <cudaxx/testing/emulator.hpp>

int main() {
  const auto stream = cudaxx::Stream::create(cudaxx::Device()).value();
  cudaxx::testing::emulator::fail_nth_call(1).value();
  return !stream.synchronize() && stream.synchronize() ? 0 : 1;
}
