#pragma once

#include <cudaxx/kernel.hpp>
#include <cudaxx/pinned.hpp>

#include "cublas/kernels/level1/arguments.hpp"
#include "driver/module/kernel_cache.hpp"

#include <array>
#include <optional>

namespace cudaxx::cublas::detail {

using cudaxx::detail::OwnKernel;

enum class Routine { axpy, scal, copy, swap, asum, nrm2, strided_nrm2, dot, dotc, iamax, divide, negate, count };
enum class Type { f32, f64, c32, c64, count };

/// A mailbox, with the ticket that was last used with it.
struct NumberedMailbox {
  PinnedBuffer<kernels::Mailbox> memory;
  std::uint32_t ticket = 0;
};

/// What the tuned engines of one device context share. Unloading a module or freeing pinned memory waits for the
/// device, so both stay until the context goes.
class TunedKernels {
 public:
  explicit TunedKernels(cudaxx::detail::ContextState& context) noexcept : context_(context.unowned()) {}

  /// Loads every kernel, unless that has been done. `Errc::not_supported`, with the reason, if they cannot run.
  Result<void> load();
  [[nodiscard]] const OwnKernel& get(Routine routine, Type type) const noexcept {
    return *loaded_[index(routine, type)];
  }

  Result<NumberedMailbox> take_mailbox();
  void give_back(NumberedMailbox mailbox);

 private:
  static constexpr std::size_t index(Routine routine, Type type) noexcept {
    return static_cast<std::size_t>(routine) * static_cast<std::size_t>(Type::count) + static_cast<std::size_t>(type);
  }

  Result<void> load_each();

  DeviceContext context_;
  std::mutex mutex_;
  bool is_loaded_ = false;
  std::array<std::optional<OwnKernel>, static_cast<std::size_t>(Routine::count) * static_cast<std::size_t>(Type::count)>
      loaded_;
  std::vector<NumberedMailbox> idle_mailboxes_;
};

}  // namespace cudaxx::cublas::detail
