#pragma once

// Owners of cuBLASLt's descriptors.

#include "cublas/matmul/problem.hpp"
#include "loader/cublas_lt_api.hpp"

namespace cudaxx::cublas::detail {

struct DestroyDescriptor {
  void operator()(cublasLtMatmulDesc_t descriptor) const noexcept {
    report(api::cublasLtMatmulDescDestroy(descriptor));
  }
  void operator()(cublasLtMatmulPreference_t descriptor) const noexcept {
    report(api::cublasLtMatmulPreferenceDestroy(descriptor));
  }
  void operator()(cublasLtMatrixLayout_t descriptor) const noexcept {
    report(api::cublasLtMatrixLayoutDestroy(descriptor));
  }
  void operator()(cublasLtMatrixTransformDesc_t descriptor) const noexcept {
    report(api::cublasLtMatrixTransformDescDestroy(descriptor));
  }

  static void report(const Result<void>& destroyed) noexcept {
    cudaxx::detail::report_release("a matmul plan", destroyed);
  }
};

template <class Pointer>
using Descriptor = std::unique_ptr<std::remove_pointer_t<Pointer>, DestroyDescriptor>;

/// Calls a function that makes a descriptor, and gives it to `owner`.
template <class Owner, class Entry, class... Args>
Result<void> make_descriptor(Owner& owner, Entry& entry, Args... arguments) {
  typename Owner::pointer descriptor = nullptr;
  CUDAXX_TRY(entry(&descriptor, arguments...));
  owner.reset(descriptor);
  return {};
}

/// To cuBLASLt a row-major matrix is its transpose.
inline Result<void> make_layout(Descriptor<cublasLtMatrixLayout_t>& owner, const MatrixForm& a) {
  return make_descriptor(owner, api::cublasLtMatrixLayoutCreate, c_type(a.type), static_cast<std::uint64_t>(a.width()),
                         static_cast<std::uint64_t>(a.lines()), a.leading_dimension);
}

}  // namespace cudaxx::cublas::detail
