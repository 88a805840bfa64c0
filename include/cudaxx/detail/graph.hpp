#pragma once

// The functions in the library behind <cudaxx/graph.hpp>.

#include <cudaxx/span.hpp>

#include <concepts>
#include <cstdint>
#include <type_traits>

namespace cudaxx::detail {

struct GraphState;

/// A callable that enqueues work.
template <class F>
concept Recording = std::same_as<std::invoke_result_t<F&>, Result<void>>;

/// Refers to one.
struct Recorder {
  Result<void> operator()() const { return invoke(callable); }

  void* callable;
  Result<void> (*invoke)(void*);
};

template <Recording F>
Recorder recorder_of(F& record) noexcept {
  return {&record, [](void* erased) { return (*static_cast<F*>(erased))(); }};
}

CUDAXX_EXPORT Result<void> record_loop(const Stream& stream, DeviceRef<const int> condition, std::int64_t limit,
                                       Recorder body);
CUDAXX_EXPORT Result<void> record_branch(const Stream& stream, DeviceRef<const int> condition, Recorder body);

}  // namespace cudaxx::detail
