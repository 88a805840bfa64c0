#pragma once

/// @file
/// What a failed call says.
///
/// ```cpp
/// auto huge = cudaxx::DeviceBuffer<float>::allocate(stream, std::size_t{1} << 40);
/// if (!huge && huge.error().code() == cudaxx::Errc::out_of_memory) std::cout << huge.error();
/// ```

#include <cudaxx/detail/standard_library.hpp>
#include <cudaxx/expected.hpp>
#include <cudaxx/export.hpp>

#include <iosfwd>
#include <string>
#include <system_error>
#include <utility>

namespace cudaxx {

/// Conditions to test for: `error.code() == Errc::out_of_memory` holds whichever library failed.
enum class Errc {
  unavailable = 1,       ///< A library is missing or unusable here, or the process forked after using it.
  invalid_device,        ///< There is no such device.
  invalid_argument,      ///< The call was refused, and changed nothing.
  out_of_memory,         ///< An allocation failed; the device is still usable.
  not_supported,         ///< The device, library version or backend cannot do this.
  context_lost,          ///< Device code faulted; the process must restart to use the GPU again.
  not_found,             ///< There is no such kernel, global or file.
  compilation_failed,    ///< Source or a module image was rejected; the message holds the log.
  capture_failed,        ///< The driver refused or abandoned a graph capture.
  vendor_failure,        ///< Any other status of a vendor library; `code().value()` is its number.
  communication_failed,  ///< A peer failed or did not answer in time; the communicator is dead, but the device usable.
};

CUDAXX_EXPORT std::error_condition make_error_condition(Errc condition) noexcept;

/// Why a call failed.
class CUDAXX_EXPORT Error {
 public:
  Error(std::error_code code, std::string message) noexcept : code_(code), message_(std::move(message)) {}
  Error(Errc condition, std::string message) noexcept;
  // Out of line, so that each path that passes an error on is small and quick to compile.
  Error(const Error& other);
  Error(Error&& other) noexcept;
  Error& operator=(const Error& other);
  Error& operator=(Error&& other) noexcept;
  ~Error();

  /// The vendor's own number, even an unknown one, in a category named after its library. Compares with `Errc`.
  [[nodiscard]] std::error_code code() const noexcept { return code_; }
  /// Names the routine, the argument and the values: `axpy: x has 2 elements but y has 3`.
  [[nodiscard]] const std::string& message() const& noexcept { return message_; }
  [[nodiscard]] std::string message() && noexcept { return std::move(message_); }

 private:
  std::error_code code_;
  std::string message_;
};

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Error& error);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, Errc condition);

/// What every fallible call returns.
template <class T>
using Result = expected<T, Error>;

/// Receives the failures of destructors, on the destroying thread. It must not throw.
using DestructorErrorHandler = void (*)(const Error&);

/// Replaces the handler and returns the previous one. The default, which `nullptr` restores, prints to stderr.
///
/// Nothing is reported after driver shutdown, after a fork or in a lost context.
CUDAXX_EXPORT DestructorErrorHandler set_destructor_error_handler(DestructorErrorHandler handler) noexcept;

}  // namespace cudaxx

/// @cond
template <>
struct std::is_error_condition_enum<cudaxx::Errc> : std::true_type {};
/// @endcond
