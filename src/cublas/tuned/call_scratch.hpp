#pragma once

#include "cublas/call/call.hpp"

namespace cudaxx::cublas::detail {

/// Device memory for the length of one call. A call takes at most one.
class CallScratch {
 public:
  /// Whether cuBLAS runs while it is in use, and so needs its workspace itself.
  enum class Beside : bool { own_kernels, cublas };

  /// It is empty if memory is short, so that cuBLAS can serve instead.
  static Result<CallScratch> take(const Call& call, std::int64_t bytes, Beside others);

  explicit operator bool() const noexcept { return data_ != nullptr; }
  template <class T = void>
  [[nodiscard]] T* data() const noexcept {
    return static_cast<T*>(data_);
  }

 private:
  void* data_ = nullptr;
  std::optional<DeviceBuffer<std::byte>> owner_;
};

}  // namespace cudaxx::cublas::detail
