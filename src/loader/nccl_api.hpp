#pragma once

// Every NCCL entry point that cudaxx calls, by its exact exported name.

#include "loader/entry.hpp"

#include <nccl.h>

namespace cudaxx::api {

CUDAXX_ENTRY(nccl, ncclGetUniqueId);
CUDAXX_ENTRY(nccl, ncclGetLastError);
CUDAXX_ENTRY(nccl, ncclCommInitRankConfig);
CUDAXX_ENTRY(nccl, ncclCommGetAsyncError);
CUDAXX_ENTRY(nccl, ncclCommFinalize);
CUDAXX_ENTRY(nccl, ncclCommDestroy);
CUDAXX_ENTRY(nccl, ncclCommAbort);
CUDAXX_ENTRY(nccl, ncclGroupStart);
CUDAXX_ENTRY(nccl, ncclGroupEnd);
CUDAXX_ENTRY(nccl, ncclAllReduce);
CUDAXX_ENTRY(nccl, ncclReduce);
CUDAXX_ENTRY(nccl, ncclBroadcast);
CUDAXX_ENTRY(nccl, ncclAllGather);
CUDAXX_ENTRY(nccl, ncclReduceScatter);
CUDAXX_ENTRY(nccl, ncclSend);
CUDAXX_ENTRY(nccl, ncclRecv);

}  // namespace cudaxx::api
