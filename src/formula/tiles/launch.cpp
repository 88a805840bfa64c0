#include "formula/tiles/launch.hpp"

#include "core/rounding.hpp"
#include "driver/bad_index.hpp"
#include "formula/tiles/source.hpp"

#include <cstring>

namespace cudaxx::tiles {
namespace {

namespace blas = cublas::detail;
using detail::CheckedText;
using detail::count_of;
using detail::FormulaKind;
using detail::OwnKernel;

/// The driver reads only as many operands as the kernel takes.
using Arguments = TiledArguments<2 * detail::most_formula_operands + detail::most_row_calls>;
static_assert(sizeof(Arguments) <= 4096);

/// Hands out parts of the call's scratch memory. With none, it only counts.
struct Carver {
  void* take(std::int64_t bytes) {
    const std::int64_t first = std::exchange(used, used + detail::round_up(bytes, 256));
    return memory != nullptr ? memory + first : nullptr;
  }

  std::byte* memory = nullptr;
  std::int64_t used = 0;
};

Result<const OwnKernel*> kernel_of(const blas::Call& call, const Formula& formula, const CheckedText& text,
                                   const Pass& pass) {
  const Tiling& t = pass.tiling;
  thread_local std::string key;  // so that a repeated call allocates nothing
  key.assign(1, '\0');           // unlike a fused kernel's
  for (const int number :
       {t.threads_along, t.threads_across, t.pack, t.packs, t.lines, pass.number, int{t.lines_are_rows},
        int{t.threads_go_across}, int{t.is_whole}, int{t.is_dense}, int{pass.holds_rows}})
    key.append({static_cast<char>(number), static_cast<char>(number >> 8)});
  return call.state().cache->find(key.append(text.key), [&](const DeviceContext& context) {
    return compile_tiled(formula, kernel_source(formula, text.calls, pass), context);
  });
}

/// One launch of a formula.
class Launch {
 public:
  Launch() = default;
  Launch(const Formula& formula, const CheckedText& text, const Pass& pass, const OwnKernel& kernel)
      : formula_(&formula), text_(&text), pass_(pass), kernel_(&kernel) {
    const Tiling& t = pass.tiling;
    std::tie(lines_, width_) =
        t.lines_are_rows ? std::pair{formula.rows, formula.cols} : std::pair{formula.cols, formula.rows};
    strips_ = std::max<std::int64_t>(count_of(width_, t.width()), 1);
    // A block that shares results takes several tiles, so that there are few partial ones.
    std::int64_t most = std::numeric_limits<int>::max() / strips_;
    const std::int64_t resident = std::min<std::int64_t>(kernel.resident_blocks, cublas::kernels::max_reduce_blocks);
    if (merges(Per::all)) most = count_of((pass.holds_rows ? 1 : 4) * resident, strips_);
    if (merges(Per::line) && strips_ > 1) most = std::min<std::int64_t>(most, cublas::kernels::max_reduce_blocks);
    if (merges(Per::place)) most = std::max<std::int64_t>(resident / strips_, 1);
    const std::int64_t tiles = std::max<std::int64_t>(count_of(lines_, t.height()), 1);
    bands_ = count_of(tiles, count_of(tiles, most));
  }

  [[nodiscard]] bool is_last() const { return pass_.holds_rows || std::cmp_equal(pass_.number, text_->calls.size()); }
  /// Whether blocks that share a result count their arrivals, as they do even for an empty matrix.
  [[nodiscard]] bool counts_arrivals() const {
    return std::ranges::any_of(std::array{Per::line, Per::place, Per::all},
                               [&](Per per) { return merges(per) && sharers(per) > 1; });
  }

  /// Fills in all but `scratch` and the flag. The row calls' results come first in the memory, in every launch.
  void describe(Arguments& arguments, Carver& carver) const {
    arguments.lines = lines_;
    arguments.width = width_;
    arguments.strips = static_cast<unsigned>(strips_);
    arguments.bands = static_cast<unsigned>(bands_);
    TiledOperand* const of_calls = arguments.operands + formula_->operands.size();
    for (std::size_t id = 0; id < text_->calls.size() && !pass_.holds_rows; ++id)
      of_calls[id] = {carver.take(formula_->rows * blas::size_of(text_->calls[id].type)), 1, 1, nullptr, {}};
    if (!is_last()) {
      const auto id = static_cast<std::size_t>(pass_.number);
      of_calls[id].extra = carver.take(partials(per_row()) * blas::size_of(text_->calls[id].type));
    }
    for (std::size_t i = 0; i < formula_->operands.size(); ++i) {
      const FormulaOperand& operand = formula_->operands[i];
      TiledOperand& described =
          arguments.operands[i] = {const_cast<void*>(operand.data), operand.col_step, operand.row_step, nullptr, {}};
      std::memcpy(described.number, operand.number, sizeof(described.number));
      if (operand.kind == FormulaKind::table) {
        described.line_step = operand.cols;
        described.extra = text_->complaints[i].c_str();
      } else if (operand.use == detail::FormulaUse::places) {
        described.line_step = described.place_step = operand.row_step + operand.col_step;
      } else if (!pass_.tiling.lines_are_rows) {
        std::swap(described.place_step, described.line_step);
      }
      if (is_reduction(operand) && is_last()) {
        const bool has_places = places_of(formula_->operands, operand) != nullptr;
        described.extra = carver.take(partials(per_of(operand, pass_.tiling.lines_are_rows)) *
                                      (has_places ? 16 : std::max<int>(operand.element_size, 4)));
      }
    }
  }

  Result<void> enqueue(const blas::Call& call, const Arguments& arguments) const {
    const LaunchConfig config{.grid = {static_cast<unsigned>(strips_ * bands_)},
                              .block = {static_cast<unsigned>(pass_.tiling.block())},
                              .overlap_previous = true};
    return kernel_->enqueue(call.state().queue.handle, config, arguments);
  }

 private:
  [[nodiscard]] Per per_row() const { return pass_.tiling.lines_are_rows ? Per::line : Per::place; }
  [[nodiscard]] bool merges(Per per) const {
    return tiles::merges(*formula_, per, pass_.tiling.lines_are_rows, is_last());
  }
  /// How many blocks share each result.
  [[nodiscard]] std::int64_t sharers(Per per) const {
    return per == Per::line ? strips_ : per == Per::place ? bands_ : strips_ * bands_;
  }
  /// How many partial results a reduction leaves.
  [[nodiscard]] std::int64_t partials(Per per) const {
    return sharers(per) == 1 ? 0 : sharers(per) * (per == Per::line ? lines_ : per == Per::place ? width_ : 1);
  }

  const Formula* formula_ = nullptr;
  const CheckedText* text_ = nullptr;
  Pass pass_{};
  const OwnKernel* kernel_ = nullptr;
  std::int64_t lines_ = 0;
  std::int64_t width_ = 0;
  std::int64_t strips_ = 1;
  std::int64_t bands_ = 1;
};

}  // namespace

Result<void> enqueue_tiled(const blas::Call& call, const Formula& formula) {
  blas::State& state = call.state();
  const CheckedText& text = *CUDAXX_TRY(checked_text_of(formula, *state.queue.context));
  if (!formula.has_shape && !text.calls.empty()) {
    return unexpected(
        Error(Errc::invalid_argument,
              detail::concat({"\"", formula.text, "\" has a row call, but no matrix or vector to take a row of"})));
  }
  std::array<Launch, detail::most_row_calls + 1> launches;
  std::size_t count = 0;
  Arguments arguments;
  std::int64_t bytes = 0;
  do {
    const Pass pass = plan_pass(formula, text.calls.size(), count);
    launches.at(count) = {formula, text, pass, *CUDAXX_TRY(kernel_of(call, formula, text, pass))};
    Carver counter;
    launches[count].describe(arguments, counter);
    bytes = std::max(bytes, counter.used);
  } while (!launches[count++].is_last());

  blas::CallMemory memory;
  arguments.scratch = nullptr;
  const std::span planned = std::span(launches).first(count);
  if (std::ranges::any_of(planned, &Launch::counts_arrivals)) arguments.scratch = CUDAXX_TRY(call.small_scratch());
  if (bytes > 0) {
    memory = CUDAXX_TRY(state.scratch.borrow(call.recording(), static_cast<std::size_t>(bytes),
                                             blas::ScratchMemory::Beside::own_kernels));
  }
  const auto enqueue = [&](detail::BadIndexReport report) -> Result<void> {
    arguments.bad_index_flag = reinterpret_cast<const void**>(report.flag);
    for (const Launch& launch : planned) {
      Carver carver{memory.data};
      launch.describe(arguments, carver);
      CUDAXX_TRY(launch.enqueue(call, arguments));
    }
    return {};
  };
  if (std::ranges::count(formula.operands, FormulaKind::table, &FormulaOperand::kind) == 0) return enqueue({});
  return detail::with_index_report(state.queue, "", enqueue);
}

}  // namespace cudaxx::tiles
