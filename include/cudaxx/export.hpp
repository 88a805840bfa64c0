#pragma once

/// Marks what the libraries export; everything else in them is hidden.
#define CUDAXX_EXPORT __attribute__((visibility("default")))
