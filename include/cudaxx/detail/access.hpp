#pragma once

#include <utility>

namespace cudaxx::detail {

/// The one friend of every wrapper: lets the library build them and see their state.
struct Access {
  template <class Wrapper, class... Args>
  static Wrapper make(Args&&... args) {
    return Wrapper(std::forward<Args>(args)...);
  }

  template <class Wrapper>
  static auto& state(Wrapper& wrapper) noexcept {
    return wrapper.state_;
  }

  /// The `Residence` of a view's memory, of which `device()` gives only the device.
  template <class View>
  static auto residence(const View& view) noexcept {
    return view.device_;
  }
};

}  // namespace cudaxx::detail
