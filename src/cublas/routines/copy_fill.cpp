// copy and fill of matrices of any element type.

#include <cudaxx/cublas/matrix.hpp>

#include "cublas/call/pieces.hpp"
#include "cublas/kernels/copy/launch.hpp"

namespace cudaxx::cublas::detail {
namespace {

Operand operand_of(const char* name, const OpaqueMatrix& a, Operand::Use use) {
  const Footprint bytes =
      footprint(bytes_of(a.data), line_length(a) * a.element_size, a.leading_dimension * a.element_size, line_count(a));
  const bool is_flipped = a.layout == Layout::row_major && a.rows > 1 && a.cols > 1;
  return {name, bytes, a.device, 1, Operand::Kind::array, is_flipped, use};
}

/// The way through `a` along the lines of the layout `order`.
kernels::Walk walk_of(const OpaqueMatrix& a, Layout order) {
  kernels::Walk walk{bytes_of(a.data), a.element_size, a.leading_dimension * a.element_size};
  if (a.layout != order) std::swap(walk.step, walk.pitch);
  return walk;
}

/// The work of writing `to`, from `from` if there is one. Lines that join up in both become one.
MatrixCopy plan_copy(const OpaqueMatrix& to, const OpaqueMatrix* from, const void* value) {
  const Layout order = line_length(to) > 1 ? to.layout : flipped(to.layout);
  const auto [width, lines] = order == Layout::column_major ? std::pair{to.rows, to.cols} : std::pair{to.cols, to.rows};
  MatrixCopy copy{
      walk_of(to, order), from != nullptr ? walk_of(*from, order) : kernels::Walk{}, width, lines, to.element_size,
      bytes_of(value)};
  if (lines == 1 || (copy.to.pitch == width * copy.to.step && copy.from.pitch == width * copy.from.step)) {
    copy.width *= std::exchange(copy.lines, 1);
    copy.to.pitch = copy.from.pitch = 0;
  }
  if (copy.width == 1) copy.to.step = copy.from.step = to.element_size;
  return copy;
}

bool is_contiguous(const MatrixCopy& copy, const kernels::Walk& walk) {
  return copy.lines == 1 && walk.step == copy.element_size;
}

DeviceRange whole_line(const MatrixCopy& copy, const kernels::Walk& walk, Residence device) {
  return {walk.data, static_cast<std::size_t>(copy.width), static_cast<std::size_t>(copy.element_size), device};
}

}  // namespace

Result<void> fill_matrix(Context& context, const void* value, const OpaqueMatrix& a) {
  const Call call = CUDAXX_TRY(Call::check("fill", context, {operand_of("the view", a, Operand::Use::write)}));
  if (a.rows == 0 || a.cols == 0) return {};
  const State& state = call.state();
  const MatrixCopy work = plan_copy(a, nullptr, value);
  if (is_contiguous(work, work.to))
    return cudaxx::detail::fill(state.stream, whole_line(work, work.to, a.device), value);
  return call.beside_engines([&] { return enqueue_copy(state.queue, work); });
}

Result<void> copy_matrix(Context& context, const OpaqueMatrix& a, const OpaqueMatrix& b) {
  const Call call = CUDAXX_TRY(Call::check(
      "copy", context, {operand_of("a", a, Operand::Use::read), operand_of("b", b, Operand::Use::write_elementwise)}));
  CUDAXX_TRY(require_same_shape("copy", {"a", a.rows, a.cols}, {"b", b.rows, b.cols}));
  if (b.rows == 0 || b.cols == 0 || a.data == b.data) return {};
  const State& state = call.state();
  const MatrixCopy work = plan_copy(b, &a, nullptr);
  if (is_contiguous(work, work.to) && is_contiguous(work, work.from)) {
    return cudaxx::detail::copy_on_device(state.stream, whole_line(work, work.to, b.device),
                                          whole_line(work, work.from, a.device));
  }
  return call.beside_engines([&] { return enqueue_copy(state.queue, work); });
}

}  // namespace cudaxx::cublas::detail
