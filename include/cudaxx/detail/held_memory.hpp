#pragma once

// What the owners of device memory that is not from the pool have in common.

#include <cudaxx/span.hpp>

#include <cstddef>
#include <memory>
#include <utility>

namespace cudaxx::detail {

/// Device memory that its stream's work may use. A derived class gives it back.
struct CUDAXX_EXPORT HeldMemory {
  explicit HeldMemory(Stream bound) noexcept : stream(std::move(bound)) {}
  HeldMemory(const HeldMemory&) = delete;
  HeldMemory& operator=(const HeldMemory&) = delete;
  virtual ~HeldMemory();

  /// Destroys it once the stream's work has ended. During a capture, the graph takes it.
  struct CUDAXX_EXPORT Retire {
    void operator()(HeldMemory* memory) const;
  };
  using Owner = std::unique_ptr<HeldMemory, Retire>;

  const Stream stream;
  void* data = nullptr;
  std::size_t size = 0;  ///< In elements.
};

/// Gives an owner the members that it shares with `DeviceBuffer`.
template <class T>
class HeldElements {
 public:
  using value_type = T;

  [[nodiscard]] T* data() noexcept { return state_ ? static_cast<T*>(state_->data) : nullptr; }
  [[nodiscard]] const T* data() const noexcept { return state_ ? static_cast<const T*>(state_->data) : nullptr; }
  [[nodiscard]] std::size_t size() const noexcept { return state_ ? state_->size : 0; }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] Device device() const noexcept { return state_ ? state_->stream.device() : no_device(); }

  [[nodiscard]] DeviceSpan<T> span() & noexcept { return DeviceSpan<T>::from_raw_unchecked(data(), size(), device()); }
  [[nodiscard]] DeviceSpan<const T> span() const& noexcept {
    return DeviceSpan<const T>::from_raw_unchecked(data(), size(), device());
  }
  void span() const&& = delete;
  operator DeviceSpan<T>() & noexcept { return span(); }
  operator DeviceSpan<const T>() const& noexcept { return span(); }
  operator DeviceSpan<const T>() const&& = delete;

 protected:
  explicit HeldElements(HeldMemory::Owner memory) noexcept : state_(std::move(memory)) {}
  /// Null once it is moved from.
  [[nodiscard]] HeldMemory* memory() const noexcept { return state_.get(); }

 private:
  HeldMemory::Owner state_;
};

}  // namespace cudaxx::detail
