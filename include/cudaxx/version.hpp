#pragma once

/// @file
/// The version of these headers.
///
/// ```cpp
/// #if CUDAXX_VERSION_MAJOR > 0 || CUDAXX_VERSION_MINOR >= 2
/// std::cout << "cudaxx " << CUDAXX_VERSION_STRING << '\n';
/// #endif
/// ```

#define CUDAXX_VERSION_MAJOR 0
#define CUDAXX_VERSION_MINOR 3
#define CUDAXX_VERSION_PATCH 0
/// The three numbers as text.
#define CUDAXX_VERSION_STRING "0.3.0"
