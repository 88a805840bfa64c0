// The product of a general band matrix and a vector.

#include <cudaxx/cublas/level2.hpp>

#include "cublas/call/layouts.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/kernels/products/launch.hpp"
#include "cublas/kernels/run/run.hpp"

namespace cudaxx::cublas::detail {

template <class T>
Result<void> gbmv(Context& context, Scalar<T> alpha, BandInput<T> a, VectorView<const T> x, Scalar<T> beta,
                  VectorView<T> y) {
  const auto stored = a.view.layout() == Layout::column_major ? a.view : a.view.transposed();
  const Bandwidth band = stored.bandwidth();
  const auto lines =
      Access::make<MatrixView<const T>>(stored.data(), band.lower + band.upper + 1, stored.empty() ? 0 : stored.cols(),
                                        Layout::column_major, stored.leading_dimension(), Access::residence(stored));
  bring_to_one_side(context, alpha, beta);
  const Call call = CUDAXX_TRY(
      Call::check("gbmv", context, in("alpha", alpha), in("a", lines), in("x", x), in("beta", beta), out("y", y)));
  CUDAXX_TRY(require_product("gbmv", {"a", a.view.rows(), a.view.cols()}, {"x", x}, {"y", y}));
  if (y.empty()) return {};
  const kernels::Output output = output_for(alpha, beta, y);
  if (x.empty()) return scale_only(call, output);
  const auto flag = operation(a.view.layout(), a.conjugated, Layout::column_major);
  if (!flag) return cannot_conjugate(call, Storage::band);
  if (is_zero(alpha)) return scale_only(call, output);
  auto& entry = pick<T>(api::cublasSgbmv_v2_64, api::cublasDgbmv_v2_64, api::cublasCgbmv_v2_64, api::cublasZgbmv_v2_64);
  const auto multiply = [&](const Piece& piece, const Strided& part, const Strided& u, const Strided& v) {
    return piece.run(entry, *flag, stored.rows(), stored.cols(), band.lower, band.upper, alpha, part, ld(part), u,
                     inc(u), beta, v, inc(v));
  };
  const auto matrix = banded(stored.data() + band.upper, stored.rows(), stored.cols(), band, ld(lines) - 1);
  return run(call, one_way_product(matrix, a.view.layout(), a.conjugated, x, output),
             [&] { return in_pieces(call, Reach::lines, multiply, reads(lines), reads(x), writes(y)); });
}
CUDAXX_INSTANTIATE_SDCZ(gbmv);

}  // namespace cudaxx::cublas::detail
