// Solves one system on all of this process's devices.

#include "distributed_cg.hpp"

cudaxx::Result<bool> run() {
  std::vector<cudaxx::Stream> streams;
  for (const cudaxx::Device device : CUDAXX_TRY(cudaxx::Device::devices())) {
    streams.push_back(CUDAXX_TRY(cudaxx::Stream::create(device)));
  }
  auto ranks = CUDAXX_TRY(cudaxx::nccl::Communicator::create_all(streams));
  return distributed_cg::matches_one_rank(ranks);
}

int main() {
  const cudaxx::Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  return right.value_or(false) ? 0 : 1;
}
