#pragma once

// Decides who serves a problem. It asks the driver nothing and launches nothing, so any GPU's choices can be tested
// anywhere.

#include <cudaxx/cublas/context.hpp>

#include "cublas/plan/problem.hpp"
#include "cublas/plan/table.hpp"

#include <functional>

namespace cudaxx::cublas::detail {

using kernels::block_of;
using kernels::has_aligned_lines;
using kernels::Kernel;

/// All that a plan depends on, beside the problem.
struct Planner {
  /// Whether the engine gives the call to that own way. A problem's ways are asked about in turn, until one is taken.
  [[nodiscard]] bool takes(Contest contest, const Traits& traits) const noexcept {
    if (engine != Engine::automatic) return engine == Engine::tuned;
    if (referee) [[unlikely]]
      return referee(contest, traits);
    return table.has_win(contest, traits);
  }
  [[nodiscard]] bool takes_any() const noexcept {
    return engine == Engine::tuned || (engine == Engine::automatic && (table.least_win || referee));
  }

  Table table;
  Engine engine = Engine::automatic;
  MathMode math = MathMode::full_precision;  ///< As `set_math_mode` was asked. The handle knows nothing of `split`.
  std::function<bool(Contest, const Traits&)> referee{};  ///< Decides in the table's place, so as to try one way.
};

struct Plan {
  enum class Way : unsigned char {
    cublas,
    kernel,
    square,     ///< cuBLAS's gemm makes the whole square, and the kernel stores one triangle of it.
    padded,     ///< cuBLAS works on aligned copies, which the kernel makes.
    staggered,  ///< The same, but cuBLAS writes the aligned parts of the result's columns in place.
    halves,     ///< The kernel solves with small triangles on the diagonal, and cuBLAS's gemm does the rest.
    split,      ///< `MathMode::split`.
  };

  Way way = Way::cublas;
  Kernel kernel = Kernel::none;
  unsigned lanes = 0;        ///< How many neighbouring threads share each sum, in a kernel that lets them.
  std::int64_t stretch = 0;  ///< Longer sums are cut into parts of this size.

  friend bool operator==(const Plan&, const Plan&) = default;
};

/// How many lanes share a sum of that many terms, so that each has one batch of them to load.
unsigned lanes_for(std::int64_t terms, unsigned most = 32) noexcept;

/// Whether the GPU, the math mode and the sizes let the kernels for tensor cores serve.
bool allows_tensor_sums(const Planner& planner, std::initializer_list<const Strided*> operands,
                        const Traits& traits) noexcept;

// No result may be empty, but for that of level 1.

Plan make_plan(const Planner& planner, const kernels::VectorWork& work) noexcept;
Plan make_plan(const Planner& planner, const kernels::DenseProduct& product) noexcept;
/// For cuBLASLt, whose epilogues no own kernel has.
Plan make_padding_plan(const Planner& planner, const kernels::DenseProduct& product, bool has_epilogue) noexcept;
Plan make_plan(const Planner& planner, const kernels::BandedProduct& product) noexcept;
Plan make_plan(const Planner& planner, const kernels::MirroredProduct& update) noexcept;
Plan make_plan(const Planner& planner, const kernels::Combination& combination) noexcept;
Plan make_plan(const Planner& planner, const kernels::StructuredColumns& work) noexcept;
Plan make_plan(const Planner& planner, const kernels::RankOne& update) noexcept;
Plan make_plan(const Planner& planner, const kernels::Systems& systems) noexcept;
/// The order of the registers that would hold them. A block there takes as many sides as that.
int held_order(const kernels::Systems& systems) noexcept;
/// The own kernel for them, whatever the engine; or cuBLAS if they are too large.
Plan own_plan(const Table& table, const kernels::Systems& systems) noexcept;

}  // namespace cudaxx::cublas::detail
