#pragma once

#include <cudaxx/buffer.hpp>

#include "cublas/any_matrix.hpp"

#include <map>

namespace cudaxx::cublas::detail {

/// Vectors of ones and of zeros on one stream, which grow on demand. An address holds until a longer vector of that
/// kind is asked for; a graph keeps the ones that it uses. The stream's context must be current in each call.
class Constants {
 public:
  explicit Constants(Stream stream) noexcept : stream_(std::move(stream)) {}

  Result<const void*> ones(DataType type, std::int64_t count);
  Result<const void*> zeros(DataType type, std::int64_t count);

 private:
  struct Vector {
    std::shared_ptr<DeviceBuffer<std::byte>> memory;
    bool is_filled = false;
  };

  Result<const void*> provide(Vector& vector, std::size_t bytes, std::span<const std::byte> element);

  Stream stream_;
  std::map<DataType, Vector> ones_;
  Vector zeros_;
};

/// The number 1 on the host.
const void* host_one(DataType type) noexcept;

}  // namespace cudaxx::cublas::detail
