#pragma once

#include <cudaxx/buffer.hpp>

#include "cublas/matmul/problem.hpp"

#include <array>
#include <map>

namespace cudaxx::cublas::detail {

/// The operands that plans add to the caller's: vectors of ones and zeros, which grow on demand, and copies of scales.
/// A context has one for its direct calls, and each graph its own. An address holds until a longer vector of that kind
/// is asked for. The device context must be current in each call.
class Supplies {
 public:
  Result<const void*> ones(const Call& call, DataType type, std::int64_t count);
  Result<const void*> zeros(const Call& call, DataType type, std::int64_t count);
  /// One `float` or `double`.
  Result<const void*> minus_one(const Call& call, DataType type);
  /// `scale` if it is aligned as cuBLASLt needs. Otherwise enqueues a copy to `slot`, 0 or 1, and gives that.
  Result<const float*> aligned_scale(const Call& call, const float* scale, std::size_t slot);

 private:
  struct Vector {
    CallMemory memory;
    std::size_t bytes = 0;
    bool is_filled = false;
  };

  static Result<std::byte*> provide(const Call& call, Vector& vector, std::size_t bytes,
                                    std::span<const std::byte> element);

  std::map<DataType, Vector> ones_;
  std::map<DataType, Vector> minus_one_;
  Vector zeros_;
  std::array<Vector, 2> scales_;
};

/// The number 1 on the host.
const void* host_one(DataType type) noexcept;

}  // namespace cudaxx::cublas::detail
