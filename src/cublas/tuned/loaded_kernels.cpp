#include "cublas/tuned/loaded_kernels.hpp"

#include <cudaxx/module.hpp>

#include "core/own_kernels.hpp"
#include "driver/module_state.hpp"

#ifdef CUDAXX_HAS_KERNELS
#include "level1_image.hpp"
#else
static std::span<const std::byte> level1_image() { return {}; }
#endif

namespace cudaxx::cublas::detail {

Result<void> TunedKernels::load() {
  if (level1_image().empty()) {
    return unexpected(Error(Errc::not_supported, "cudaxx was built without nvcc, and so without the tuned engine"));
  }
  const std::scoped_lock lock(mutex_);
  if (const auto loaded = is_loaded_ ? Result<void>() : load_each(); !loaded) {
    return unexpected(cudaxx::detail::explain_unloadable(loaded.error()));
  }
  is_loaded_ = true;
  return {};
}

Result<void> TunedKernels::load_each() {
  struct Name {
    Routine routine;
    Type type;
    const char* symbol;
  };
#define CUDAXX_NAME(routine, type) Name{Routine::routine, Type::type, #routine "_" #type},
  static constexpr std::array names{CUDAXX_KERNELS(CUDAXX_NAME)};

  const auto module = CUDAXX_TRY(Module::load(context_, level1_image()));
  const int units = CUDAXX_TRY(context_.device().compute_units());
  for (const Name& name : names) {
    auto kernel = CUDAXX_TRY(cudaxx::detail::find_kernel(module, name.symbol, 1));
    const auto threads = static_cast<unsigned>(CUDAXX_TRY(kernel.attributes()).max_threads_per_block);
    const int blocks = units * CUDAXX_TRY(kernel.blocks_per_compute_unit(threads));
    loaded_[index(name.routine, name.type)] = Loaded{std::move(kernel), static_cast<unsigned>(blocks)};
  }
  return {};
}

Result<NumberedMailbox> TunedKernels::take_mailbox() {
  if (const std::scoped_lock lock(mutex_); !idle_mailboxes_.empty()) {
    NumberedMailbox mailbox = std::move(idle_mailboxes_.back());
    idle_mailboxes_.pop_back();
    return mailbox;
  }
  auto memory = CUDAXX_TRY(PinnedBuffer<kernels::Mailbox>::allocate(context_, 1));
  return NumberedMailbox{std::move(memory)};
}

void TunedKernels::give_back(NumberedMailbox mailbox) {
  const std::scoped_lock lock(mutex_);
  idle_mailboxes_.push_back(std::move(mailbox));
}

}  // namespace cudaxx::cublas::detail
