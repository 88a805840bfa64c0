// copy and fill of matrices of any element type.

#include <cudaxx/cublas/matrix.hpp>

#include "cublas/call/call.hpp"
#include "cublas/kernels/copy/launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

/// The kernels take elements at any address.
Operand unaligned(Operand operand) {
  operand.alignment = 1;
  return operand;
}

/// Turns both so that the lines of `to` are columns, and makes one of columns that join up in both.
void along_columns(Strided& to, Strided& from) {
  if (to.by_columns() != (to.width() > 1)) {
    to = to.transposed();
    from = from.transposed();
  }
  const auto joins = [&](const Strided& a) { return a.data == nullptr || a.col_step == to.rows * a.row_step; };
  const bool is_one_column = to.cols == 1 || (joins(to) && joins(from));
  for (Strided* a : {&to, &from}) {
    if (is_one_column) a->rows *= std::exchange(a->cols, 1);
    if (is_one_column || a->data == nullptr) a->col_step = 0;
    if (a->rows == 1) a->row_step = 1;
  }
}

bool is_contiguous(const Strided& a) { return a.cols == 1 && a.row_step == 1; }

DeviceRange whole_column(const Strided& a) {
  return {a.data, static_cast<std::size_t>(a.rows), a.element_size, a.device};
}

}  // namespace

Result<void> fill_matrix(Context& context, const void* value, const Strided& a) {
  const Call call = CUDAXX_TRY(Call::check("fill", context, unaligned(out("the view", a))));
  if (a.empty()) return {};
  Strided to = ascending(a);
  Strided nothing;
  along_columns(to, nothing);
  if (is_contiguous(to)) return cudaxx::detail::fill(call.state().stream, whole_column(to), value);
  return call.beside_engines([&] { return enqueue_copy(call.state(), to, nothing, value); });
}

Result<void> copy_matrix(Context& context, const Strided& a, const Strided& b) {
  const Call call = CUDAXX_TRY(Call::check("copy", context, unaligned(in("a", a)), unaligned(out_elementwise("b", b))));
  CUDAXX_TRY(require_same_shape("copy", {"a", a}, {"b", b}));
  if (b.empty() || a.data == b.data) return {};
  Strided to = b;
  Strided from = a;
  along_columns(to, from);
  if (is_contiguous(to) && is_contiguous(from))
    return cudaxx::detail::copy_on_device(call.state().stream, whole_column(to), whole_column(from));
  return call.beside_engines([&] { return enqueue_copy(call.state(), to, from, nullptr); });
}

}  // namespace cudaxx::cublas::detail
