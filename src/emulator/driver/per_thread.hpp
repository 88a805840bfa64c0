// The symbols that a source calls if it is compiled for per-thread default streams.
#pragma once

#include "emulator/model/schedule.hpp"

/// Defines `name` as `symbol`, but with the null stream meaning the thread's own. Only a template can list the
/// parameters of a function type, and only as its friend can a template define a function that is not one itself.
#define CUDAXX_DEFINE_PER_THREAD(symbol, name)               \
  CUDAXX_UNDECLARED decltype(symbol) name;                   \
  template <class Function>                                  \
  struct Defines_##name;                                     \
  template <class Result, class... Parameters>               \
  struct Defines_##name<Result(Parameters...)> {             \
    [[gnu::used]] friend Result name(Parameters... all) {    \
      cudaxx::emulator::null_stream_is_per_thread() = true;  \
      const Result status = symbol(all...);                  \
      cudaxx::emulator::null_stream_is_per_thread() = false; \
      return status;                                         \
    }                                                        \
    static auto instantiate() { return &name; }              \
  };                                                         \
  template struct Defines_##name<decltype(symbol)>;

/// For a function that takes a stream, and for one that uses the default stream.
#define CUDAXX_PTSZ(symbol) CUDAXX_DEFINE_PER_THREAD(symbol, symbol##_ptsz)
#define CUDAXX_PTDS(symbol) CUDAXX_DEFINE_PER_THREAD(symbol, symbol##_ptds)
