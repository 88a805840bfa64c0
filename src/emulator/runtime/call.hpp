// The way into the emulator's runtime. Its calls are made of the driver's, but count, fail and report as one.
#pragma once

#include "emulator/model/entry.hpp"
#include "emulator/model/memory.hpp"

#pragma GCC visibility push(default)
#include <cuda_runtime_api.h>
#pragma GCC visibility pop

/// CUDA 13 dropped the first form of some functions, and gave its name to the second.
#if CUDART_VERSION < 13000
#define CUDAXX_SECOND_FORM(name) name##_v2
#else
#define CUDAXX_SECOND_FORM(name) name
#endif

namespace cudaxx::emulator {

/// Fails silently with a status that only the runtime has.
inline void require(bool condition, cudaError_t status) { require(condition, static_cast<CUresult>(status)); }

/// Runs one call, once the driver has started, and keeps its failure as the thread's last error.
cudaError_t enter_without_context(const char* name, Body body, OnFault on_fault = OnFault::skip) noexcept;

/// The same, once the thread has a context.
cudaError_t enter_runtime(const char* name, Body body, OnFault on_fault = OnFault::skip) noexcept;

/// Keeps a failure as the thread's last error, and gives it back.
cudaError_t noted(cudaError_t status) noexcept;

/// A value as the other interface has it. The two give their enumerations the same numbers, and those structs that pass
/// through here the same layout.
template <class To, class From>
To translated(From value) {
  if constexpr (std::is_convertible_v<From, To> || std::is_enum_v<To>) {
    return static_cast<To>(value);
  } else {
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    if constexpr (std::is_pointer_v<To>) static_assert(sizeof(*To{}) == sizeof(*value));
    return reinterpret_cast<To>(value);
  }
}

/// As `call_inner`, with the runtime's arguments.
template <class... Parameters, class... Arguments>
void call_driver(CUresult (*function)(Parameters...), Arguments... arguments) {
  call_inner(function, translated<Parameters>(arguments)...);
}

/// A call that is just one of the driver's.
template <OnFault on_fault = OnFault::skip, class Function, class... Arguments>
cudaError_t delegate(const char* name, Function function, Arguments... arguments) {
  return enter_runtime(name, [&] { call_driver(function, arguments...); }, on_fault);
}

template <class Function, class... Arguments>
cudaError_t delegate_without_context(const char* name, Function function, Arguments... arguments) {
  return enter_without_context(name, [&] { call_driver(function, arguments...); });
}

}  // namespace cudaxx::emulator
