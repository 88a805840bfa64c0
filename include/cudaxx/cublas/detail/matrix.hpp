#pragma once

// The functions in the library behind <cudaxx/cublas/matrix.hpp>.

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/cublas/detail/strided.hpp>

namespace cudaxx::cublas::detail {

CUDAXX_EXPORT Result<std::size_t> count_elements(const char* routine, std::int64_t rows, std::int64_t cols);
CUDAXX_EXPORT Result<void> fill_matrix(Context& context, const void* value, const Strided& a);
CUDAXX_EXPORT Result<void> copy_matrix(Context& context, const Strided& a, const Strided& b);

}  // namespace cudaxx::cublas::detail
