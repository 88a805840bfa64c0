// Names and texts of the driver's statuses. These calls are never counted or failed.
#include <cstring>

#include "emulator/model/entry.hpp"

namespace {

struct Status {
  CUresult code;
  const char* name;
  const char* text;
};

#define CUDAXX_STATUS(code, text) {code, #code, text}
constexpr Status statuses[] = {
    CUDAXX_STATUS(CUDA_SUCCESS, "no error"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    CUDAXX_STATUS(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    CUDAXX_STATUS(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    CUDAXX_STATUS(CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    CUDAXX_STATUS(CUDA_ERROR_DEVICE_UNAVAILABLE, "the device is busy or unavailable"),
    CUDAXX_STATUS(CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_CONTEXT, "invalid device context"),
    CUDAXX_STATUS(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image is available for the device"),
    CUDAXX_STATUS(CUDA_ERROR_ECC_UNCORRECTABLE, "uncorrectable ECC error"),
    CUDAXX_STATUS(CUDA_ERROR_UNSUPPORTED_LIMIT, "limit is not supported on this architecture"),
    CUDAXX_STATUS(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "peer access is not supported between these two devices"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_PTX, "a PTX JIT compilation failed"),
    CUDAXX_STATUS(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX version is not supported"),
    CUDAXX_STATUS(CUDA_ERROR_FILE_NOT_FOUND, "file not found"),
    CUDAXX_STATUS(CUDA_ERROR_OPERATING_SYSTEM, "an operating system call failed"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    CUDAXX_STATUS(CUDA_ERROR_ILLEGAL_STATE, "the operation cannot be performed in the present state"),
    CUDAXX_STATUS(CUDA_ERROR_NOT_FOUND, "named symbol not found"),
    CUDAXX_STATUS(CUDA_ERROR_NOT_READY, "device not ready"),
    CUDAXX_STATUS(CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"),
    CUDAXX_STATUS(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, "too many resources requested for launch"),
    CUDAXX_STATUS(CUDA_ERROR_LAUNCH_TIMEOUT, "the launch timed out"),
    CUDAXX_STATUS(CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED, "peer access is already enabled"),
    CUDAXX_STATUS(CUDA_ERROR_PEER_ACCESS_NOT_ENABLED, "peer access has not been enabled"),
    CUDAXX_STATUS(CUDA_ERROR_CONTEXT_IS_DESTROYED, "context is destroyed"),
    CUDAXX_STATUS(CUDA_ERROR_ASSERT, "device-side assert triggered"),
    CUDAXX_STATUS(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED, "part or all of the memory range is already registered"),
    CUDAXX_STATUS(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, "the pointer is not the start of a registered range"),
    CUDAXX_STATUS(CUDA_ERROR_HARDWARE_STACK_ERROR, "hardware stack error"),
    CUDAXX_STATUS(CUDA_ERROR_ILLEGAL_INSTRUCTION, "an illegal instruction was encountered"),
    CUDAXX_STATUS(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_ADDRESS_SPACE, "operation not supported on this address space"),
    CUDAXX_STATUS(CUDA_ERROR_INVALID_PC, "invalid program counter"),
    CUDAXX_STATUS(CUDA_ERROR_LAUNCH_FAILED, "unspecified launch failure"),
    CUDAXX_STATUS(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, "too many blocks in cooperative launch"),
    CUDAXX_STATUS(CUDA_ERROR_NOT_PERMITTED, "operation not permitted"),
    CUDAXX_STATUS(CUDA_ERROR_NOT_SUPPORTED, "operation not supported"),
    CUDAXX_STATUS(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "the display driver and the CUDA driver do not match"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "operation not permitted when stream is capturing"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, "operation failed due to a previous error during capture"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_MERGE, "operation would merge separate captures"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture did not begin on this stream"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_UNJOINED, "capturing stream has unjoined work"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_ISOLATION, "dependency created on uncaptured work in another stream"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "operation would make the legacy stream depend on a capture"),
    CUDAXX_STATUS(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capturing stream"),
    CUDAXX_STATUS(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began on another thread"),
    CUDAXX_STATUS(CUDA_ERROR_TIMEOUT, "wait operation timed out"),
    CUDAXX_STATUS(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, "the graph differs too much for an update"),
    CUDAXX_STATUS(CUDA_ERROR_UNKNOWN, "unknown error"),
};

CUresult describe(const CUresult& code, const char** result, const char* Status::* field) {
  if (!result) return CUDA_ERROR_INVALID_VALUE;
  *result = nullptr;
  for (const Status& status : statuses) {
    // Callers pass numbers that the enumeration cannot hold.
    if (std::memcmp(&status.code, &code, sizeof code) == 0) *result = status.*field;
  }
  return *result ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

}  // namespace

CUresult cuGetErrorName(CUresult code, const char** name) { return describe(code, name, &Status::name); }

CUresult cuGetErrorString(CUresult code, const char** text) { return describe(code, text, &Status::text); }
