#pragma once

// Turns `launch`'s arguments into the values that the driver takes.

#include <cudaxx/kernel.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/stream.hpp>

#include <array>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

namespace cudaxx {

struct LaunchConfig;

namespace detail {

enum class ArgumentKind { value, device_memory, pinned_memory };

/// What `launch` checks of one argument.
struct ArgumentInfo {
  std::size_t size;
  ArgumentKind kind;
  Device device;
};

template <class T>
struct Argument {
  T value;
  ArgumentInfo info;
};

template <class T>
auto to_argument(T&& argument) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (requires { std::forward<T>(argument).ref(); }) {
    return to_argument(argument.ref());
  } else if constexpr (DeviceMemory<T>) {
    const auto span = argument.span();
    const bool is_checked = !span.empty() || span.device() == no_device();
    const ArgumentKind kind = is_checked ? ArgumentKind::device_memory : ArgumentKind::value;
    return Argument<const void*>{span.data(), {sizeof(void*), kind, span.device()}};
  } else if constexpr (requires {
                         PinnedSpan<const std::remove_pointer_t<decltype(argument.data())>>(std::forward<T>(argument));
                       }) {
    const ArgumentKind kind = argument.empty() ? ArgumentKind::value : ArgumentKind::pinned_memory;
    return Argument<const void*>{argument.data(), {sizeof(void*), kind, {}}};
  } else {
    static_assert(DeviceStorable<Plain>,
                  "a kernel argument must be a buffer or scalar that is not a temporary, a span, or a trivially "
                  "copyable value");
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    return Argument<Plain>{argument, {sizeof(Plain), ArgumentKind::value, {}}};
  }
}

CUDAXX_EXPORT Result<void> launch_kernel(const Stream& stream, const Kernel& kernel, const LaunchConfig& config,
                                         std::span<const ArgumentInfo> infos, void** values);

template <class... T>
Result<void> launch_arguments(const Stream& stream, const Kernel& kernel, const LaunchConfig& config,
                              Argument<T>... arguments) {
  const std::array<ArgumentInfo, sizeof...(T)> infos{arguments.info...};
  std::array<void*, sizeof...(T)> values{&arguments.value...};
  return launch_kernel(stream, kernel, config, infos, values.data());
}

}  // namespace detail
}  // namespace cudaxx
