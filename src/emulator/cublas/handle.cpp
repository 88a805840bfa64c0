// cuBLAS handles and their settings.
#include <cstring>

#include "emulator/cublas/call.hpp"
#include "emulator/cublas/openblas.hpp"
#include "emulator/model/capture.hpp"

namespace cudaxx::emulator {
namespace {

/// A failed `require` in a call that only reads or changes a setting means a bad argument.
cublasStatus_t enter_setting(const char* name, Body body) {
  return enter_blas(name, body, CUBLAS_STATUS_INVALID_VALUE);
}

/// Callers pass numbers that the enumeration cannot hold.
template <class Enum>
int number_of(const Enum& value) {
  int number = 0;
  std::memcpy(&number, &value, sizeof number);
  return number;
}

struct BlasStatus {
  cublasStatus_t code;
  const char* name;
  const char* text;
};

#define CUDAXX_STATUS(code, text) {code, #code, text}
constexpr BlasStatus blas_statuses[] = {
    CUDAXX_STATUS(CUBLAS_STATUS_SUCCESS, "success"),
    CUDAXX_STATUS(CUBLAS_STATUS_NOT_INITIALIZED, "the library was not initialized"),
    CUDAXX_STATUS(CUBLAS_STATUS_ALLOC_FAILED, "the resource allocation failed"),
    CUDAXX_STATUS(CUBLAS_STATUS_INVALID_VALUE, "an unsupported value or parameter was passed to the function"),
    CUDAXX_STATUS(CUBLAS_STATUS_ARCH_MISMATCH, "the device lacks a feature that the function needs"),
    CUDAXX_STATUS(CUBLAS_STATUS_MAPPING_ERROR, "an access to GPU memory space failed"),
    CUDAXX_STATUS(CUBLAS_STATUS_EXECUTION_FAILED, "the function failed to launch on the GPU"),
    CUDAXX_STATUS(CUBLAS_STATUS_INTERNAL_ERROR, "an internal operation failed"),
    CUDAXX_STATUS(CUBLAS_STATUS_NOT_SUPPORTED, "the requested functionality is not supported"),
    CUDAXX_STATUS(CUBLAS_STATUS_LICENSE_ERROR, "the license check failed"),
};

const char* describe(int code, const char* BlasStatus::* field) {
  for (const BlasStatus& status : blas_statuses) {
    if (status.code == code) return status.*field;
  }
  return "<unknown>";
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

const char* cublasGetStatusName(cublasStatus_t status) { return describe(number_of(status), &BlasStatus::name); }

const char* cublasGetStatusString(cublasStatus_t status) { return describe(number_of(status), &BlasStatus::text); }

cublasStatus_t cublasCreate_v2(cublasHandle_t* result) {
  const auto make = [&] {
    out(result) = nullptr;
    require(state().initialized && state().settings.driver_version / 1000 >= CUDA_VERSION / 1000);
    // cuBLAS would bind to the primary context of device 0, which is rarely what was meant.
    if (!find_current_context()) refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
    const auto context = healthy_context();
    require_capture_safe();
    if (device_at(context->device).allocated >= state().settings.device_memory) {
      throw BlasFailure{CUBLAS_STATUS_ALLOC_FAILED};
    }
    load_openblas();
    const auto handle = create<BlasHandle>("cuBLAS handle", nullptr);
    handle->home = context;
    handle->device = context->device;
    *result = handle->as<cublasHandle_t>();
  };
  return enter_blas(__func__, make, CUBLAS_STATUS_NOT_INITIALIZED);
}

// It waits for the device, which ruins every capture there, and reports nothing that the driver says.
cublasStatus_t cublasDestroy_v2(cublasHandle_t native) {
  const auto destroy = [&] {
    const auto handle = find_blas_handle(native);
    remove_object(*handle);
    if (!handle->home->alive) {
      complain("the handle's context was destroyed first");
      throw BlasFailure{CUBLAS_STATUS_EXECUTION_FAILED};
    }
    ruin_captures(*handle->home);
    wait_for(*handle->home);
  };
  return enter_blas(__func__, destroy, CUBLAS_STATUS_SUCCESS, OnFault::take_effect);
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t, int* version) {
  return enter_setting(__func__, [&] { out(version) = CUBLAS_VERSION; });
}

cublasStatus_t cublasGetProperty(libraryPropertyType property, int* value) {
  return enter_setting(__func__, [&] {
    constexpr std::array parts{CUBLAS_VER_MAJOR, CUBLAS_VER_MINOR, CUBLAS_VER_PATCH};
    const auto index = static_cast<std::size_t>(number_of(property));
    require(index < parts.size());
    out(value) = parts[index];
  });
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t native, cudaStream_t stream) {
  return enter_setting(__func__, [&] {
    const auto handle = find_blas_handle(native);
    handle->stream = stream;
    handle->has_workspace = false;
  });
}

cublasStatus_t cublasGetStream_v2(cublasHandle_t native, cudaStream_t* stream) {
  return enter_setting(__func__, [&] { out(stream) = find_blas_handle(native)->stream; });
}

cublasStatus_t cublasSetWorkspace_v2(cublasHandle_t native, void* workspace, size_t size) {
  return enter_setting(__func__, [&] {
    const auto handle = find_blas_handle(native);
    handle->has_workspace = workspace != nullptr || size == 0;
    handle->workspace = address_of(workspace);
    handle->workspace_size = size;
  });
}

cublasStatus_t cublasGetPointerMode_v2(cublasHandle_t native, cublasPointerMode_t* mode) {
  return enter_setting(__func__, [&] { out(mode) = find_blas_handle(native)->pointer_mode; });
}

cublasStatus_t cublasSetPointerMode_v2(cublasHandle_t native, cublasPointerMode_t mode) {
  return enter_setting(__func__, [&] {
    const auto handle = find_blas_handle(native);
    require(number_of(mode) == CUBLAS_POINTER_MODE_HOST || number_of(mode) == CUBLAS_POINTER_MODE_DEVICE);
    handle->pointer_mode = mode;
  });
}

cublasStatus_t cublasGetMathMode(cublasHandle_t native, cublasMath_t* mode) {
  return enter_setting(__func__, [&] { out(mode) = static_cast<cublasMath_t>(find_blas_handle(native)->math_mode); });
}

cublasStatus_t cublasSetMathMode(cublasHandle_t native, cublasMath_t mode) {
  return enter_setting(__func__, [&] {
    const auto handle = find_blas_handle(native);
    const int base = number_of(mode) & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    require(base >= CUBLAS_DEFAULT_MATH && base <= CUBLAS_TF32_TENSOR_OP_MATH);
    handle->math_mode = number_of(mode);
  });
}

cublasStatus_t cublasGetAtomicsMode(cublasHandle_t native, cublasAtomicsMode_t* mode) {
  return enter_setting(__func__, [&] { out(mode) = find_blas_handle(native)->atomics_mode; });
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t native, cublasAtomicsMode_t mode) {
  return enter_setting(__func__, [&] { find_blas_handle(native)->atomics_mode = mode; });
}

cublasStatus_t cublasGetSmCountTarget(cublasHandle_t native, int* count) {
  return enter_setting(__func__, [&] { out(count) = find_blas_handle(native)->sm_count_target; });
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t native, int count) {
  return enter_setting(__func__, [&] {
    require(count >= 0);
    find_blas_handle(native)->sm_count_target = count;
  });
}
