#include "emulator/ptx/shared_layout.hpp"

#include <algorithm>

#include "emulator/ptx/names.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// The longest pattern of a swizzle. A gap that is a multiple of it changes no alignment that matters.
constexpr Address pattern_bytes = 1024;

Address gap_for(const Launch& launch, const Needs& needs) {
  constexpr Address widest = 1U << 19U;
  const std::size_t gaps = needs.shared_variables.size() + 2;
  if (!needs.uses_tiles) return std::min(widest, std::bit_floor(layout::shared_per_block / 4 / gaps));
  Address taken = SharedLayout::first_address + launch.dynamic_shared_bytes + needs.shared_bytes;
  for (const std::uint32_t variable : needs.shared_variables) taken += launch.program.shared[variable].alignment;
  const Address spare = SharedLayout::descriptor_reach - std::min(taken, SharedLayout::descriptor_reach);
  return spare / gaps / pattern_bytes * pattern_bytes;
}

}  // namespace

SharedLayout::SharedLayout(const Launch& launch, const Needs& needs)
    : launch_(launch),
      gap_(gap_for(launch, needs)),
      least_alignment_(needs.uses_tiles ? 1 : std::min(gap_, pattern_bytes)) {
  // A GPU has them in the order of their declarations, and the dynamic one last.
  for (const std::uint32_t variable : needs.shared_variables) {
    if (variable != SharedVariable::dynamic) address_of(variable);
  }
  address_of(SharedVariable::dynamic);
}

Address SharedLayout::address_of(std::uint32_t variable) {
  if (const auto known = std::ranges::find(placed_, variable, &Placed::variable); known != placed_.end())
    return known->start;
  const SharedVariable& declared = launch_.program.shared[variable];
  const Address end = placed_.empty() ? first_address : placed_.back().start + placed_.back().size;
  placed_.push_back({variable, aligned_up(end + gap_, std::max(declared.alignment, least_alignment_)),
                     variable == SharedVariable::dynamic ? launch_.dynamic_shared_bytes : declared.size});
  return placed_.back().start;
}

std::optional<std::size_t> SharedLayout::nearest_to(Address address) const {
  const Address offset = address % layout::shared_per_block;
  const auto found = std::ranges::partition_point(
      placed_, [&](const Placed& each) { return each.start + each.size + gap_ / 2 <= offset; });
  if (found == placed_.end() || offset + gap_ < found->start) return {};
  return static_cast<std::size_t>(found - placed_.begin());
}

std::string SharedLayout::describe(Address address) const {
  const Placed& found = placed_[nearest_to(address).value()];
  return "byte " + std::to_string(address % layout::shared_per_block - found.start) + " of " +
         readable_name(launch_.program.shared[found.variable].name);
}

}  // namespace cudaxx::emulator::ptx
