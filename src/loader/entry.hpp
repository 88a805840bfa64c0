#pragma once

#include <cudaxx/library.hpp>

#include <atomic>

namespace cudaxx::loader {

/// A vendor symbol, looked up on first use, so that a missing one fails only the calls that need it.
class Symbol {
 public:
  constexpr Symbol(Library library, const char* name) noexcept : library_(library), name_(name) {}

  [[nodiscard]] Library library() const noexcept { return library_; }
  [[nodiscard]] const char* name() const noexcept { return name_; }
  /// The address, or null if `resolve` has yet to find it.
  [[nodiscard]] void* cached() const noexcept { return address_.load(std::memory_order_acquire); }
  [[gnu::cold]] Result<void*> resolve();
  /// Sends the next use of every symbol through `resolve` again. Safe in a forked child.
  static void forget_all() noexcept;

 private:
  Library library_;
  const char* name_;
  std::atomic<void*> address_{nullptr};
  Symbol* next_resolved_ = nullptr;
  bool listed_ = false;
};

/// The `Error` for a status that `symbol` returned.
[[gnu::cold]] unexpected<Error> status_error(const Symbol& symbol, int status);

/// A symbol with the type that the vendor's header gives it.
template <class Function>
class Entry;

template <class Status, class... Parameters>
class Entry<Status(Parameters...)> : public Symbol {
 public:
  using Symbol::Symbol;

  /// The function's own return value, or why it could not be called. Take a status `As` an int, since it may be newer
  /// than the header's enumeration.
  template <class As = Status>
  Result<As> invoke(Parameters... arguments) {
    void* address = cached();
    if (address == nullptr) address = CUDAXX_TRY(resolve());
    return static_cast<As>(reinterpret_cast<Status (*)(Parameters...)>(address)(arguments...));
  }

  /// Calls the function and turns any status but zero into an `Error`.
  Result<void> operator()(Parameters... arguments) {
    void* address = cached();
    if (address == nullptr) [[unlikely]]
      address = CUDAXX_TRY(resolve());
    const int status = static_cast<int>(reinterpret_cast<Status (*)(Parameters...)>(address)(arguments...));
    if (status == 0) [[likely]]
      return {};
    return status_error(*this, status);
  }

  /// The same for a function whose first parameter receives a new handle. A failed call can leave junk there, which
  /// an owner would go on to destroy, so it is cleared.
  Result<void> create(Parameters... arguments) {
    Result<void> made = (*this)(arguments...);
    if (!made) [](auto* handle, auto...) { *handle = {}; }(arguments...);
    return made;
  }
};

/// Makes every later vendor call in a forked child an `Error`. Call it once the driver is initialised.
void refuse_forked_children();
[[nodiscard]] bool is_forked_child() noexcept;

}  // namespace cudaxx::loader

/// Declares the entry `name`. The exported symbol is `name` as spelled, whatever the vendor's macros make of it.
#define CUDAXX_ENTRY(library, name) \
  inline constinit ::cudaxx::loader::Entry<decltype(::name)> name { ::cudaxx::Library::library, #name }
