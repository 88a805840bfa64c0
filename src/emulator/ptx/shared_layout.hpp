// Where a launch's shared variables lie.
//
// They are far apart, so that an index out of one's bounds finds no other. But descriptors and swizzles work on real
// addresses. So in a kernel that uses tiles, all fit in a descriptor's 18 bits, and each is aligned as on a GPU.
#pragma once

#include "emulator/ptx/launch.hpp"
#include "emulator/ptx/needs.hpp"

namespace cudaxx::emulator::ptx {

class SharedLayout {
 public:
  /// No variable lies below this.
  static constexpr Address first_address = 1024;
  static constexpr Address descriptor_reach = 1U << 18U;

  struct Placed {
    std::uint32_t variable;
    Address start;  ///< In a block of rank 0.
    std::size_t size;
  };

  SharedLayout(const Launch& launch, const Needs& needs);

  /// A variable that only a call through a pointer reaches gets its place here.
  Address address_of(std::uint32_t variable);
  /// The index of the variable nearest to an address, in whichever block. None if all are far.
  std::optional<std::size_t> nearest_to(Address address) const;
  const Placed& operator[](std::size_t index) const { return placed_[index]; }

  /// For an address within a variable, such as `byte 8 of tile`.
  std::string describe(Address address) const;

 private:
  const Launch& launch_;
  Address gap_;
  Address least_alignment_;
  std::vector<Placed> placed_;
};

}  // namespace cudaxx::emulator::ptx
