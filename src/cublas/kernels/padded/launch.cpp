#include "cublas/kernels/padded/launch.hpp"

#include "core/rounding.hpp"
#include "cublas/call/multiply.hpp"
#include "cublas/call/pieces.hpp"
#include "cublas/kernels/attempt.hpp"
#include "cublas/kernels/copy/launch.hpp"

#include <numeric>

namespace cudaxx::cublas::detail {
namespace {

using cudaxx::detail::count_of;
using cudaxx::detail::round_up;
using kernels::DenseProduct;

/// An operand, and the copy that may stand in for each of its parts in turn.
struct PaddedOperand {
  /// Those sizes are rounded up, if they are not round already.
  PaddedOperand(const Strided& matrix, bool rounds_rows, bool rounds_cols)
      : whole(matrix),
        layout(matrix.layout),
        row_unit(rounds_rows ? padded_unit : 1),
        col_unit(rounds_cols ? padded_unit : 1) {}

  [[nodiscard]] bool is_copied() const {
    return layout != whole.layout || !has_aligned_lines(whole) || whole.rows % row_unit != 0 ||
           whole.cols % col_unit != 0;
  }
  /// A copy's lines start at whole lines of the cache, unless they are shorter.
  [[nodiscard]] Strided padded(Strided part) const {
    if (!is_copied()) return part;
    part.data = memory;
    part.layout = layout;
    part.rows = round_up(part.rows, row_unit);
    part.cols = round_up(part.cols, col_unit);
    const std::int64_t of_cache_line = 128 / part.element_size;
    part.set_pitch(round_up(part.width(), part.width() < of_cache_line ? padded_unit : of_cache_line));
    return part;
  }
  /// The elements of `part` within its copy.
  [[nodiscard]] Strided copy_of(const Strided& part) const {
    return block_of(padded(part), 0, 0, part.rows, part.cols);
  }
  [[nodiscard]] std::int64_t bytes(std::int64_t rows, std::int64_t cols) const {
    const Strided copy = padded(block_of(whole, 0, 0, rows, cols));
    return is_copied() ? round_up(copy.pitch() * copy.lines() * copy.element_size, 256) : 0;
  }

  Strided whole;
  Layout layout;  ///< Of the copy.
  std::int64_t row_unit;
  std::int64_t col_unit;
  std::byte* memory = nullptr;
};

/// The part of the result that is computed at once. The sums stay whole, so that each is rounded once.
struct Panel {
  std::int64_t rows;
  std::int64_t cols;
};

struct PaddedOperands {
  /// A size is rounded if some operand's lines run along it.
  static PaddedOperands of(const DenseProduct& product) {
    const auto& [a, b, c] = product;
    const bool rows = a.by_columns() || c.place.by_columns();
    const bool cols = !b.by_columns() || !c.place.by_columns();
    const bool terms = !a.by_columns() || b.by_columns();
    return {{a, rows, terms}, {b, terms, cols}, {c.place, rows, cols}};
  }

  [[nodiscard]] std::int64_t bytes(Panel panel) const {
    return a.bytes(panel.rows, a.whole.cols) + b.bytes(b.whole.rows, panel.cols) + c.bytes(panel.rows, panel.cols);
  }

  PaddedOperand a;
  PaddedOperand b;
  PaddedOperand c;
};

/// Halves the longer side until the copies fit. Cuts fall between whole tiles, which keeps aligned operands so.
std::optional<Panel> panel_for(const IndexLimits& limits, const PaddedOperands& operands) {
  Panel panel{operands.c.whole.rows, operands.c.whole.cols};
  while (std::cmp_greater(operands.bytes(panel), limits.copy_bytes)) {
    std::int64_t& longer = panel.rows > panel.cols ? panel.rows : panel.cols;
    if (longer <= 4 * limits.tile) return {};
    longer = round_up(count_of(longer, 2), limits.tile);
  }
  return panel;
}

Result<void> load(const Call& call, const PaddedOperand& operand, const Strided& part) {
  return operand.is_copied() ? copy_for_padding(call, operand.copy_of(part), part) : Result<void>();
}

/// The columns of `padded` beyond the last term become zeros. Other padding enters only results that are dropped.
Result<void> clear_added_terms(const Call& call, const Strided& padded, std::int64_t terms) {
  if (padded.cols == terms) return {};
  Strided zeros;
  zeros.row_step = zeros.col_step = 0;
  return copy_for_padding(call, block_of(padded, 0, terms, padded.rows, padded.cols), zeros);
}

/// Columns of a result whose number leaves the same remainder are equally far from alignment. Each such set is a member
/// of a batch, and leaves out more rows at its top than the one before, so that all its columns are aligned.
struct Stagger {
  Stagger(const Strided& c, std::int64_t alignment)
      : unit(alignment / c.element_size),
        first_row(-(reinterpret_cast<std::int64_t>(c.data) / c.element_size) & (unit - 1)),
        shift(-c.col_step & (unit - 1)),
        members(unit / std::gcd(shift, unit)),
        top_rows(first_row + (members - 1) * shift),
        rows((c.rows - top_rows) / padded_unit * padded_unit),
        cols(c.cols / members) {}

  /// For the product of `a` in rows and `b` in columns.
  [[nodiscard]] DenseProduct batch_of(const DenseProduct& product) const {
    DenseProduct batch{block_of(product.a, first_row, 0, rows, product.terms()), product.b, product.c};
    Strided& c = batch.c.place = block_of(product.c.place, first_row, 0, rows, cols);
    batch.a.member_step = shift * batch.a.row_step;
    batch.b.member_step = batch.b.col_step;
    c.member_step = c.col_step + shift;
    batch.b.cols = cols;
    for (Strided* const spread : {&batch.b, &c}) spread->col_step *= members;
    batch.a.members = batch.b.members = c.members = members;
    return batch;
  }

  std::int64_t unit;
  std::int64_t first_row;  ///< Of the first member.
  std::int64_t shift;
  std::int64_t members;
  std::int64_t top_rows;  ///< Those that some member leaves out.
  // Of each member.
  std::int64_t rows;
  std::int64_t cols;
};

}  // namespace

Result<void> copy_for_padding(const Call& call, const Strided& to, const Strided& from) {
  constexpr std::uint32_t zero = 0;
  const auto by_lines = [&](const Strided& a) { return to.by_columns() || to.is_vector ? a : a.transposed(); };
  return call.beside_engines([&] { return enqueue_copy(call.state(), by_lines(to), by_lines(from), &zero); });
}

Result<bool> try_padded(const Call& call, const DenseProduct& product, PanelProduct multiply) {
  PaddedOperands operands = PaddedOperands::of(product);
  const auto panel = panel_for(call.limits(), operands);
  if (!panel || CUDAXX_TRY(planned_kernel(call, copy_kernels, Kernel::copy_words, DataType::u16)) == nullptr)
    return false;
  const auto memory = CUDAXX_TRY(planned_memory(call, operands.bytes(*panel), ScratchMemory::Beside::cublas));
  if (memory.data == nullptr) return false;
  const std::int64_t terms = product.terms();
  auto& [a, b, c] = operands;
  a.memory = memory.data;
  b.memory = a.memory + a.bytes(panel->rows, terms);
  c.memory = b.memory + b.bytes(terms, panel->cols);

  for (std::int64_t top = 0; top < product.rows(); top += panel->rows) {
    const Strided rows = block_of(product.a, top, 0, panel->rows, terms);
    CUDAXX_TRY(clear_added_terms(call, a.padded(rows), terms));
    CUDAXX_TRY(load(call, a, rows));
    for (std::int64_t left = 0; left < product.cols(); left += panel->cols) {
      const Strided cols = block_of(product.b, 0, left, terms, panel->cols);
      const Strided results = block_of(product.c.place, top, left, panel->rows, panel->cols);
      if (top == 0 || panel->cols < product.cols()) {
        CUDAXX_TRY(clear_added_terms(call, b.padded(cols).transposed(), terms));
        CUDAXX_TRY(load(call, b, cols));
      }
      if (!product.c.beta.is_host_zero) CUDAXX_TRY(load(call, c, results));
      const Result<void> done =
          multiply({a.padded(rows), b.padded(cols), {c.padded(results), product.c.alpha, product.c.beta}}, top, left);
      // The copies may have taken the room that the product itself needs. The first panel needs the most.
      if (top + left == 0 && !CUDAXX_TRY(unless_short(done))) return false;
      CUDAXX_TRY(done);
      if (c.is_copied()) CUDAXX_TRY(copy_for_padding(call, results, c.copy_of(results)));
    }
  }
  return true;
}

Result<bool> try_staggered(const Call& call, const DenseProduct& product, EdgeProduct multiply_edge) {
  if (is_far_apart(call.limits(), product.a) || is_far_apart(call.limits(), product.b)) return false;
  // With short sums the stores set the time, and whole sectors of memory are worth twice as many members.
  const Stagger stagger(product.c.place, product.terms() <= 128 ? 32 : 16);
  PaddedOperand a(product.a, false, true);
  PaddedOperand b(product.b, true, false);
  a.layout = Layout::row_major;
  b.layout = Layout::column_major;
  const std::int64_t terms = product.terms();
  const std::int64_t bytes = a.bytes(product.rows(), terms) + b.bytes(terms, product.cols());
  if (std::cmp_greater(bytes, call.limits().copy_bytes) ||
      CUDAXX_TRY(planned_kernel(call, copy_kernels, Kernel::copy_words, DataType::u16)) == nullptr)
    return false;
  const auto memory = CUDAXX_TRY(planned_memory(call, bytes, ScratchMemory::Beside::product));
  if (memory.data == nullptr && bytes > 0) return false;
  a.memory = memory.data;
  b.memory = a.memory + a.bytes(product.rows(), terms);
  const DenseProduct batch = stagger.batch_of({a.padded(product.a), b.padded(product.b), product.c});
  if (!is_one_piece(call.limits(), Reach::members, {reads(batch.a), reads(batch.b), writes(batch.c.place)}))
    return false;

  CUDAXX_TRY(clear_added_terms(call, a.padded(product.a), terms));
  CUDAXX_TRY(clear_added_terms(call, b.padded(product.b).transposed(), terms));
  CUDAXX_TRY(load(call, a, product.a));
  CUDAXX_TRY(load(call, b, product.b));
  CUDAXX_TRY(multiply_on_cublas(call, batch));
  const auto edge = [&](std::int64_t top, std::int64_t left, std::int64_t rows) -> Result<void> {
    const Strided c = block_of(product.c.place, top, left, rows, product.cols());
    if (c.empty()) return {};
    return multiply_edge({block_of(product.a, top, 0, c.rows, terms),
                          block_of(product.b, 0, left, terms, c.cols),
                          {c, product.c.alpha, product.c.beta}});
  };
  CUDAXX_TRY(edge(0, 0, stagger.top_rows));
  CUDAXX_TRY(edge(stagger.first_row + stagger.rows, 0, product.rows()));
  CUDAXX_TRY(edge(0, stagger.members * stagger.cols, product.rows()));
  return true;
}

}  // namespace cudaxx::cublas::detail
