#include <cudaxx/library.hpp>

#include "core/message.hpp"
#include "loader/driver_api.hpp"

#include <library_types.h>

#include <ostream>

namespace cudaxx {
namespace {

// Declared without their headers, so that a build lacking a feature can still report on the library.
using PropertyEntry = loader::Entry<int(libraryPropertyType, int*)>;
constinit PropertyEntry cublas_property{Library::cublas, "cublasGetProperty"};
constinit PropertyEntry cublas_lt_property{Library::cublas_lt, "cublasLtGetProperty"};
constinit PropertyEntry cudnn_property{Library::cudnn, "cudnnGetProperty"};
constinit loader::Entry<int(int*, int*)> nvrtc_version{Library::nvrtc, "nvrtcVersion"};
constinit loader::Entry<int(int*)> nccl_version{Library::nccl, "ncclGetVersion"};

Version version_from(int number) { return {number / 1000, number % 1000 / 10, 0}; }

Result<Version> version_from(PropertyEntry& property) {
  Version version;
  CUDAXX_TRY(property(MAJOR_VERSION, &version.major));
  CUDAXX_TRY(property(MINOR_VERSION, &version.minor));
  CUDAXX_TRY(property(PATCH_LEVEL, &version.patch));
  return version;
}

}  // namespace

Result<Version> driver_version() {
  int number = 0;
  CUDAXX_TRY(api::cuDriverGetVersion(&number));
  return version_from(number);
}

Result<void> detail::require_recent_driver() {
  int number = 0;
  // The message for a failed call asks this, so the status must not become a message.
  if (api::cuDriverGetVersion.invoke<int>(&number).value_or(CUDA_ERROR_UNKNOWN) != CUDA_SUCCESS) return {};
  const Version driver = version_from(number);
  const int needed = version_from(CUDA_VERSION).major;
  if (driver.major >= needed) return {};
  return unexpected(Error(
      Errc::unavailable,
      concat({"cudaxx was built for CUDA ", needed, ", but the driver supports only CUDA ", driver.major, ".",
              driver.minor, "; update NVIDIA's driver, or build cudaxx with a CUDA ", driver.major, " toolkit"})));
}

Result<Version> library_version(Library library) {
  switch (library) {
    case Library::driver: return driver_version();
    case Library::cublas: return version_from(cublas_property);
    case Library::cublas_lt: return version_from(cublas_lt_property);
    case Library::cudnn: return version_from(cudnn_property);
    case Library::nccl: {
      int code = 0;
      CUDAXX_TRY(nccl_version(&code));
      return code < 10000 ? Version{code / 1000, code % 1000 / 100, code % 100}
                          : Version{code / 10000, code % 10000 / 100, code % 100};
    }
    case Library::nvrtc: break;
  }
  Version version;
  CUDAXX_TRY(nvrtc_version(&version.major, &version.minor));
  return version;
}

std::ostream& operator<<(std::ostream& out, const Version& version) {
  return out << version.major << '.' << version.minor << '.' << version.patch;
}

}  // namespace cudaxx
