#pragma once

#include <cudaxx/library.hpp>

namespace cudaxx::loader {

/// The code for a status of `library`.
std::error_code status_code(Library library, int status) noexcept;

/// Whether `result` failed with that status of the driver.
template <class T>
bool failed_with(const Result<T>& result, int driver_status) noexcept {
  return !result && result.error().code() == status_code(Library::driver, driver_status);
}

}  // namespace cudaxx::loader
