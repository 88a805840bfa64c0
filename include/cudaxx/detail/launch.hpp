#pragma once

// Turns `launch`'s arguments into the values that the driver takes.

#include <cudaxx/kernel.hpp>
#include <cudaxx/span.hpp>
#include <cudaxx/stream.hpp>

#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

namespace cudaxx {

struct LaunchConfig;

namespace detail {

/// What `launch` checks of one argument.
struct ArgumentInfo {
  std::size_t size;
  ArgumentKind kind;
  Residence device;
};

template <class T>
struct Argument {
  T value;
  ArgumentInfo info;
};

template <class T>
struct DevicePointer {
  T* pointer;
  ArgumentInfo info;
};

template <class T>
auto to_argument(DevicePointer<T> argument) {
  return Argument<const void*>{argument.pointer, argument.info};
}

template <class T>
using Pointee = std::remove_pointer_t<decltype(std::declval<T&>().data())>;

template <class T>
concept ScalarOwner = requires { std::declval<T>().ref(); };

template <class T>
concept PinnedMemory = requires { PinnedSpan<const Pointee<T>>(std::declval<T>()); };

template <class T>
auto to_argument(T&& argument) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (ScalarOwner<T>) {
    return to_argument(argument.ref());
  } else if constexpr (DeviceMemory<T>) {
    const auto span = argument.span();
    const bool is_checked = !span.empty() || span.device() == no_device();
    const ArgumentKind kind = is_checked ? ArgumentKind::device_memory : ArgumentKind::value;
    return Argument<const void*>{span.data(), {sizeof(void*), kind, Access::residence(span)}};
  } else if constexpr (PinnedMemory<T>) {
    const ArgumentKind kind = argument.empty() ? ArgumentKind::value : ArgumentKind::pinned_memory;
    return Argument<const void*>{argument.data(), {sizeof(void*), kind, {}}};
  } else {
    static_assert(DeviceStorable<Plain>,
                  "a kernel argument must be a buffer or scalar that is not a temporary, a span, or a trivially "
                  "copyable value");
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    return Argument<Plain>{argument, {sizeof(Plain), kind_of<Plain>, {}}};
  }
}

/// The pointer that memory passes as. Only its type is used.
template <class T>
T* pointer_in(DevicePointer<T>);
template <class T>
  requires(ScalarOwner<T> || DeviceMemory<T> || PinnedMemory<T>)
Pointee<T>* pointer_in(T&&);

/// Whether `value` keeps its size when it converts to a `Parameter`. Rounding is allowed, and so is any `bool`.
template <class Parameter, class Given>
constexpr bool is_in_range(const Given& value) noexcept {
  using Limits = std::numeric_limits<Parameter>;
  if constexpr (std::is_enum_v<Given>) {
    return is_in_range<Parameter>(static_cast<std::underlying_type_t<Given>>(value));
  } else if constexpr (!std::is_arithmetic_v<Given> || !std::is_arithmetic_v<Parameter> ||
                       std::is_same_v<Parameter, Given> || std::is_same_v<Parameter, bool> ||
                       (std::is_floating_point_v<Parameter> &&
                        (std::is_integral_v<Given> || sizeof(Given) <= sizeof(Parameter)))) {
    return true;
  } else if constexpr (std::is_integral_v<Given> && std::is_integral_v<Parameter>) {
    return std::cmp_greater_equal(+value, +Limits::min()) && std::cmp_less_equal(+value, +Limits::max());
  } else if constexpr (std::is_integral_v<Parameter>) {
    constexpr auto half_of_end = static_cast<Given>(Parameter{1} << (Limits::digits - 1));
    return value < 2 * half_of_end && value - static_cast<Given>(Limits::min()) > -1;
  } else {
    const Given size = value < 0 ? -value : value;
    return !(size > Limits::max() && size <= std::numeric_limits<Given>::max());
  }
}

template <class Parameter, class Given>
auto converted_argument(Given&& given) {
  if constexpr (std::is_arithmetic_v<Parameter>) {
    if (!is_in_range<Parameter>(given))
      return Argument<Parameter>{{}, {sizeof(Parameter), ArgumentKind::out_of_range, {}}};
  }
  return to_argument(static_cast<Parameter>(given));
}

/// The argument at `position`, from 0, for a `Parameter`. The compiler's message shows both.
template <std::size_t position, class Parameter, class Given>
auto kernel_argument(Given&& given) {
  if constexpr (!std::is_pointer_v<Parameter> || std::is_null_pointer_v<std::remove_cvref_t<Given>>) {
    static_assert(std::is_convertible_v<Given, Parameter>, "this argument does not convert to the kernel's parameter");
    if constexpr (std::is_convertible_v<Given, Parameter>) return converted_argument<Parameter>(given);
  } else if constexpr (requires { pointer_in(std::forward<Given>(given)); }) {
    using Element = std::remove_pointer_t<decltype(pointer_in(std::forward<Given>(given)))>;
    using Wanted = std::remove_pointer_t<Parameter>;
    static_assert(std::is_void_v<Wanted> || std::is_same_v<std::remove_cv_t<Element>, std::remove_cv_t<Wanted>>,
                  "this argument's elements are of another type than the kernel's pointer is to");
    static_assert(std::is_const_v<Wanted> || !std::is_const_v<Element>,
                  "this argument is const, but the kernel's pointer is not");
    return to_argument(std::forward<Given>(given));
  } else {
    static_assert(!std::is_pointer_v<Parameter>,
                  "this argument must be a span, or a buffer or scalar that is not a temporary; for a view or a bare "
                  "pointer, use as_device_pointer");
    return to_argument(nullptr);
  }
}

CUDAXX_EXPORT Result<void> launch_kernel(const Stream& stream, const Kernel& kernel, const LaunchConfig& config,
                                         std::span<const ArgumentInfo> infos, void** values);

template <class... T>
Result<void> launch_arguments(const Stream& stream, const Kernel& kernel, const LaunchConfig& config,
                              Argument<T>&&... arguments) {
  const std::array<ArgumentInfo, sizeof...(T)> infos{arguments.info...};
  std::array<void*, sizeof...(T)> values{&arguments.value...};
  return launch_kernel(stream, kernel, config, infos, values.data());
}

}  // namespace detail
}  // namespace cudaxx
