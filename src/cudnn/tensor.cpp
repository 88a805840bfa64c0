#include <cudaxx/cudnn.hpp>

#include "core/message.hpp"

#include <algorithm>
#include <ostream>

namespace cudaxx::cudnn {

Result<std::size_t> detail::check_tensor(cudaxx::detail::DeviceRange memory, Shape shape) {
  using cudaxx::detail::refusal;
  constexpr const char* routine = "as_tensor";
  if (memory.device == cudaxx::detail::no_device()) return cudaxx::detail::moved_from(routine, "the buffer");
  const auto extents = {shape.n, shape.c, shape.h, shape.w};
  if (std::min(extents) < 0) return refusal(routine, {"the shape is ", shape});
  if (std::min(extents) == 0) return std::size_t{0};
  std::size_t size = 1;
  for (const std::int64_t extent : extents) {
    if (__builtin_mul_overflow(size, extent, &size) || size > memory.size) {
      return refusal(routine, {"the shape is ", shape, " but the memory has ", memory.size, " elements"});
    }
  }
  if (reinterpret_cast<std::uintptr_t>(memory.data) % memory.element_size != 0) {
    return refusal(routine, {memory.data, " is not aligned to ", memory.element_size, " bytes"});
  }
  return size;
}

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  return out << shape.n << " x " << shape.c << " x " << shape.h << " x " << shape.w;
}

std::ostream& operator<<(std::ostream& out, Layout layout) { return out << (layout == Layout::nchw ? "NCHW" : "NHWC"); }

}  // namespace cudaxx::cudnn
