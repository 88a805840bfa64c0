#pragma once

/// @file
/// NVIDIA's libraries: which are loaded, and their raw entry points.
///
/// ```cpp
/// std::cout << "cuBLAS " << CUDAXX_TRY(cudaxx::library_version(cudaxx::Library::cublas));
/// ```

#include <cudaxx/error.hpp>

#include <compare>
#include <iosfwd>
#include <string>
#include <string_view>

namespace cudaxx {

/// What stands behind the driver and cuBLAS.
enum class Backend {
  cuda,      ///< NVIDIA's libraries: `CUDAXX_BACKEND` is unset or `cuda`.
  emulator,  ///< The test double: `CUDAXX_BACKEND=emulator`.
};

/// The backend that `CUDAXX_BACKEND` named at first use. Any other value is `Errc::invalid_argument`.
CUDAXX_EXPORT Result<Backend> backend();

/// NVIDIA's libraries. Each is opened on first use, on its own, and stays loaded.
enum class Library { driver, cublas, cublas_lt, nvrtc, cudnn, nccl };

/// A library's version. Prints as `13.1.0`.
struct Version {
  int major = 0;
  int minor = 0;
  int patch = 0;

  friend auto operator<=>(const Version&, const Version&) = default;
};

/// The newest CUDA version that the driver supports.
CUDAXX_EXPORT Result<Version> driver_version();

/// Opens `library` and gives its version, or says why it did not load and what to do about it.
CUDAXX_EXPORT Result<Version> library_version(Library library);

/// Opens `library` and gives the file that it came from.
CUDAXX_EXPORT Result<std::string> library_path(Library library);

/// Looks up an entry point by its exact exported name, such as `cuMemAlloc_v2`, for a raw call on the current backend.
///
/// A missing library is `Errc::unavailable`, and a missing symbol `Errc::not_supported`.
CUDAXX_EXPORT Result<void*> find_symbol(Library library, const char* name);

/// Turns what a raw call of `library` returned into a `Result`, with the code and the message that cudaxx's own call
/// would give. `call` starts the message.
CUDAXX_EXPORT Result<void> status_to_result(Library library, int status, std::string_view call);

/// The same, with the library taken from the type of the status: `status_to_result(cuInit(0), "cuInit")`.
template <class Status>
Result<void> status_to_result(Status status, std::string_view call = "a raw call") {
  const auto of = [&](Library library) { return status_to_result(library, static_cast<int>(status), call); };
  if constexpr (requires { Status::CUBLAS_STATUS_SUCCESS; }) {
    return of(Library::cublas);
  } else if constexpr (requires { Status::NVRTC_SUCCESS; }) {
    return of(Library::nvrtc);
  } else if constexpr (requires { Status::CUDNN_STATUS_SUCCESS; }) {
    return of(Library::cudnn);
  } else if constexpr (requires { Status::ncclSuccess; }) {
    return of(Library::nccl);
  } else {
    static_assert(
        requires { Status::CUDA_SUCCESS; }, "this is no status of the driver or of a library that cudaxx wraps");
    return of(Library::driver);
  }
}

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, Backend value);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, Library library);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Version& version);

namespace detail {

/// `Errc::unavailable`, with the remedy, if the driver is known to be too old for the libraries that cudaxx was built
/// for.
CUDAXX_EXPORT Result<void> require_recent_driver();

/// Makes the loader act as if no library had `name`.
CUDAXX_EXPORT void set_symbol_hidden(std::string_view name, bool hidden);

}  // namespace detail
}  // namespace cudaxx
