#include <cudaxx/detail/held_memory.hpp>

#include "driver/call.hpp"

namespace cudaxx::detail {

HeldMemory::~HeldMemory() = default;

void HeldMemory::Retire::operator()(HeldMemory* memory) const {
  constexpr const char* what = "a buffer";
  if (this_threads_capture != nullptr) return keep_for_capture({memory, *this});
  if (memory->data != nullptr) {
    StreamState& queue = *Access::state(memory->stream);
    const std::scoped_lock lock(queue.capture_mutex);
    if (seems_captured(what, memory->stream.is_capturing())) return keep_for_capture({memory, *this}, queue.handle);
    wait_before_release(what, queue);
  }
  delete memory;
}

}  // namespace cudaxx::detail
