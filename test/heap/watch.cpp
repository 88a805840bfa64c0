#include "heap/watch.hpp"

#include <dlfcn.h>
#include <execinfo.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <new>
#include <string_view>
#include <utility>

namespace {

thread_local const HeapWatch* current_watch = nullptr;
thread_local std::int64_t* current_allowance = nullptr;

/// Whether the driver, cuBLAS or the emulator is among the callers.
bool is_under_vendor_call() {
  std::array<void*, 128> frames{};
  const int count = backtrace(frames.data(), frames.size());
  return std::any_of(frames.begin(), frames.begin() + count, [](void* frame) {
    Dl_info place{};
    const std::string_view file = dladdr(frame, &place) != 0 ? place.dli_fname : "";
    return std::ranges::any_of(std::array{"libcuda.so", "libcublas", "libcudaxx-emulator"},
                               [&](const char* name) { return file.find(name) != std::string_view::npos; });
  });
}

}  // namespace

HeapWatch::HeapWatch(std::size_t most_bytes) noexcept : limit(most_bytes) { current_watch = this; }
HeapWatch::~HeapWatch() { current_watch = nullptr; }

HeapShortage::HeapShortage(std::int64_t& allocations_left) noexcept { current_allowance = &allocations_left; }
HeapShortage::~HeapShortage() { current_allowance = nullptr; }

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  if (current_allowance != nullptr && --*current_allowance < 0) throw std::bad_alloc();
  if (const HeapWatch* watch = std::exchange(current_watch, nullptr)) {
    const bool counts = !is_under_vendor_call();
    current_watch = watch;
    if (counts && bytes > watch->limit) throw std::bad_alloc();
    watch->allocations += counts ? 1 : 0;
    watch->bytes += counts ? bytes : 0;
  }
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(bytes); }
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }
