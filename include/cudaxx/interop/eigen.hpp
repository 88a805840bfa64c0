#pragma once

/// @file
/// Copies between Eigen's dense matrices and the device. It needs Eigen 3.4 or later.
///
/// Each call waits. It is `Errc::invalid_argument`, and changes nothing, if shapes differ. Where Eigen's elements do
/// not lie as the view's do, they go through a copy on the host.
///
/// ```cpp
/// Eigen::MatrixXd values = Eigen::MatrixXd::Random(4, 4);
/// auto corner = CUDAXX_TRY(cudaxx::from_eigen(stream, values.topLeftCorner(2, 3)));
/// Eigen::MatrixXd back = CUDAXX_TRY(cudaxx::to_eigen(stream, corner.view()));
/// ```

#include <cudaxx/cublas/matrix.hpp>

#include <Eigen/Core>

#include <string>

namespace cudaxx {
namespace detail {

template <class T, int order>
using EigenMatrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, order>;

template <class T, class Dense>
Result<void> require_eigen_shape(const char* routine, cublas::MatrixView<T> view, const Dense& host) {
  static_assert(std::is_same_v<const T, const typename Dense::Scalar>, "the view and Eigen must have one element type");
  if (view.rows() == host.rows() && view.cols() == host.cols()) return {};
  const auto shape = [](const auto& a) { return std::to_string(a.rows()) + " x " + std::to_string(a.cols()); };
  return unexpected(Error(Errc::invalid_argument, std::string(routine) + ": the view is " + shape(view) +
                                                      " but Eigen's matrix is " + shape(host)));
}

/// Whether `Dense::data()` works. Eigen 3.4 claims that of a view by `seq` too, and so of whatever wraps one.
template <class Dense>
constexpr bool has_eigen_memory() {
  if constexpr ((Dense::Flags & Eigen::DirectAccessBit) == 0 || !requires(Dense& host) { host.data(); }) {
    return false;
  } else if constexpr (requires(Dense& host) { host.nestedExpression(); }) {
    return has_eigen_memory<std::remove_cvref_t<decltype(std::declval<Dense&>().nestedExpression())>>();
  } else {
    return true;
  }
}

/// Whether `host` is memory whose lines are contiguous, in order, and run the way that the view's do.
template <class T, class Dense>
  requires(has_eigen_memory<Dense>())
bool lies_like(cublas::MatrixView<T> view, const Dense& host) {
  return bool{Dense::IsRowMajor} == (view.layout() == cublas::Layout::row_major) && host.innerStride() == 1 &&
         host.outerStride() >= (Dense::IsRowMajor ? host.cols() : host.rows());
}

/// From the first element of a matrix that `lies_like` a view to its last.
template <class Dense>
auto eigen_memory(Dense& host) {
  const Eigen::Index lines = Dense::IsRowMajor ? host.rows() : host.cols();
  return std::span(host.data(), static_cast<std::size_t>((lines - 1) * host.outerStride() + host.size() / lines));
}

/// Gives `use(packed)`, for a new host matrix of the view's shape and layout.
template <class T, class Use>
Result<void> with_packed_eigen(const char* routine, cublas::MatrixView<T> view, Use use) {
  using Element = std::remove_const_t<T>;
  auto memory = CUDAXX_TRY(host_vector<Element>(routine, static_cast<std::size_t>(view.rows() * view.cols())));
  if (view.layout() == cublas::Layout::row_major) {
    return use(Eigen::Map<EigenMatrix<Element, Eigen::RowMajor>>(memory.data(), view.rows(), view.cols()));
  }
  return use(Eigen::Map<EigenMatrix<Element, Eigen::ColMajor>>(memory.data(), view.rows(), view.cols()));
}

}  // namespace detail

/// Uploads a matrix, array, block or expression into a view of its shape, in either layout.
template <class Dense, class T>
Result<void> from_eigen(const Stream& stream, const Eigen::DenseBase<Dense>& from, cublas::MatrixView<T> to) {
  const Dense& host = from.derived();
  CUDAXX_TRY(detail::require_eigen_shape("from_eigen", to, host));
  if (to.empty()) return {};
  if constexpr (requires { detail::lies_like(to, host); }) {
    if (detail::lies_like(to, host)) {
      return to.copy_from(stream, detail::eigen_memory(host), static_cast<std::size_t>(host.outerStride()));
    }
  }
  return detail::with_packed_eigen("from_eigen", to, [&](auto packed) {
    packed = host;
    return to.copy_from(stream, detail::eigen_memory(packed));
  });
}

/// Uploads it into a new `Matrix` of its own layout. A vector becomes one column or one row.
template <class Dense, class T = typename Dense::Scalar>
Result<cublas::Matrix<T>> from_eigen(const Stream& stream, const Eigen::DenseBase<Dense>& from) {
  const cublas::Layout layout = Dense::IsRowMajor ? cublas::Layout::row_major : cublas::Layout::column_major;
  auto matrix = cublas::Matrix<T>::allocate(stream, from.rows(), from.cols(), layout);
  if (matrix) CUDAXX_TRY(from_eigen(stream, from, matrix->view()));
  return matrix;
}

/// Downloads a view into a matrix, array or block of its shape, in either layout.
template <class T, class Dense>
Result<void> to_eigen(const Stream& stream, cublas::MatrixView<T> from, Dense&& to) {
  CUDAXX_TRY(detail::require_eigen_shape("to_eigen", from, to));
  if (from.empty()) return {};
  if constexpr (requires { detail::lies_like(from, to); }) {
    if (detail::lies_like(from, to)) {
      return from.copy_to(stream, detail::eigen_memory(to), static_cast<std::size_t>(to.outerStride()));
    }
  }
  return detail::with_packed_eigen("to_eigen", from, [&](auto packed) {
    return from.copy_to(stream, detail::eigen_memory(packed)).transform([&] { to = packed; });
  });
}

/// Downloads a view into a new column-major matrix. For a vector, pass `cublas::as_matrix` of it.
template <class T>
Result<Eigen::MatrixX<std::remove_const_t<T>>> to_eigen(const Stream& stream, cublas::MatrixView<T> from) {
  Eigen::MatrixX<std::remove_const_t<T>> host(from.rows(), from.cols());
  CUDAXX_TRY(to_eigen(stream, from, host));
  return host;
}

/// As above, or the error of a `Result` that stands for the view.
template <class Dense, class T>
Result<void> from_eigen(const Stream& stream, const Eigen::DenseBase<Dense>& from,
                        const Result<cublas::MatrixView<T>>& to) {
  return to.and_then([&](cublas::MatrixView<T> view) { return cudaxx::from_eigen(stream, from, view); });
}

/// As above, or the error of a `Result` that stands for the view.
template <class T, class... Dense>
auto to_eigen(const Stream& stream, const Result<cublas::MatrixView<T>>& from, Dense&&... to) {
  return from.and_then([&](cublas::MatrixView<T> view) { return cudaxx::to_eigen(stream, view, to...); });
}

}  // namespace cudaxx
