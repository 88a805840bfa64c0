#pragma once

/// @file
/// What BLAS routines run in.
///
/// ```cpp
/// auto blas = CUDAXX_TRY(cublas::Context::create(stream));
/// CUDAXX_TRY(blas.set_math_mode(cublas::MathMode::tf32));
/// ```

#include <cudaxx/cublas/scalar.hpp>
#include <cudaxx/library.hpp>
#include <cudaxx/stream.hpp>

#include <cstdint>
#include <iosfwd>
#include <memory>

namespace cudaxx::cublas {

namespace detail {
struct State;
}

/// How much precision cuBLAS may trade for speed.
enum class MathMode {
  full_precision,  ///< At least the element type's, unless `NVIDIA_TF32_OVERRIDE=1` is set. The default.
  pedantic,        ///< Exactly the element type's, whatever the environment says; no tensor cores.
  tf32,            ///< Matrix products may round `float` inputs to TF32's 10-bit mantissa.
  split,           ///< A large `float` `gemm` runs on 16-bit tensor cores, to `float`'s accuracy.
};

/// Whose kernels serve a call.
enum class Engine {
  automatic,  ///< cudaxx's own where one applies and was measured to win; see `cudaxx-tune`. The default.
  vendor,     ///< cuBLAS, but for what it lacks: 16-bit level 1, and some forms of `copy` and `fill`.
  tuned,      ///< cudaxx's own wherever one applies.
};

/// How many calls each engine has served.
struct EngineCounts {
  std::uint64_t vendor = 0;
  std::uint64_t tuned = 0;

  friend bool operator==(const EngineCounts&, const EngineCounts&) = default;
};

/// What BLAS routines run in: a cuBLAS handle, bound to a stream, with a workspace of its own.
///
/// Move-only; serves one thread at a time. Dropping it does not wait: the handle goes back to its device context.
class CUDAXX_EXPORT Context {
 public:
  /// Makes a context in host pointer mode, full precision and the automatic engine. `Errc::unavailable` without cuBLAS,
  /// and `Errc::out_of_memory` with no room for the workspace.
  static Result<Context> create(const Stream& stream);
  /// Wraps a `cublasHandle_t`, which keeps its stream, workspace and modes. The handle and its stream must outlive the
  /// result. If its stream is the null stream, its context must be current.
  static Result<Context> borrow(cublasContext* handle);

  Context(Context&& other) noexcept = default;
  Context& operator=(Context&& other) noexcept = default;
  ~Context();

  /// Lets go of the handle as the destructor would, and gives the status.
  Result<void> destroy() &&;

  /// The version of cuBLAS.
  Result<Version> version() const;

  /// The resting mode, which raw calls on `native_handle()` see. Typed calls work in either and leave it as it was.
  Result<PointerMode> pointer_mode() const;
  Result<void> set_pointer_mode(PointerMode mode);
  /// `Errc::not_supported` if a raw call has set a mode that `MathMode` lacks.
  Result<MathMode> math_mode() const;
  Result<void> set_math_mode(MathMode mode);

  [[nodiscard]] Engine engine() const noexcept;
  /// `Engine::tuned` is `Errc::not_supported`, with the reason, wherever cudaxx's own kernels cannot run.
  Result<void> set_engine(Engine engine);
  [[nodiscard]] EngineCounts engine_counts() const noexcept;

  [[nodiscard]] Stream stream() const noexcept;
  /// The `cublasHandle_t`. Do not set its stream: that discards the workspace, and typed calls are then refused.
  /// For raw calls in `Graph::capture`, ask for it inside the capture: it then has the graphs' workspace.
  [[nodiscard]] cublasContext* native_handle() const;

 private:
  friend struct cudaxx::detail::Access;
  explicit Context(std::shared_ptr<detail::State> state) noexcept : state_(std::move(state)) {}

  std::shared_ptr<detail::State> state_;
};

CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, PointerMode mode);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, MathMode mode);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, Engine engine);
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const EngineCounts& counts);

}  // namespace cudaxx::cublas
