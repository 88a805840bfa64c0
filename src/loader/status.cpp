// Turns the vendors' status numbers into error codes and text.

#include "loader/status.hpp"

#include "core/immortal.hpp"
#include "core/message.hpp"
#include "loader/driver_api.hpp"

#include <cublas_v2.h>

namespace cudaxx::loader {
namespace {

using detail::concat;

// These are declared without their headers, which an optional feature may lack. Each takes a C enum.
constinit Entry<const char*(int)> cublas_status_name{Library::cublas, "cublasGetStatusName"};
constinit Entry<const char*(int)> nvrtc_status_name{Library::nvrtc, "nvrtcGetErrorString"};
constinit Entry<const char*(int)> cudnn_status_name{Library::cudnn, "cudnnGetErrorString"};
constinit Entry<const char*(int)> nccl_status_text{Library::nccl, "ncclGetErrorString"};
// A status newer than the headers is outside `CUresult`, so it is passed as an int here too.
constinit Entry<int(int, const char**)> driver_status_name{Library::driver, "cuGetErrorName"};
constinit Entry<int(int, const char**)> driver_status_text{Library::driver, "cuGetErrorString"};

std::string name_or_number(Entry<const char*(int)>& name_of, int status) {
  const char* name = name_of.invoke(status).value_or(nullptr);
  return name != nullptr ? concat({name, " (", status, ")"}) : concat({"status ", status});
}

struct DriverStatuses {
  static constexpr const char* name = "cuda";

  static Errc condition(int status) {
    switch (status) {
      case CUDA_ERROR_NOT_INITIALIZED:
      case CUDA_ERROR_DEINITIALIZED:
      case CUDA_ERROR_STUB_LIBRARY:
      case CUDA_ERROR_DEVICE_UNAVAILABLE:
      case CUDA_ERROR_SYSTEM_NOT_READY:
      case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      case CUDA_ERROR_JIT_COMPILATION_DISABLED:
      case CUDA_ERROR_JIT_COMPILER_NOT_FOUND: return Errc::unavailable;
      case CUDA_ERROR_NO_DEVICE:
      case CUDA_ERROR_INVALID_DEVICE: return Errc::invalid_device;
      case CUDA_ERROR_INVALID_VALUE:
      case CUDA_ERROR_INVALID_CONTEXT:
      case CUDA_ERROR_INVALID_HANDLE:
      case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
      case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
      case CUDA_ERROR_INVALID_CLUSTER_SIZE:
      case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES: return Errc::invalid_argument;
      case CUDA_ERROR_OUT_OF_MEMORY: return Errc::out_of_memory;
      case CUDA_ERROR_NOT_SUPPORTED:
      case CUDA_ERROR_PEER_ACCESS_UNSUPPORTED:
      case CUDA_ERROR_NO_BINARY_FOR_GPU: return Errc::not_supported;
      case 226:  // CUDA_ERROR_CONTAINED
      case 721:  // CUDA_ERROR_TENSOR_MEMORY_LEAK
      case CUDA_ERROR_ILLEGAL_ADDRESS:
      case CUDA_ERROR_LAUNCH_TIMEOUT:
      case CUDA_ERROR_ASSERT:
      case CUDA_ERROR_HARDWARE_STACK_ERROR:
      case CUDA_ERROR_ILLEGAL_INSTRUCTION:
      case CUDA_ERROR_MISALIGNED_ADDRESS:
      case CUDA_ERROR_INVALID_ADDRESS_SPACE:
      case CUDA_ERROR_INVALID_PC:
      case CUDA_ERROR_LAUNCH_FAILED:
      case CUDA_ERROR_MPS_CLIENT_TERMINATED:
      case CUDA_ERROR_EXTERNAL_DEVICE: return Errc::context_lost;
      case CUDA_ERROR_NOT_FOUND:
      case CUDA_ERROR_FILE_NOT_FOUND: return Errc::not_found;
      case CUDA_ERROR_INVALID_IMAGE:
      case CUDA_ERROR_INVALID_PTX:
      case CUDA_ERROR_INVALID_SOURCE:
      case CUDA_ERROR_UNSUPPORTED_PTX_VERSION: return Errc::compilation_failed;
      default:
        const bool of_capture =
            status >= CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED && status <= CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD;
        return of_capture ? Errc::capture_failed : Errc::vendor_failure;
    }
  }

  static std::string text(int status) {
    // The stub has no text even for its own status.
    if (status == CUDA_ERROR_STUB_LIBRARY) {
      return "libcuda.so.1 is the toolkit's stub, which is only for linking; install NVIDIA's driver, and take the "
             "stubs folder out of LD_LIBRARY_PATH (CUDA_ERROR_STUB_LIBRARY, 34)";
    }
    if (status == CUDA_ERROR_DEINITIALIZED) {  // nor has a driver that has shut down
      return "the driver has shut down, since the process is exiting (CUDA_ERROR_DEINITIALIZED, 4)";
    }
    const char* symbol = nullptr;
    const char* meaning = nullptr;
    const bool known = driver_status_name(status, &symbol) && driver_status_text(status, &meaning);
    std::string description =
        known ? concat({meaning, " (", symbol, ", ", status, ")"}) : concat({"driver status ", status});
    if (condition(status) != Errc::context_lost) return description;
    return description + "; the context is lost, and the process must restart to use the GPU again";
  }
};

struct CublasStatuses {
  static constexpr const char* name = "cublas";

  static Errc condition(int status) {
    switch (status) {
      case CUBLAS_STATUS_NOT_INITIALIZED: return Errc::unavailable;
      case CUBLAS_STATUS_ALLOC_FAILED: return Errc::out_of_memory;
      case CUBLAS_STATUS_INVALID_VALUE: return Errc::invalid_argument;
      case CUBLAS_STATUS_ARCH_MISMATCH:
      case CUBLAS_STATUS_NOT_SUPPORTED: return Errc::not_supported;
      default: return Errc::vendor_failure;
    }
  }

  static std::string text(int status) { return name_or_number(cublas_status_name, status); }
};

struct NvrtcStatuses {
  static constexpr const char* name = "nvrtc";

  static Errc condition(int status) {
    switch (status) {
      case 1: return Errc::out_of_memory;       // NVRTC_ERROR_OUT_OF_MEMORY
      case 3:                                   // NVRTC_ERROR_INVALID_INPUT
      case 5: return Errc::invalid_argument;    // NVRTC_ERROR_INVALID_OPTION
      case 6: return Errc::compilation_failed;  // NVRTC_ERROR_COMPILATION
      case 7: return Errc::unavailable;         // NVRTC_ERROR_BUILTIN_OPERATION_FAILURE
      default: return Errc::vendor_failure;
    }
  }

  static std::string text(int status) { return name_or_number(nvrtc_status_name, status); }
};

struct CudnnStatuses {
  static constexpr const char* name = "cudnn";

  static Errc condition(int status) {
    switch (status) {
      case 1001:                              // CUDNN_STATUS_NOT_INITIALIZED
      case 1002:                              // CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH
      case 1008: return Errc::unavailable;    // CUDNN_STATUS_SUBLIBRARY_LOADING_FAILED
      case 4003:                              // CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED
      case 4004: return Errc::out_of_memory;  // CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED
      default: break;
    }
    switch (status / 1000) {
      case 2: return Errc::invalid_argument;  // CUDNN_STATUS_BAD_PARAM and its kin
      case 3: return Errc::not_supported;     // CUDNN_STATUS_NOT_SUPPORTED and its kin
      default: return Errc::vendor_failure;
    }
  }

  static std::string text(int status) { return name_or_number(cudnn_status_name, status); }
};

struct NcclStatuses {
  static constexpr const char* name = "nccl";

  static Errc condition(int status) {
    switch (status) {
      case 2:                                     // ncclSystemError, which is how a broken connection shows
      case 5:                                     // ncclInvalidUsage, for ranks that disagree
      case 6: return Errc::communication_failed;  // ncclRemoteError
      case 4: return Errc::invalid_argument;      // ncclInvalidArgument
      default: return Errc::vendor_failure;
    }
  }

  static std::string text(int status) { return name_or_number(nccl_status_text, status); }
};

template <class Statuses>
struct Category : std::error_category {
  [[nodiscard]] const char* name() const noexcept override { return Statuses::name; }
  [[nodiscard]] std::string message(int status) const override { return Statuses::text(status); }
  [[nodiscard]] std::error_condition default_error_condition(int status) const noexcept override {
    return Statuses::condition(status);
  }
};

}  // namespace

std::error_code status_code(Library library, int status) noexcept {
  using detail::immortal;
  switch (library) {
    case Library::driver: return {status, immortal<Category<DriverStatuses>>()};
    case Library::cublas:
    case Library::cublas_lt: return {status, immortal<Category<CublasStatuses>>()};
    case Library::nvrtc: return {status, immortal<Category<NvrtcStatuses>>()};
    case Library::nccl: return {status, immortal<Category<NcclStatuses>>()};
    case Library::cudnn: break;
  }
  return {status, immortal<Category<CudnnStatuses>>()};
}

unexpected<Error> status_error(const Symbol& symbol, int status) {
  return unexpected(status_to_result(symbol.library(), status, symbol.name()).error());
}

}  // namespace cudaxx::loader

cudaxx::Result<void> cudaxx::status_to_result(Library library, int status, std::string_view call) {
  if (status == 0) return {};
  const std::error_code code = loader::status_code(library, status);
  const Error error(code, detail::concat({call, ": ", code.message()}));
  // These are how libraries and compiled code fail on a driver that is too old for them.
  const bool may_be_mismatch =
      code == Errc::unavailable || code == Errc::not_supported || code == Errc::compilation_failed;
  if (may_be_mismatch && library != Library::nvrtc) {
    if (const auto recent = detail::require_recent_driver(); !recent)
      return detail::with_advice(error, {recent.error()});
  }
  return unexpected(error);
}
