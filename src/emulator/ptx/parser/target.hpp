// The device that PTX is read for.
#pragma once

#include <charconv>
#include <functional>
#include <string_view>

#include "emulator/ptx/program.hpp"

namespace cudaxx::emulator::ptx {

/// What a `.target` names, such as `sm_90a`.
struct Architecture {
  int number = 0;
  char suffix =
      '\0';  ///< With `a` the code runs on that architecture alone, and with `f` on the rest of its family too.

  /// From the text after `sm_`.
  static Architecture read(std::string_view text) {
    Architecture found;
    const char* const rest = std::from_chars(text.data(), text.data() + text.size(), found.number).ptr;
    if (rest != text.data() + text.size()) found.suffix = *rest;
    return found;
  }

  bool runs_on(int device) const {
    if (suffix == 'a') return device == number;
    return number > 0 && device >= number && (suffix != 'f' || device / 10 == number / 10);
  }
};

struct Target {
  int architecture;         ///< 80 for compute capability 8.0.
  unsigned newest_version;  ///< The newest major version of PTX.
  /// Gives a global or constant variable its memory.
  std::function<Address(const std::string& name, std::size_t size)> allocate;
};

}  // namespace cudaxx::emulator::ptx
