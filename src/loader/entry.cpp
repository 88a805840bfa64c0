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

/// Whose name is looked up. cudaxx's own are known to be in a recent library, but a caller's may be misspelt.
enum class Asker { cudaxx, caller };

/// The caller holds the lock.
Result<void*> look_up(const Lookups& lookups, Library library, const char* name, Asker asker) {
  void* handle = CUDAXX_TRY(loader::open(library));
  const bool is_hidden = lookups.hidden.contains(name);
  if (void* address = is_hidden ? nullptr : dlsym(handle, name)) return address;
  const auto missing = [&](detail::Parts why) {
    return detail::failure(Errc::not_supported, name,
                           {"not found in ", loader::path_of(handle), "; ", detail::concat(why)});
  };
  if (is_hidden || asker == Asker::cudaxx) return missing({"this call needs a newer ", library});
  if (library != Library::nvrtc && CUDAXX_TRY(backend()) == Backend::emulator) {
    return missing(
        {"the emulator has only the calls that cudaxx makes, and a few more; if the name is right, use a GPU"});
  }
  return missing({"check the name and its suffix, such as _v2, against the header of this version of ", library});
}

}  // namespace

Result<void*> loader::Symbol::resolve() {
  CUDAXX_TRY(require_parent_process());
  auto& lookups = detail::immortal<Lookups>();
  const std::scoped_lock lock(lookups.mutex);
  void* address = CUDAXX_TRY(look_up(lookups, library_, name_, Asker::cudaxx));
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
  return look_up(lookups, library, name, Asker::caller);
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
