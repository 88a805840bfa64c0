#pragma once

#include <cudaxx/cublas/context.hpp>

#include "cublas/tuned/loaded_kernels.hpp"

namespace cudaxx::cublas::detail {

template <Element T>
inline constexpr Type type_of = std::is_same_v<T, float>                 ? Type::f32
                                : std::is_same_v<T, double>              ? Type::f64
                                : std::is_same_v<T, std::complex<float>> ? Type::c32
                                                                         : Type::c64;

constexpr std::size_t size_of(Type type) noexcept { return type == Type::f32 ? 4 : type == Type::c64 ? 16 : 8; }

/// A kernel, and the vectors for it to run on.
struct Work {
  Routine routine;
  Type type;
  std::int64_t size;
  const void* x;
  const void* y;
  std::int64_t stride = 1;  ///< Only `strided_nrm2` takes another.
};

/// Where a reduction's result goes.
struct Destination {
  void* address;
  std::size_t bytes;
  PointerMode side;
};

/// Launches cudaxx's own kernels for one cuBLAS context. Its device context must be current in each call.
class TunedEngine {
 public:
  /// Whether `device` is of an architecture where they were measured against cuBLAS.
  static Result<bool> was_measured_on(Device device);
  /// `Errc::not_supported`, with the reason, if the kernels cannot run there.
  static Result<std::unique_ptr<TunedEngine>> create(const Stream& stream);

  TunedEngine(Stream stream, std::shared_ptr<TunedKernels> kernels, NumberedMailbox mailbox, bool measured) noexcept;
  ~TunedEngine();

  /// Whether `engine` gives calls to these kernels.
  [[nodiscard]] bool serves(Engine engine) const noexcept {
    return engine == Engine::tuned || (engine == Engine::automatic && measured_);
  }

  /// Enqueues an elementwise routine. `alpha`, if it has one, is an element of the work's type on that side.
  Result<void> map(const Work& work, const void* alpha = nullptr, PointerMode side = PointerMode::host);
  /// Enqueues a reduction, and waits for a result that goes to the host.
  Result<void> reduce(const Work& work, kernels::Scratch* scratch, Destination result);
  /// Enqueues `divide` or `negate` of the scalars `work.x` and `work.y`.
  Result<void> on_scalars(const Work& work, void* result);

 private:
  Result<void> receive(Destination result);

  Stream stream_;
  std::shared_ptr<TunedKernels> kernels_;
  NumberedMailbox mailbox_;
  bool measured_;
};

}  // namespace cudaxx::cublas::detail
