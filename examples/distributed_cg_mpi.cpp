// Solves one system with a process for each GPU: mpirun -n 4 distributed_cg_mpi. MPI carries only the id.

#include "distributed_cg.hpp"

#include <mpi.h>

namespace nccl = cudaxx::nccl;

cudaxx::Result<bool> run() {
  int rank = 0;
  int size = 0;
  int rank_on_machine = 0;
  MPI_Comm machine{};
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &rank_on_machine);
  MPI_Comm_free(&machine);

  nccl::UniqueId id;
  if (rank == 0) id = CUDAXX_TRY(nccl::UniqueId::create());
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);

  // A launcher may show each process only its own GPU.
  const int devices = CUDAXX_TRY(cudaxx::Device::num_devices());
  const auto device = CUDAXX_TRY(cudaxx::Device::get_device(rank_on_machine % std::max(devices, 1)));
  const auto stream = CUDAXX_TRY(cudaxx::Stream::create(device));
  auto world = CUDAXX_TRY(nccl::Communicator::create(stream, id, rank, size));
  return distributed_cg::matches_one_rank({&world, 1});
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const cudaxx::Result<bool> right = run();
  if (!right) std::cerr << right.error() << '\n';
  if (!right.value_or(false)) MPI_Abort(MPI_COMM_WORLD, 1);
  MPI_Finalize();
}
