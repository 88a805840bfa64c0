#pragma once

// A structured view as the library takes it, and its checks.

#include <cudaxx/cublas/matrix_view.hpp>

namespace cudaxx::cublas {

enum class Triangle;
enum class Diagonal;
enum class Structure;
enum class Storage;

namespace detail {

CUDAXX_EXPORT Result<void> check_packed(DeviceRange memory, std::int64_t order);
CUDAXX_EXPORT Result<void> check_square(Structure structure, std::int64_t rows, std::int64_t cols);

/// All that a `StructuredView` knows but its address.
struct Form {
  Structure structure;
  Storage storage;
  Triangle triangle;
  Diagonal diagonal;
  Layout layout;
  Residence device;
  std::int64_t order;
  std::int64_t leading_dimension = 0;  ///< Not for packed storage.
  std::int64_t bandwidth = 0;          ///< Only for band storage.
  bool conjugated = false;
};

/// Any `StructuredView`, as the library takes it.
template <class T>
struct Structured : Form {
  T* data;
};

}  // namespace detail
}  // namespace cudaxx::cublas
