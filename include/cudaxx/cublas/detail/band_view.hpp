#pragma once

// The checks behind <cudaxx/cublas/band_view.hpp>.

#include <cudaxx/cublas/matrix_view.hpp>

namespace cudaxx::cublas {

struct Bandwidth;

namespace detail {

CUDAXX_EXPORT Result<void> check_band(DeviceRange memory, std::int64_t rows, std::int64_t cols, Bandwidth bandwidth,
                                      Layout layout, std::int64_t leading_dimension);
CUDAXX_EXPORT Result<void> check_diagonal(std::int64_t offset, Bandwidth bandwidth);
/// The elements in one line of a band, or 0 if `check_band` would refuse that bandwidth.
CUDAXX_EXPORT std::int64_t band_width(Bandwidth bandwidth) noexcept;

}  // namespace detail
}  // namespace cudaxx::cublas
