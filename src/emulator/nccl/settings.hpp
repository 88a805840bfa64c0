// What the emulator's NCCL takes from the environment. Like NCCL, it reads each variable once.
#pragma once

namespace cudaxx::emulator::nccl {

/// The version that it plays, as `ncclGetVersion` gives it. Fails if `CUDAXX_EMULATOR_NCCL_VERSION` is malformed.
int played_version();

/// Adds the settings in the file `NCCL_CONF_FILE` to the environment. Those that are there already stay.
void read_configuration_file();

/// Whether `NCCL_COMM_BLOCKING` makes every communicator block, whatever its own configuration says.
bool is_made_to_block();

}  // namespace cudaxx::emulator::nccl
