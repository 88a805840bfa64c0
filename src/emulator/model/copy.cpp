#include "emulator/model/copy.hpp"

#include <algorithm>
#include <cstring>

namespace cudaxx::emulator {
namespace {

Index clamped(std::size_t number) { return static_cast<Index>(std::min<std::size_t>(number, Region::all)); }

/// An operand with no allocation is pageable host memory.
Use resolve(const char* name, const Copy::End& end, std::size_t width, std::size_t height, bool writes) {
  require(end.type != CU_MEMORYTYPE_ARRAY, CUDA_ERROR_NOT_SUPPORTED);
  require(end.address != 0 && (height == 1 || end.pitch >= width));
  const Region region{
      .address = end.address, .rows = clamped(width), .cols = clamped(height), .ld = clamped(end.pitch)};
  if (end.type == CU_MEMORYTYPE_HOST && is_device_address(end.address)) {
    refuse(CUDA_ERROR_INVALID_VALUE, format("%s must be host memory but is on a device", name));
  }
  return end.is_pageable() ? Use{nullptr, region, writes} : use(name, region, writes);
}

std::byte* bytes_of(const Use& end) {
  return end.allocation ? end.bytes() : reinterpret_cast<std::byte*>(end.region.address);
}

void copy_columns(std::byte* to, Index to_pitch, const std::byte* from, const Region& shape) {
  for (Index j = 0; j < shape.cols; ++j) {
    std::memmove(to + j * to_pitch, from + j * shape.ld, static_cast<std::size_t>(shape.rows));
  }
}

/// Returns whether the source was pageable, and so has been read already.
}  // namespace

bool Copy::End::is_pageable() const {
  return type != CU_MEMORYTYPE_DEVICE && !is_device_address(address) && !allocation_at(address);
}

Copy::End Copy::pitched_end(CUmemorytype type, const void* host, CUdeviceptr device, std::size_t x, std::size_t y,
                            std::size_t pitch) {
  const Address base = type == CU_MEMORYTYPE_HOST ? address_of(host) : device;
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
  return {type, base + y * pitch + x, pitch};
}

Work copy_work(const Copy& copy, bool stages) {
  const Use to = resolve("the destination", copy.to, copy.width, copy.height, true);
  const Use from = resolve("the source", copy.from, copy.width, copy.height, false);
  if (to.allocation && to.allocation == from.allocation && to.region != from.region &&
      overlap(to.region, from.region)) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the source and the destination overlap");
  }
  Work work{.copy = copy};
  for (const Use* end : {&from, &to}) {
    if (end->allocation) work.uses.push_back(*end);
  }
  if (stages && !from.allocation) {
    Region packed = from.region;
    packed.ld = packed.rows;
    std::vector<std::byte> stage(copy.width * copy.height);
    copy_columns(stage.data(), packed.ld, bytes_of(from), from.region);
    work.run = [to, packed, stage = std::move(stage)] {
      copy_columns(bytes_of(to), to.region.ld, stage.data(), packed);
    };
  } else {
    work.run = [to, from] { copy_columns(bytes_of(to), to.region.ld, bytes_of(from), from.region); };
  }
  return work;
}

}  // namespace cudaxx::emulator
