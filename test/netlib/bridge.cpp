#include "bridge.hpp"

#include <cstdlib>
#include <cstring>
#include <iostream>

namespace netlib {
namespace {

constexpr std::size_t capacity = 1U << 20U;
constexpr std::size_t alignment = sizeof(std::complex<double>);
constexpr int skipped = 77;

cudaxx::Stream open_stream() {
  const auto device = cudaxx::Device::get_device(0);
  if (!device && std::getenv("CUDAXX_BACKEND") == nullptr) {
    std::cerr << "no device: " << device.error() << '\n';
    std::_Exit(skipped);
  }
  std::cerr << "backend: " << ok(cudaxx::backend()) << ", " << ok(ok(device).name()) << '\n';
  return ok(cudaxx::Stream::create(*device));
}

}  // namespace

void give_up(const cudaxx::Error& error) {
  std::cerr << "error: " << error << '\n';
  std::_Exit(EXIT_FAILURE);
}

Bridge::Bridge()
    : stream_(open_stream()),
      blas_(ok(cudaxx::cublas::Context::create(stream_))),
      pinned_(ok(cudaxx::PinnedBuffer<std::byte>::allocate(stream_.context(), capacity))),
      device_(ok(cudaxx::DeviceBuffer<std::byte>::allocate(stream_, capacity))) {
  using enum cudaxx::cublas::Engine;
  if (const auto chosen = blas_.set_engine(std::getenv("CUDAXX_NETLIB_TUNED") != nullptr ? tuned : vendor); !chosen) {
    std::cerr << chosen.error() << '\n';
    std::_Exit(chosen.error().code() == cudaxx::Errc::not_supported ? skipped : EXIT_FAILURE);
  }
}

Bridge::~Bridge() {
  for (const auto& [routine, count] : counts_) {
    std::cerr << "shim: " << routine << ' ' << count.calls << ' ' << count.served << '\n';
  }
}

Bridge& Bridge::get() {
  static Bridge bridge;
  return bridge;
}

void Bridge::begin(std::string_view routine) {
  current_ = &counts_[routine];
  ++current_->calls;
}

void* Bridge::stage_bytes(void* host, std::size_t bytes) {
  const auto room = ok(pinned_.span().subspan(used_, bytes));
  std::memcpy(room.data(), host, bytes);
  staged_.push_back({host, used_, bytes});
  used_ += (bytes + alignment - 1) / alignment * alignment;
  return device_.data() + staged_.back().offset;
}

void Bridge::upload() {
  ok(ok(device_.span().subspan(0, used_)).copy_from_async(stream_, ok(pinned_.span().subspan(0, used_))));
}

void Bridge::download() {
  ok(ok(device_.span().subspan(0, used_)).copy_to_async(stream_, ok(pinned_.span().subspan(0, used_))));
  ok(stream_.synchronize());
  for (const auto& [host, offset, bytes] : staged_) {
    // An input may be a constant in read-only memory.
    if (std::memcmp(host, &pinned_[offset], bytes) != 0) std::memcpy(host, &pinned_[offset], bytes);
  }
  staged_.clear();
  used_ = 0;

  const auto engines = blas_.engine_counts();
  if (std::exchange(served_, engines.vendor + engines.tuned) != engines.vendor + engines.tuned) ++current_->served;
}

}  // namespace netlib
