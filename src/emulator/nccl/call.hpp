// The way into the emulator's NCCL.
#pragma once

#include "emulator/model/entry.hpp"
#include "emulator/model/ranks.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop

namespace cudaxx::emulator::nccl {

/// What `ncclGetLastError` gives on this thread.
inline std::string& last_error() {
  thread_local std::string text;
  return text;
}

/// Runs one call. A refusal is `ncclInvalidArgument`, and any other failure `ncclUnhandledCudaError`.
inline ncclResult_t enter_nccl(const char* name, Body body, OnFault on_fault = OnFault::skip) noexcept {
  const auto explained = [&] {
    last_error().clear();
    last_refusal().clear();
    try {
      body();
    } catch (const Failure&) {
      last_error() = last_refusal();
      throw;
    }
  };
  try {
    return static_cast<ncclResult_t>(run_call(Api::nccl, name, on_fault, explained));
  } catch (const Failure& failure) {
    const bool is_refusal = failure.status == CUDA_ERROR_INVALID_VALUE || failure.status == CUDA_ERROR_INVALID_HANDLE;
    return is_refusal ? ncclInvalidArgument : ncclUnhandledCudaError;
  }
}

}  // namespace cudaxx::emulator::nccl
