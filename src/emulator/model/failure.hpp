// Failures are exceptions that never leave the emulator: `enter` turns each into a status.
#pragma once

// What the vendor's header declares and the emulator defines is exported; the rest is hidden.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <string>
#include <string_view>

namespace cudaxx::emulator {

/// The name of the call that this thread is in.
const char*& current_call();

/// Whether this thread's call can no longer fail cleanly: it is to wait or release, or it has begun to enqueue.
bool& call_is_committed();

/// The reason that `refuse` last gave, on any thread.
std::string& last_refusal();

/// Ends the current call with a driver status.
struct Failure {
  CUresult status;
};

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

/// Prints one line on stderr that names the current call, or has the launcher do so.
void complain(std::string_view problem) noexcept;

/// Fails silently, as the driver does.
inline void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{status};
}

/// Fails with an explanation: for mistakes that a GPU would let pass, or crash on.
[[noreturn]] void refuse(CUresult status, const std::string& problem);

/// The object behind an output parameter, which must not be null.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace cudaxx::emulator
