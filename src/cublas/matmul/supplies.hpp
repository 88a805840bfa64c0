#pragma once

#include <cudaxx/buffer.hpp>

#include "cublas/matmul/problem.hpp"

#include <map>

namespace cudaxx::cublas::detail {

/// The operands that plans add to the caller's, on one stream: vectors of ones and zeros, which grow on demand, and
/// copies of scales. An address holds until a longer vector of that kind is asked for; a graph keeps the ones that it
/// uses. The stream's context must be current in each call.
class Supplies {
 public:
  explicit Supplies(Stream stream) noexcept : stream_(std::move(stream)) {}

  Result<const void*> ones(DataType type, std::int64_t count);
  Result<const void*> zeros(DataType type, std::int64_t count);
  /// `scale` if it is aligned as cuBLASLt needs. Otherwise enqueues a copy to `slot`, 0 or 1, and gives that.
  Result<const float*> aligned_scale(const float* scale, std::size_t slot);

 private:
  struct Vector {
    std::shared_ptr<DeviceBuffer<std::byte>> memory;
    bool is_filled = false;
  };

  Result<std::byte*> provide(Vector& vector, std::size_t bytes, std::span<const std::byte> element);

  Stream stream_;
  std::map<DataType, Vector> ones_;
  Vector zeros_;
  Vector scales_;
};

/// The number 1 on the host.
const void* host_one(DataType type) noexcept;

}  // namespace cudaxx::cublas::detail
