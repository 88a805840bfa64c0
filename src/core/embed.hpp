#pragma once

#include <cstddef>
#include <span>

/// Defines `std::span<const std::byte> name()`, which gives the bytes that the file at `path` had at build time.
#define CUDAXX_EMBED(name, path)                                                                                \
  asm(".pushsection .rodata\n.balign 16\n" #name "_begin:\n.incbin \"" path "\"\n" #name "_end:\n.popsection"); \
  extern "C" [[gnu::visibility("hidden")]] const std::byte name##_begin[], name##_end[];                        \
  static std::span<const std::byte> name() { return {name##_begin, name##_end}; }
