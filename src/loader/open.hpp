#pragma once

#include <cudaxx/library.hpp>

#include "loader/hooks.hpp"

namespace cudaxx::loader {

/// The `dlopen` handle that serves `library` on the current backend. A library that is missing is looked for
/// again each time, since the program may load it itself.
Result<void*> open(Library library);

/// Those of the current backend. NVIDIA's driver is not opened for them.
Result<const Hooks*> hooks();

/// The file behind a `dlopen` handle.
std::string path_of(void* handle);

}  // namespace cudaxx::loader
