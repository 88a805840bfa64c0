#pragma once

#include <cudaxx/library.hpp>

namespace cudaxx::loader {

/// The `dlopen` handle that serves `library` on the current backend. The first answer, good or bad, stands.
Result<void*> open(Library library);

/// The file behind a `dlopen` handle.
std::string path_of(void* handle);

}  // namespace cudaxx::loader
