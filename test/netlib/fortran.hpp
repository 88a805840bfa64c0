#pragma once

// Exports C++ functions under Fortran's names. Fortran passes every argument by address.

#include "bridge.hpp"

#include <type_traits>

namespace netlib {

/// Calls `routine`, whose parameters are pointers for arrays and references or values for the rest.
template <class R, class... Parameters, class... Addresses>
R call_from_fortran(std::string_view name, R (*routine)(Parameters...), Addresses... addresses) {
  const auto argument = []<class Parameter>(std::type_identity<Parameter>, void* address) -> Parameter {
    if constexpr (std::is_pointer_v<Parameter>) {
      return static_cast<Parameter>(address);
    } else {
      return *static_cast<std::remove_reference_t<Parameter>*>(address);
    }
  };
  Bridge::get().begin(name);
  return routine(argument(std::type_identity<Parameters>(), addresses)...);
}

}  // namespace netlib

#define NETLIB_LIST_3(type) type a1, type a2, type a3
#define NETLIB_LIST_4(type) NETLIB_LIST_3(type), type a4
#define NETLIB_LIST_5(type) NETLIB_LIST_4(type), type a5
#define NETLIB_LIST_6(type) NETLIB_LIST_5(type), type a6
#define NETLIB_LIST_7(type) NETLIB_LIST_6(type), type a7
#define NETLIB_LIST_8(type) NETLIB_LIST_7(type), type a8
#define NETLIB_LIST_9(type) NETLIB_LIST_8(type), type a9
#define NETLIB_LIST_10(type) NETLIB_LIST_9(type), type a10
#define NETLIB_LIST_11(type) NETLIB_LIST_10(type), type a11
#define NETLIB_LIST_12(type) NETLIB_LIST_11(type), type a12
#define NETLIB_LIST_13(type) NETLIB_LIST_12(type), type a13

/// Exports the function that follows `count`, its number of parameters, as `name_`.
#define NETLIB_EXPORT(name, count, ...)                                                    \
  [[gnu::visibility("default")]] auto name(NETLIB_LIST_##count(void*)) __asm__(#name "_"); \
  auto name(NETLIB_LIST_##count(void*)) { return call_from_fortran(#name, __VA_ARGS__, NETLIB_LIST_##count()); }

/// Exports a function template for the two real types, for the two complex types, or for all four.
#define NETLIB_EXPORT_SD(routine, count, s, d) \
  NETLIB_EXPORT(s, count, routine<float>) NETLIB_EXPORT(d, count, routine<double>)
#define NETLIB_EXPORT_CZ(routine, count, c, z) \
  NETLIB_EXPORT(c, count, routine<std::complex<float>>) NETLIB_EXPORT(z, count, routine<std::complex<double>>)
#define NETLIB_EXPORT_SDCZ(routine, count, s, d, c, z) \
  NETLIB_EXPORT_SD(routine, count, s, d) NETLIB_EXPORT_CZ(routine, count, c, z)
