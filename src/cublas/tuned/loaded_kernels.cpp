#include "cublas/tuned/loaded_kernels.hpp"

#include <cudaxx/module.hpp>

#include "core/own_kernels.hpp"
#include "cublas/kernels/images.hpp"

namespace cudaxx::cublas::detail {

Result<void> TunedKernels::load() {
  if (level1_kernels().empty()) {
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

  const auto module = CUDAXX_TRY(Module::load(context_, level1_kernels()));
  for (const Name& name : names) {
    loaded_[index(name.routine, name.type)] = CUDAXX_TRY(OwnKernel::find(module, name.symbol));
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
