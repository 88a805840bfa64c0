#pragma once

// These tests are a program of their own, since they replace operator new.

#include <cstddef>
#include <cstdint>

/// While it lives, counts what this thread allocates outside the driver, cuBLAS and the emulator.
struct HeapWatch {
  /// A request for more than `most_bytes` throws `std::bad_alloc`.
  explicit HeapWatch(std::size_t most_bytes = SIZE_MAX) noexcept;
  HeapWatch(const HeapWatch&) = delete;
  HeapWatch& operator=(const HeapWatch&) = delete;
  ~HeapWatch();

  const std::size_t limit;
  mutable int allocations = 0;
  mutable std::size_t bytes = 0;
};

/// While it lives, this thread's heap serves `allocations_left` more requests, whoever makes them, and then none.
struct HeapShortage {
  explicit HeapShortage(std::int64_t& allocations_left) noexcept;
  HeapShortage(const HeapShortage&) = delete;
  HeapShortage& operator=(const HeapShortage&) = delete;
  ~HeapShortage();
};
