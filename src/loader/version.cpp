#include <cudaxx/library.hpp>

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
  return Version{number / 1000, number % 1000 / 10, 0};
}

Result<Version> library_version(Library library) {
  switch (library) {
    case Library::driver: return driver_version();
    case Library::cublas: return version_from(cublas_property);
    case Library::cublas_lt: return version_from(cublas_lt_property);
    case Library::cudnn: return version_from(cudnn_property);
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
