#include <cudaxx/nccl.hpp>

#include "faults/sweep.hpp"

SWEEP("a communicator, its operations and a group") {
  namespace nccl = cudaxx::nccl;
  auto ranks = CUDAXX_TRY(nccl::Communicator::create_all({&s.stream, 1}));
  const auto x = s.slot<float>(0);
  const auto y = s.slot<float>(1);
  CUDAXX_TRY(nccl::all_reduce(ranks[0], x, y));
  CUDAXX_TRY(
      nccl::group([&] { return nccl::send(ranks[0], x, 0).and_then([&] { return nccl::receive(ranks[0], y, 0); }); }));
  return ranks[0].synchronize();
}

SWEEP("joining every device") {
  std::vector<cudaxx::Stream> streams;
  for (const cudaxx::Device device : CUDAXX_TRY(cudaxx::Device::devices()))
    streams.push_back(CUDAXX_TRY(cudaxx::Stream::create(device)));
  return cudaxx::nccl::Communicator::create_all(streams);
}
