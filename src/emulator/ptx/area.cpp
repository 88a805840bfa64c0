#include "emulator/ptx/area.hpp"

#include <algorithm>

namespace cudaxx::emulator::ptx {

GlobalMemory::GlobalMemory(const Segment& segment, DeviceMemory& memory, std::size_t serial)
    : area{Area::Kind::global, segment, serial}, memory_(memory), prepared_(segment.size / page_bytes + 2) {}

void GlobalMemory::prepare_page(Address page) {
  const Segment& segment = area.segment;
  const Address begin = std::max<Address>(page * page_bytes, segment.address);
  const Address end = std::min<Address>((page + 1) * page_bytes, segment.address + segment.size);
  memory_.prepare(segment, begin - segment.address, end - begin);
  prepared_[page - segment.address / page_bytes] = true;
}

SharedMemory::SharedMemory(Address address, std::size_t size, std::size_t serial)
    : data_(size),
      written_(size / 64 + 2),
      area{Area::Kind::shared, {address, size, data_.data(), written_.data()}, serial, address % 64} {}

void SharedMemory::clear(std::byte value, bool counts_as_written) {
  std::ranges::fill(data_, value);
  std::ranges::fill(written_, counts_as_written ? ~Bits{0} : 0);
}

void Stacks::forget(unsigned lane, std::size_t begin, std::size_t end) {
  for (std::size_t at = begin; at < std::min(end, each_); at += 64) written_[(start_of(lane) + at) / 64] = 0;
}

void Stacks::forget() { std::ranges::fill(written_, 0); }

void Stacks::grow(std::size_t bytes) {
  const std::size_t each = std::bit_ceil(std::max<std::size_t>(bytes, 64));
  std::vector data(each * lane_count, poison);
  std::vector<std::uint64_t> written(data.size() / 64);
  for (unsigned lane = 0; lane < lane_count; ++lane) {
    std::copy_n(data_.data() + start_of(lane), each_, &data[lane * each]);
    std::copy_n(written_.data() + start_of(lane) / 64, each_ / 64, &written[lane * each / 64]);
  }
  each_ = each;
  data_ = std::move(data);
  written_ = std::move(written);
  area_.segment = {0, data_.size(), data_.data(), written_.data()};
}

}  // namespace cudaxx::emulator::ptx
