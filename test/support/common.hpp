#pragma once

// What nearly every test file uses.

#include <cudaxx/testing/catch2.hpp>

namespace cublas = cudaxx::cublas;
using cudaxx::Errc;
using cudaxx::Result;
using cudaxx::testing::fails_with;
using cudaxx::testing::Gpu;
using cudaxx::testing::holds;
using cudaxx::testing::skip_on_emulator;
using cudaxx::testing::skip_unless_emulator;
using cudaxx::testing::skip_without_gpu;

/// Matches what cudaxx itself refuses.
inline auto is_refused(std::string text) { return fails_with(Errc::invalid_argument, std::move(text)); }

/// A vendor function of the current backend, for raw calls: `RAW(driver, cuCtxGetCurrent)(&context)`.
#define RAW(library, name) \
  reinterpret_cast<decltype(&::name)>(cudaxx::find_symbol(cudaxx::Library::library, #name).value())
