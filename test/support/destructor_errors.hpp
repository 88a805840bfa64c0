#pragma once

#include <cudaxx/error.hpp>

#include <mutex>
#include <utility>
#include <vector>

/// Collects what destructors report, on any thread, for as long as it lives.
class DestructorErrors {
 public:
  DestructorErrors() = default;
  DestructorErrors(const DestructorErrors&) = delete;
  DestructorErrors& operator=(const DestructorErrors&) = delete;
  ~DestructorErrors() {
    cudaxx::set_destructor_error_handler(previous_);
    take();
  }

  /// The reports since this was last called.
  std::vector<cudaxx::Error> take() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(errors_, {});
  }

 private:
  static void add(const cudaxx::Error& error) {
    const std::scoped_lock lock(mutex_);
    errors_.push_back(error);
  }

  static inline std::mutex mutex_;
  static inline std::vector<cudaxx::Error> errors_;
  cudaxx::DestructorErrorHandler previous_ = cudaxx::set_destructor_error_handler(add);
};
