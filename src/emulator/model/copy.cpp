#include "emulator/model/copy.hpp"

#include <algorithm>
#include <cstring>

#include "emulator/model/contexts.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

/// An operand with no allocation is pageable host memory.
Use resolve(const char* name, const Copy& copy, const Copy::End& end, bool writes) {
  require_covered(end.type != CU_MEMORYTYPE_ARRAY, "CUDA arrays");
  require(end.address != 0 && (copy.height == 1 || end.pitch >= copy.width));
  require(copy.depth == 1 || (end.pitch >= copy.width && end.layer_height >= copy.height));
  if (end.type == CU_MEMORYTYPE_HOST && is_device_address(end.address)) {
    refuse(CUDA_ERROR_INVALID_VALUE, format("%s must be host memory but is on a device", name));
  }
  return end.is_pageable() ? Use{nullptr, copy.region_of(end), writes} : use(name, copy.region_of(end), writes);
}

std::byte* bytes_of(const Use& end) {
  return end.allocation ? end.bytes() : reinterpret_cast<std::byte*>(end.region.address);
}

void copy_lines(std::byte* to, const Region& to_shape, const std::byte* from, const Region& shape) {
  for (Index k = 0; k < shape.batch; ++k) {
    for (Index j = 0; j < shape.cols; ++j) {
      std::memmove(to + k * to_shape.stride + j * to_shape.ld, from + k * shape.stride + j * shape.ld,
                   static_cast<std::size_t>(shape.rows));
    }
  }
}

Copy::End described_end(CUmemorytype type, const void* host, CUdeviceptr device, std::size_t pitch,
                        std::size_t layer_height = 0) {
  require(type >= CU_MEMORYTYPE_HOST && type <= CU_MEMORYTYPE_UNIFIED);
  return {type, type == CU_MEMORYTYPE_HOST ? address_of(host) : device, pitch, layer_height};
}

void wait_for_owner(const Allocation& memory) {
  if (const auto context = memory.context ? memory.context : find_primary_context(memory.device)) wait_for(*context);
}

}  // namespace

bool Copy::End::is_pageable() const {
  return type != CU_MEMORYTYPE_DEVICE && !is_device_address(address) && !allocation_at(address);
}

Copy::End Copy::End::moved_by(std::size_t x, std::size_t y, std::size_t z) const {
  return {type, address + (z * layer_height + y) * pitch + x, pitch, layer_height};
}

Copy Copy::described_by(const CUDA_MEMCPY2D& d) {
  return {described_end(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstPitch).moved_by(d.dstXInBytes, d.dstY, 0),
          described_end(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcPitch).moved_by(d.srcXInBytes, d.srcY, 0),
          d.WidthInBytes, d.Height};
}

Copy Copy::described_by(const CUDA_MEMCPY3D& d) {
  const End target = described_end(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstPitch, d.dstHeight);
  const End source = described_end(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcPitch, d.srcHeight);
  return {target.moved_by(d.dstXInBytes, d.dstY, d.dstZ), source.moved_by(d.srcXInBytes, d.srcY, d.srcZ),
          d.WidthInBytes, d.Height, d.Depth};
}

CUDA_MEMCPY3D Copy::description() const {
  CUDA_MEMCPY3D d{};
  d.srcMemoryType = from.type;
  d.srcHost = reinterpret_cast<void*>(from.address);
  d.srcDevice = from.address;
  d.srcPitch = from.pitch;
  d.srcHeight = from.layer_height;
  d.dstMemoryType = to.type;
  d.dstHost = reinterpret_cast<void*>(to.address);
  d.dstDevice = to.address;
  d.dstPitch = to.pitch;
  d.dstHeight = to.layer_height;
  d.WidthInBytes = width;
  d.Height = height;
  d.Depth = depth;
  return d;
}

Region Copy::region_of(const End& end) const {
  return {.address = end.address,
          .rows = Region::clamped(width),
          .cols = Region::clamped(height),
          .ld = Region::clamped(end.pitch),
          .batch = Region::clamped(depth),
          .stride = Region::clamped(end.pitch * end.layer_height)};
}

Work copy_work(const Copy& copy, bool stages) {
  const Use to = resolve("the destination", copy, copy.to, true);
  const Use from = resolve("the source", copy, copy.from, false);
  if (to.allocation && to.allocation == from.allocation && to.region != from.region &&
      overlap(to.region, from.region)) {
    refuse(CUDA_ERROR_INVALID_VALUE, "the source and the destination overlap");
  }
  Work work{.copy = copy};
  for (const Use* end : {&from, &to}) {
    if (end->allocation) work.uses.push_back(*end);
  }
  if (stages && !from.allocation) {
    const Region packed = copy.region_of({CU_MEMORYTYPE_HOST, 0, copy.width, copy.height});
    std::vector<std::byte> stage(copy.width * copy.height * copy.depth);
    copy_lines(stage.data(), packed, bytes_of(from), from.region);
    work.run = [to, packed, stage = std::move(stage)] { copy_lines(bytes_of(to), to.region, stage.data(), packed); };
  } else {
    work.run = [to, from] { copy_lines(bytes_of(to), to.region, bytes_of(from), from.region); };
  }
  return work;
}

void enqueue_copy(const StreamPtr& stream, const Copy& copy) {
  if (!copy.is_empty()) enqueue(stream, copy_work(copy, !stream->capture));
}

void copy_synchronously(const Copy& copy) {
  const auto stream = healthy_stream(nullptr);
  if (copy.is_empty()) return;
  require_not_capturing(*stream);
  const auto to = allocation_at(copy.to.address);
  const auto from = allocation_at(copy.from.address);
  const bool is_to_device = is_device_address(copy.to.address);
  const bool is_among_devices = is_to_device && is_device_address(copy.from.address);
  // A copy between two devices is ordered with all the work of both.
  const bool is_between_two = is_among_devices && to && from && to->device != from->device;
  if (is_between_two) {
    for (const auto& end : {to, from}) wait_for_owner(*end);
  }
  // An upload from pageable memory returns once it is staged: a non-blocking stream can still see the old data.
  const bool is_staged = is_to_device && copy.from.is_pageable();
  if (is_staged) wait_for(stream);
  enqueue(stream, copy_work(copy, is_staged));
  if (is_between_two || !(is_staged || is_among_devices)) wait_for(stream);
}

}  // namespace cudaxx::emulator
