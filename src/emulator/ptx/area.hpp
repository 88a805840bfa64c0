// The pieces of memory that a kernel reaches.
#pragma once

#include <algorithm>

#include "emulator/ptx/launch.hpp"

namespace cudaxx::emulator::ptx {

/// What memory holds until it is written.
constexpr std::byte poison{0xff};

/// A byte on its way from one place to another.
struct CarriedByte {
  std::byte value;
  bool is_written;
};

/// Of the first 8 at most.
inline Bits number_in(std::span<const CarriedByte> bytes) {
  Bits value = 0;
  for (std::size_t i = 0; i < std::min(bytes.size(), sizeof value); ++i)
    value |= std::to_integer<Bits>(bytes[i].value) << 8 * i;
  return value;
}

/// Some bytes of any memory, and their bits in a map of what was written.
struct Place {
  std::byte* data;
  std::uint64_t* written;  ///< Null if all count as written.
  std::size_t bit;

  Place after(std::size_t bytes) const { return {data + bytes, written, bit + bytes}; }

  /// A value counts as written if any byte of it is, since programs copy padding and pack unlike things together.
  bool is_written(unsigned size) const {
    return written == nullptr || (written[bit / 64] >> bit % 64 & low_mask(size)) != 0;
  }
  void set_written(unsigned size, bool value) const {
    if (written == nullptr) return;
    const Bits mask = low_mask(size) << bit % 64;
    written[bit / 64] = value ? written[bit / 64] | mask : written[bit / 64] & ~mask;
  }

  CarriedByte get() const { return {*data, is_written(1)}; }
  void put(CarriedByte byte) const {
    *data = byte.value;
    set_written(1, byte.is_written);
  }
};

/// A global allocation, a shared variable, the kernel's parameters, or the stacks of a warp's lanes.
struct Area {
  enum class Kind : std::uint8_t { global, shared, parameters, stacks };

  /// Whether a thread can see another's writes there.
  bool is_common() const { return kind == Kind::global || kind == Kind::shared; }
  bool holds(Address address, std::size_t size) const {
    return address - segment.address < segment.size && size <= segment.size - (address - segment.address);
  }
  /// A quick test, which may say no for bytes that were written if their neighbours were not.
  bool is_surely_written(Range offsets) const {
    return segment.written == nullptr || std::all_of(segment.written + (first_bit + offsets.begin) / 64,
                                                     segment.written + (first_bit + offsets.end + 63) / 64,
                                                     [](std::uint64_t word) { return ~word == 0; });
  }
  Place start() const { return {segment.data, segment.written, first_bit}; }

  Kind kind;
  Segment segment;
  std::size_t serial = 0;     ///< Among the launch's common areas.
  std::size_t first_bit = 0;  ///< Of `segment.written`, so that an aligned access has its bits in one word.
};

/// The parts of an allocation are made ready when they are first touched.
class GlobalMemory {
 public:
  static constexpr std::size_t page_bytes = 1U << 14U;

  GlobalMemory(const Segment& segment, DeviceMemory& memory, std::size_t serial);

  /// Makes the page around `address` ready.
  void prepare(Address address) {
    if (!prepared_[address / page_bytes - area.segment.address / page_bytes]) prepare_page(address / page_bytes);
  }

  const Area area;

 private:
  void prepare_page(Address page);

  DeviceMemory& memory_;
  std::vector<bool> prepared_;
};

/// A shared variable, which blocks that run one after another reuse.
class SharedMemory {
  std::vector<std::byte> data_;
  std::vector<std::uint64_t> written_;

 public:
  SharedMemory(Address address, std::size_t size, std::size_t serial);

  /// Gives it the bytes that a block finds there at first.
  void clear(std::byte value, bool counts_as_written);

  const Area area;
  bool is_in_use = false;  ///< By this block, and not just by an earlier one.
};

/// The stacks of a warp's lanes, one after another. They grow together, when one is touched.
class Stacks {
 public:
  /// Makes each stack at least that long, which may move them all.
  void reserve(std::size_t bytes) {
    if (bytes > each_) grow(bytes);
  }
  /// Where a lane's stack starts in `area()`.
  std::size_t start_of(unsigned lane) const { return lane * each_; }
  /// Makes room for those bytes of a lane's stack.
  Place place(unsigned lane, std::size_t offset, std::size_t size) {
    reserve(offset + size);
    return area_.start().after(start_of(lane) + offset);
  }
  /// Makes part of a lane's stack, or all of every stack, unwritten. The bounds are multiples of 64.
  void forget(unsigned lane, std::size_t begin, std::size_t end);
  void forget();

  const Area& area() const { return area_; }

 private:
  void grow(std::size_t bytes);

  std::size_t each_ = 0;
  std::vector<std::byte> data_;
  std::vector<std::uint64_t> written_;
  Area area_{Area::Kind::stacks, {}};
};

}  // namespace cudaxx::emulator::ptx
