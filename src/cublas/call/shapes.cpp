#include "cublas/call/shapes.hpp"

#include "core/message.hpp"

#include <ostream>

namespace cudaxx::cublas::detail {

std::ostream& operator<<(std::ostream& out, const Shape& shape) {
  if (shape.is_vector)
    return out << shape.name << " has " << shape.rows << (shape.rows == 1 ? " element" : " elements");
  return out << shape.name << " is " << shape.rows << " x " << shape.cols;
}

unexpected<Error> mismatch(const char* routine, Shape first, Shape second) {
  using cudaxx::detail::refusal;
  if (first.is_vector && second.is_vector) return refusal(routine, {first, " but ", second.name, " has ", second.rows});
  return refusal(routine, {first, " but ", second});
}

}  // namespace cudaxx::cublas::detail
