#include "emulator/nccl/elements.hpp"

#include <algorithm>
#include <cstring>

namespace cudaxx::emulator::nccl {
namespace {

/// Each step is taken in `Wide`, and rounded. Integers wrap around.
template <class T, class Wide>
T combine(ncclRedOp_t reduction, T first, T second) {
  if (reduction == ncclMin || reduction == ncclMax) {
    return (static_cast<Wide>(first) < static_cast<Wide>(second)) == (reduction == ncclMin) ? first : second;
  }
  using Number = std::conditional_t<std::is_integral_v<T>, std::uint64_t, Wide>;
  const auto a = static_cast<Number>(static_cast<Wide>(first));
  const auto b = static_cast<Number>(static_cast<Wide>(second));
  return static_cast<T>(reduction == ncclProd ? a * b : a + b);
}

/// An average divides the sum of integers, but scales other numbers before it adds them.
template <class T, class Wide>
void reduce(ncclRedOp_t reduction, std::span<const Bytes> inputs, std::size_t first, std::size_t count,
            std::byte* output) {
  const auto ranks = static_cast<Wide>(inputs.size());
  const bool scales = reduction == ncclAvg && !std::is_integral_v<T>;
  for (std::size_t i = 0; i < count; ++i) {
    const auto of = [&](const Bytes& input) {
      const T value = reinterpret_cast<const T*>(input.data())[first + i];
      return scales ? combine<T, Wide>(ncclProd, value, static_cast<T>(1 / ranks)) : value;
    };
    T result = of(inputs.front());
    for (const Bytes& input : inputs.subspan(1)) result = combine<T, Wide>(reduction, result, of(input));
    if (reduction == ncclAvg && !scales) result = static_cast<T>(static_cast<Wide>(result) / ranks);
    std::memcpy(output + i * sizeof(T), &result, sizeof(T));
  }
}

template <class T, class Wide>
constexpr ElementKind kind(const char* name) {
  return {name, sizeof(T), std::is_integral_v<T>, reduce<T, Wide>};
}

}  // namespace

const ElementKind& element_kind(ncclDataType_t type) {
  static constexpr std::array kinds{kind<std::int8_t, std::int64_t>("int8"),
                                    kind<std::uint8_t, std::uint64_t>("uint8"),
                                    kind<std::int32_t, std::int64_t>("int32"),
                                    kind<std::uint32_t, std::uint64_t>("uint32"),
                                    kind<std::int64_t, std::int64_t>("int64"),
                                    kind<std::uint64_t, std::uint64_t>("uint64"),
                                    kind<__half, float>("half"),
                                    kind<float, float>("float"),
                                    kind<double, double>("double"),
                                    kind<__nv_bfloat16, float>("bfloat16"),
                                    kind<__nv_fp8_e4m3, float>("e4m3"),
                                    kind<__nv_fp8_e5m2, float>("e5m2")};
  require(static_cast<std::size_t>(type) < kinds.size());
  return kinds[type];
}

const char* reduction_name(ncclRedOp_t reduction) {
  constexpr std::array names{"sum", "product", "max", "min", "average"};
  require(static_cast<std::size_t>(reduction) < names.size());
  return names[reduction];
}

}  // namespace cudaxx::emulator::nccl
