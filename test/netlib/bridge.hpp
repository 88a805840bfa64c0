#pragma once

// What the shim keeps between calls: a device, the operands' staging memory, and the counts.

#include <cudaxx/cublas.hpp>

#include <cstddef>
#include <map>
#include <string_view>
#include <vector>

namespace netlib {

/// Prints the error and ends the tester.
[[noreturn]] void give_up(const cudaxx::Error& error);

template <class T>
T ok(cudaxx::Result<T> result) {
  if (!result) give_up(result.error());
  return *std::move(result);
}

/// A call's operands travel together, so that it costs one upload, one download and one wait.
class Bridge {
 public:
  static Bridge& get();
  /// Prints `shim: ROUTINE CALLS SERVED` for each routine; the last counts the calls that reached an engine.
  ~Bridge();

  /// Device memory that will hold the host's `size` elements during the next `run`.
  template <class T>
  cudaxx::DeviceSpan<T> stage(T* host, std::int64_t size) {
    const auto count = static_cast<std::size_t>(size);
    auto* data = static_cast<T*>(stage_bytes(host, count * sizeof(T)));
    return cudaxx::DeviceSpan<T>::from_raw_unchecked(data, count, stream_.device());
  }

  /// Gives the value of `routine(context, arguments...)`. Every operand comes back, so a changed input shows too.
  template <class Routine, class... Arguments>
  auto run(Routine routine, Arguments&&... arguments) {
    upload();
    auto result = routine(blas_, arguments...);
    download();
    return ok(std::move(result));
  }

  /// Books what follows to `routine`.
  void begin(std::string_view routine);

 private:
  struct Staged {
    void* host;
    std::size_t offset;
    std::size_t bytes;
  };
  struct Count {
    std::uint64_t calls = 0;
    std::uint64_t served = 0;
  };

  Bridge();
  void* stage_bytes(void* host, std::size_t bytes);
  void upload();
  void download();

  cudaxx::Stream stream_;
  cudaxx::cublas::Context blas_;
  cudaxx::PinnedBuffer<std::byte> pinned_;
  cudaxx::DeviceBuffer<std::byte> device_;
  std::vector<Staged> staged_;
  std::size_t used_ = 0;
  std::map<std::string_view, Count> counts_;
  Count* current_ = nullptr;
  std::uint64_t served_ = 0;
};

}  // namespace netlib
