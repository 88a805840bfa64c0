#pragma once

#include <cudaxx/detail/held_memory.hpp>
#include <cudaxx/span.hpp>

namespace cudaxx::detail {

/// The members that all owners of device memory share.
template <class T>
class DeviceElements : public HeldElements<T> {
 public:
  [[nodiscard]] Device device() const noexcept { return whole().device(); }

  [[nodiscard]] DeviceSpan<T> span() & noexcept { return whole(); }
  [[nodiscard]] DeviceSpan<const T> span() const& noexcept { return whole(); }
  void span() const&& = delete;
  operator DeviceSpan<T>() & noexcept { return whole(); }
  operator DeviceSpan<const T>() const& noexcept { return whole(); }
  operator DeviceSpan<const T>() const&& = delete;

 protected:
  using HeldElements<T>::HeldElements;

 private:
  [[nodiscard]] DeviceSpan<T> whole() const noexcept {
    const Residence where = this->memory() != nullptr ? this->memory()->device : Residence(no_device());
    return Access::make<DeviceSpan<T>>(this->address(), this->size(), where);
  }
};

}  // namespace cudaxx::detail
