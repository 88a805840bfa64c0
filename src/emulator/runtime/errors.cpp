// The last error, and the names and texts of statuses. These calls are never counted or failed.
#include <algorithm>
#include <utility>

#include "emulator/model/current_context.hpp"
#include "emulator/runtime/call.hpp"

namespace cudaxx::emulator {
namespace {

struct NamedError {
  cudaError_t code;
  const char* name;
};

#define CUDAXX_NAMED(code) {code, #code}
// clang-format off
constexpr NamedError named_errors[] = {
    CUDAXX_NAMED(cudaSuccess), CUDAXX_NAMED(cudaErrorInvalidValue), CUDAXX_NAMED(cudaErrorMemoryAllocation),
    CUDAXX_NAMED(cudaErrorInitializationError), CUDAXX_NAMED(cudaErrorCudartUnloading),
    CUDAXX_NAMED(cudaErrorProfilerDisabled), CUDAXX_NAMED(cudaErrorProfilerNotInitialized),
    CUDAXX_NAMED(cudaErrorProfilerAlreadyStarted), CUDAXX_NAMED(cudaErrorProfilerAlreadyStopped),
    CUDAXX_NAMED(cudaErrorInvalidConfiguration), CUDAXX_NAMED(cudaErrorInvalidPitchValue),
    CUDAXX_NAMED(cudaErrorInvalidSymbol), CUDAXX_NAMED(cudaErrorInvalidHostPointer),
    CUDAXX_NAMED(cudaErrorInvalidDevicePointer), CUDAXX_NAMED(cudaErrorInvalidTexture),
    CUDAXX_NAMED(cudaErrorInvalidTextureBinding), CUDAXX_NAMED(cudaErrorInvalidChannelDescriptor),
    CUDAXX_NAMED(cudaErrorInvalidMemcpyDirection), CUDAXX_NAMED(cudaErrorAddressOfConstant),
    CUDAXX_NAMED(cudaErrorTextureFetchFailed), CUDAXX_NAMED(cudaErrorTextureNotBound),
    CUDAXX_NAMED(cudaErrorSynchronizationError), CUDAXX_NAMED(cudaErrorInvalidFilterSetting),
    CUDAXX_NAMED(cudaErrorInvalidNormSetting), CUDAXX_NAMED(cudaErrorMixedDeviceExecution),
    CUDAXX_NAMED(cudaErrorNotYetImplemented), CUDAXX_NAMED(cudaErrorMemoryValueTooLarge),
    CUDAXX_NAMED(cudaErrorStubLibrary), CUDAXX_NAMED(cudaErrorInsufficientDriver),
    CUDAXX_NAMED(cudaErrorCallRequiresNewerDriver), CUDAXX_NAMED(cudaErrorInvalidSurface),
    CUDAXX_NAMED(cudaErrorDuplicateVariableName), CUDAXX_NAMED(cudaErrorDuplicateTextureName),
    CUDAXX_NAMED(cudaErrorDuplicateSurfaceName), CUDAXX_NAMED(cudaErrorDevicesUnavailable),
    CUDAXX_NAMED(cudaErrorIncompatibleDriverContext), CUDAXX_NAMED(cudaErrorMissingConfiguration),
    CUDAXX_NAMED(cudaErrorPriorLaunchFailure), CUDAXX_NAMED(cudaErrorLaunchMaxDepthExceeded),
    CUDAXX_NAMED(cudaErrorLaunchFileScopedTex), CUDAXX_NAMED(cudaErrorLaunchFileScopedSurf),
    CUDAXX_NAMED(cudaErrorSyncDepthExceeded), CUDAXX_NAMED(cudaErrorLaunchPendingCountExceeded),
    CUDAXX_NAMED(cudaErrorInvalidDeviceFunction), CUDAXX_NAMED(cudaErrorNoDevice), CUDAXX_NAMED(cudaErrorInvalidDevice),
    CUDAXX_NAMED(cudaErrorDeviceNotLicensed), CUDAXX_NAMED(cudaErrorSoftwareValidityNotEstablished),
    CUDAXX_NAMED(cudaErrorStartupFailure), CUDAXX_NAMED(cudaErrorInvalidKernelImage),
    CUDAXX_NAMED(cudaErrorDeviceUninitialized), CUDAXX_NAMED(cudaErrorMapBufferObjectFailed),
    CUDAXX_NAMED(cudaErrorUnmapBufferObjectFailed), CUDAXX_NAMED(cudaErrorArrayIsMapped),
    CUDAXX_NAMED(cudaErrorAlreadyMapped), CUDAXX_NAMED(cudaErrorNoKernelImageForDevice),
    CUDAXX_NAMED(cudaErrorAlreadyAcquired), CUDAXX_NAMED(cudaErrorNotMapped), CUDAXX_NAMED(cudaErrorNotMappedAsArray),
    CUDAXX_NAMED(cudaErrorNotMappedAsPointer), CUDAXX_NAMED(cudaErrorECCUncorrectable),
    CUDAXX_NAMED(cudaErrorUnsupportedLimit), CUDAXX_NAMED(cudaErrorDeviceAlreadyInUse),
    CUDAXX_NAMED(cudaErrorPeerAccessUnsupported), CUDAXX_NAMED(cudaErrorInvalidPtx),
    CUDAXX_NAMED(cudaErrorInvalidGraphicsContext), CUDAXX_NAMED(cudaErrorNvlinkUncorrectable),
    CUDAXX_NAMED(cudaErrorJitCompilerNotFound), CUDAXX_NAMED(cudaErrorUnsupportedPtxVersion),
    CUDAXX_NAMED(cudaErrorJitCompilationDisabled), CUDAXX_NAMED(cudaErrorUnsupportedExecAffinity),
    CUDAXX_NAMED(cudaErrorUnsupportedDevSideSync), CUDAXX_NAMED(cudaErrorInvalidSource),
    CUDAXX_NAMED(cudaErrorFileNotFound), CUDAXX_NAMED(cudaErrorSharedObjectSymbolNotFound),
    CUDAXX_NAMED(cudaErrorSharedObjectInitFailed), CUDAXX_NAMED(cudaErrorOperatingSystem),
    CUDAXX_NAMED(cudaErrorInvalidResourceHandle), CUDAXX_NAMED(cudaErrorIllegalState),
    CUDAXX_NAMED(cudaErrorLossyQuery), CUDAXX_NAMED(cudaErrorSymbolNotFound), CUDAXX_NAMED(cudaErrorNotReady),
    CUDAXX_NAMED(cudaErrorIllegalAddress), CUDAXX_NAMED(cudaErrorLaunchOutOfResources),
    CUDAXX_NAMED(cudaErrorLaunchTimeout), CUDAXX_NAMED(cudaErrorLaunchIncompatibleTexturing),
    CUDAXX_NAMED(cudaErrorPeerAccessAlreadyEnabled), CUDAXX_NAMED(cudaErrorPeerAccessNotEnabled),
    CUDAXX_NAMED(cudaErrorSetOnActiveProcess), CUDAXX_NAMED(cudaErrorContextIsDestroyed), CUDAXX_NAMED(cudaErrorAssert),
    CUDAXX_NAMED(cudaErrorTooManyPeers), CUDAXX_NAMED(cudaErrorHostMemoryAlreadyRegistered),
    CUDAXX_NAMED(cudaErrorHostMemoryNotRegistered), CUDAXX_NAMED(cudaErrorHardwareStackError),
    CUDAXX_NAMED(cudaErrorIllegalInstruction), CUDAXX_NAMED(cudaErrorMisalignedAddress),
    CUDAXX_NAMED(cudaErrorInvalidAddressSpace), CUDAXX_NAMED(cudaErrorInvalidPc), CUDAXX_NAMED(cudaErrorLaunchFailure),
    CUDAXX_NAMED(cudaErrorCooperativeLaunchTooLarge), CUDAXX_NAMED(cudaErrorNotPermitted),
    CUDAXX_NAMED(cudaErrorNotSupported), CUDAXX_NAMED(cudaErrorSystemNotReady),
    CUDAXX_NAMED(cudaErrorSystemDriverMismatch), CUDAXX_NAMED(cudaErrorCompatNotSupportedOnDevice),
    CUDAXX_NAMED(cudaErrorMpsConnectionFailed), CUDAXX_NAMED(cudaErrorMpsRpcFailure),
    CUDAXX_NAMED(cudaErrorMpsServerNotReady), CUDAXX_NAMED(cudaErrorMpsMaxClientsReached),
    CUDAXX_NAMED(cudaErrorMpsMaxConnectionsReached), CUDAXX_NAMED(cudaErrorMpsClientTerminated),
    CUDAXX_NAMED(cudaErrorCdpNotSupported), CUDAXX_NAMED(cudaErrorCdpVersionMismatch),
    CUDAXX_NAMED(cudaErrorStreamCaptureUnsupported), CUDAXX_NAMED(cudaErrorStreamCaptureInvalidated),
    CUDAXX_NAMED(cudaErrorStreamCaptureMerge), CUDAXX_NAMED(cudaErrorStreamCaptureUnmatched),
    CUDAXX_NAMED(cudaErrorStreamCaptureUnjoined), CUDAXX_NAMED(cudaErrorStreamCaptureIsolation),
    CUDAXX_NAMED(cudaErrorStreamCaptureImplicit), CUDAXX_NAMED(cudaErrorCapturedEvent),
    CUDAXX_NAMED(cudaErrorStreamCaptureWrongThread), CUDAXX_NAMED(cudaErrorTimeout),
    CUDAXX_NAMED(cudaErrorGraphExecUpdateFailure), CUDAXX_NAMED(cudaErrorExternalDevice),
    CUDAXX_NAMED(cudaErrorInvalidClusterSize), CUDAXX_NAMED(cudaErrorUnknown), CUDAXX_NAMED(cudaErrorApiFailureBase),
};
// clang-format on

/// No call clears the error of a lost context.
cudaError_t or_sticky(int status) {
  if (status != cudaSuccess) return static_cast<cudaError_t>(status);
  const Lock lock;
  const auto context = find_current_context();
  return context ? static_cast<cudaError_t>(device_at(context->device).fault) : cudaSuccess;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

cudaError_t cudaGetLastError() { return or_sticky(std::exchange(last_runtime_error(), cudaSuccess)); }

cudaError_t cudaPeekAtLastError() { return or_sticky(last_runtime_error()); }

const char* cudaGetErrorName(cudaError_t error) {
  const NamedError* const found = std::ranges::find(named_errors, error, &NamedError::code);
  return found != std::end(named_errors) ? found->name : "unrecognized error code";
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaErrorInvalidConfiguration: return "invalid configuration argument";
    case cudaErrorInvalidPitchValue: return "invalid pitch argument";
    case cudaErrorInvalidSymbol: return "invalid device symbol";
    case cudaErrorInvalidDevicePointer: return "invalid device pointer";
    case cudaErrorInvalidMemcpyDirection: return "invalid copy direction for memcpy";
    case cudaErrorInsufficientDriver: return "CUDA driver version is insufficient for CUDA runtime version";
    case cudaErrorMissingConfiguration: return "the launch is not configured";
    case cudaErrorInvalidDeviceFunction: return "invalid device function";
    case cudaErrorNoKernelImageForDevice: return "no kernel image is available for execution on the device";
    default: break;
  }
  const char* text = nullptr;
  if (error <= cudaErrorUnknown) cuGetErrorString(static_cast<CUresult>(error), &text);
  return text != nullptr ? text : cudaGetErrorName(error);
}
