// Copies of vectors and matrices between the host and the device.
#include <utility>

#include "emulator/cublas/call.hpp"
#include "emulator/model/copy.hpp"

namespace cudaxx::emulator {
namespace {

enum class Toward { device, host };

/// With no stream, it waits.
cublasStatus_t transfer_matrix(const char* name, Toward side, Index rows, Index cols, Index item, const void* from,
                               Index from_ld, void* to, Index to_ld, std::optional<CUstream> handle = {}) {
  const auto transfer = [&] {
    if (rows < 0 || cols < 0 || item <= 0 || from_ld <= 0 || to_ld <= 0) throw BlasFailure{CUBLAS_STATUS_INVALID_VALUE};
    bind_context_for_blas();
    const auto bytes = [&](Index count) { return static_cast<std::size_t>(count) * static_cast<std::size_t>(item); };
    Copy copy{{CU_MEMORYTYPE_UNIFIED, address_of(to), bytes(to_ld)},
              {CU_MEMORYTYPE_UNIFIED, address_of(from), bytes(from_ld)},
              bytes(rows),
              static_cast<std::size_t>(cols)};
    (side == Toward::device ? copy.to : copy.from).type = CU_MEMORYTYPE_DEVICE;
    if (from_ld == rows && to_ld == rows) copy.width *= std::exchange(copy.height, 1);
    const auto stream = healthy_stream(handle.value_or(nullptr));
    enqueue_copy(stream, copy);
    if (!handle || (copy.to.is_pageable() && !stream->capture)) wait_for(stream);
  };
  return enter_blas(name, transfer, CUBLAS_STATUS_MAPPING_ERROR);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

/// The four functions toward one side, for one type of size. A vector is a matrix of one row.
#define CUDAXX_TRANSFERS(verb, side, Size, suffix)                                                                  \
  cublasStatus_t cublas##verb##Vector##suffix(Size n, Size item, const void* from, Size from_inc, void* to,         \
                                              Size to_inc) {                                                        \
    return transfer_matrix(__func__, side, 1, n, item, from, from_inc, to, to_inc);                                 \
  }                                                                                                                 \
  cublasStatus_t cublas##verb##VectorAsync##suffix(Size n, Size item, const void* from, Size from_inc, void* to,    \
                                                   Size to_inc, cudaStream_t stream) {                              \
    return transfer_matrix(__func__, side, 1, n, item, from, from_inc, to, to_inc, stream);                         \
  }                                                                                                                 \
  cublasStatus_t cublas##verb##Matrix##suffix(Size rows, Size cols, Size item, const void* from, Size from_ld,      \
                                              void* to, Size to_ld) {                                               \
    return transfer_matrix(__func__, side, rows, cols, item, from, from_ld, to, to_ld);                             \
  }                                                                                                                 \
  cublasStatus_t cublas##verb##MatrixAsync##suffix(Size rows, Size cols, Size item, const void* from, Size from_ld, \
                                                   void* to, Size to_ld, cudaStream_t stream) {                     \
    return transfer_matrix(__func__, side, rows, cols, item, from, from_ld, to, to_ld, stream);                     \
  }

CUDAXX_TRANSFERS(Set, Toward::device, int, )
CUDAXX_TRANSFERS(Get, Toward::host, int, )
CUDAXX_TRANSFERS(Set, Toward::device, int64_t, _64)
CUDAXX_TRANSFERS(Get, Toward::host, int64_t, _64)
