#include "loader/entry.hpp"

#include "core/immortal.hpp"
#include "core/message.hpp"
#include "loader/open.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <mutex>
#include <set>

namespace cudaxx {
namespace {

constinit std::atomic<bool> forked{false};
constinit std::atomic<loader::Symbol*> last_resolved{nullptr};

struct Lookups {
  std::mutex mutex;
  std::set<std::string, std::less<>> hidden;
};

Result<void> require_parent_process() {
  if (!forked) return {};
  return detail::failure(Errc::unavailable, "CUDA driver",
                         {"this process was forked after its parent had initialised CUDA, and cannot use it; fork "
                          "before the first cudaxx call, or exec in the child"});
}

/// The caller holds the lock.
Result<void*> look_up(const Lookups& lookups, Library library, const char* name) {
  void* handle = CUDAXX_TRY(loader::open(library));
  if (void* address = lookups.hidden.contains(name) ? nullptr : dlsym(handle, name)) return address;
  return detail::failure(Errc::not_supported, name,
                         {"not found in ", loader::path_of(handle), "; this call needs a newer ", library});
}

}  // namespace

Result<void*> loader::Symbol::resolve() {
  CUDAXX_TRY(require_parent_process());
  auto& lookups = detail::immortal<Lookups>();
  const std::scoped_lock lock(lookups.mutex);
  void* address = CUDAXX_TRY(look_up(lookups, library_, name_));
  if (!std::exchange(listed_, true)) {
    next_resolved_ = last_resolved;
    last_resolved = this;
  }
  address_.store(address, std::memory_order_release);
  return address;
}

void loader::Symbol::forget_all() noexcept {
  for (Symbol* symbol = last_resolved; symbol != nullptr; symbol = symbol->next_resolved_) symbol->address_ = nullptr;
}

void loader::refuse_forked_children() {
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    Symbol::forget_all();
  });
}

bool loader::is_forked_child() noexcept { return forked; }

Result<void*> find_symbol(Library library, const char* name) {
  if (name == nullptr) return detail::refusal("find_symbol", {"the name is null"});
  CUDAXX_TRY(require_parent_process());
  auto& lookups = detail::immortal<Lookups>();
  const std::scoped_lock lock(lookups.mutex);
  return look_up(lookups, library, name);
}

void detail::set_symbol_hidden(std::string_view name, bool hidden) {
  auto& lookups = immortal<Lookups>();
  const std::scoped_lock lock(lookups.mutex);
  if (hidden) {
    lookups.hidden.emplace(name);
  } else {
    lookups.hidden.erase(std::string(name));
  }
  loader::Symbol::forget_all();
}

}  // namespace cudaxx
