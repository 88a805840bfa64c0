// cuBLAS handles and their settings.
#include <cstring>

#include "emulator/cublas/lt.hpp"
#include "emulator/cublas/openblas.hpp"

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

cublasStatus_t create_handle(const char* name, cublasHandle_t* result) {
  const auto make = [&] {
    out(result) = nullptr;
    require(state().settings.driver_version / 1000 >= CUDA_VERSION / 1000);
    bind_context_for_blas();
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
  return enter_blas(name, make, CUBLAS_STATUS_NOT_INITIALIZED);
}

/// It waits for the device, which ruins every capture there, and reports nothing that the driver says.
cublasStatus_t destroy_handle(const char* name, cublasHandle_t native) {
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
  return enter_blas(name, destroy, CUBLAS_STATUS_SUCCESS, OnFault::take_effect);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

const char* cublasGetStatusName(cublasStatus_t status) {
  switch (number_of(status)) {
    case CUBLAS_STATUS_SUCCESS: return "CUBLAS_STATUS_SUCCESS";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "CUBLAS_STATUS_NOT_INITIALIZED";
    case CUBLAS_STATUS_ALLOC_FAILED: return "CUBLAS_STATUS_ALLOC_FAILED";
    case CUBLAS_STATUS_INVALID_VALUE: return "CUBLAS_STATUS_INVALID_VALUE";
    case CUBLAS_STATUS_ARCH_MISMATCH: return "CUBLAS_STATUS_ARCH_MISMATCH";
    case CUBLAS_STATUS_MAPPING_ERROR: return "CUBLAS_STATUS_MAPPING_ERROR";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "CUBLAS_STATUS_EXECUTION_FAILED";
    case CUBLAS_STATUS_INTERNAL_ERROR: return "CUBLAS_STATUS_INTERNAL_ERROR";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "CUBLAS_STATUS_NOT_SUPPORTED";
    case CUBLAS_STATUS_LICENSE_ERROR: return "CUBLAS_STATUS_LICENSE_ERROR";
    default: return "<unknown>";
  }
}

const char* cublasGetStatusString(cublasStatus_t status) {
  switch (number_of(status)) {
    case CUBLAS_STATUS_SUCCESS: return "the operation completed successfully";
    case CUBLAS_STATUS_NOT_INITIALIZED: return "the library was not initialized";
    case CUBLAS_STATUS_ALLOC_FAILED: return "the resource allocation failed";
    case CUBLAS_STATUS_INVALID_VALUE: return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_MAPPING_ERROR: return "an access to GPU memory space failed";
    case CUBLAS_STATUS_EXECUTION_FAILED: return "the function failed to launch on the GPU";
    case CUBLAS_STATUS_INTERNAL_ERROR: return "an internal operation failed";
    case CUBLAS_STATUS_NOT_SUPPORTED: return "the requested functionality is not supported";
    default: return cublasGetStatusName(status);
  }
}

const char* cublasLtGetStatusName(cublasStatus_t status) { return cublasGetStatusName(status); }

const char* cublasLtGetStatusString(cublasStatus_t status) { return cublasGetStatusString(status); }

cublasStatus_t cublasCreate_v2(cublasHandle_t* result) { return create_handle(__func__, result); }

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) { return destroy_handle(__func__, handle); }

// A handle of cuBLAS also serves cuBLASLt, so the two are one kind of object.
cublasStatus_t cublasLtCreate(cublasLtHandle_t* result) {
  return create_handle(__func__, reinterpret_cast<cublasHandle_t*>(result));
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle) {
  return destroy_handle(__func__, reinterpret_cast<cublasHandle_t>(handle));
}

cublasStatus_t cublasGetVersion_v2(cublasHandle_t /*handle*/, int* version) {
  return enter_setting(__func__, [&] { out(version) = CUBLAS_VERSION; });
}

size_t cublasLtGetVersion() { return CUBLAS_VERSION; }

size_t cublasGetCudartVersion() { return CUDA_VERSION; }

size_t cublasLtGetCudartVersion() { return CUDA_VERSION; }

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
    if (handle->is_workspace_stuck) throw BlasFailure{CUBLAS_STATUS_INTERNAL_ERROR};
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
    constexpr int floats_from_bfloat16 = 4;  // CUDA 12.4's header lacks it.
    require_covered(base != floats_from_bfloat16, "the math mode that makes floats of bfloat16");
    require(base >= CUBLAS_DEFAULT_MATH && base <= CUBLAS_TF32_TENSOR_OP_MATH);
    handle->math_mode = number_of(mode);
  });
}

// The rest are only kept, and given back.
cublasStatus_t cublasGetAtomicsMode(cublasHandle_t native, cublasAtomicsMode_t* mode) {
  return enter_setting(__func__, [&] { out(mode) = find_blas_handle(native)->atomics_mode; });
}

cublasStatus_t cublasSetAtomicsMode(cublasHandle_t native, cublasAtomicsMode_t mode) {
  return enter_setting(__func__, [&] { find_blas_handle(native)->atomics_mode = mode; });
}

cublasStatus_t cublasGetSmCountTarget(cublasHandle_t native, int* count) {
  return enter_setting(__func__, [&] { out(count) = find_blas_handle(native)->multiprocessor_target; });
}

cublasStatus_t cublasSetSmCountTarget(cublasHandle_t native, int count) {
  return enter_setting(__func__, [&] {
    require(count >= 0);
    find_blas_handle(native)->multiprocessor_target = count;
  });
}
