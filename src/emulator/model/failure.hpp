// Failures are exceptions that never leave the emulator: `enter` turns each into a status.
#pragma once

// What the vendor's header declares and the emulator defines is exported; the rest is hidden.
#pragma GCC visibility push(default)
#include <cuda.h>
#pragma GCC visibility pop

#include <string>
#include <string_view>

/// Exports a function that the vendor's header does not declare, or not in every version.
#define CUDAXX_UNDECLARED extern "C" [[gnu::visibility("default")]]

namespace cudaxx::emulator {

/// The name of the call that this thread is in.
const char*& current_call();

/// Whether this thread's call can no longer fail cleanly: it is to wait or release, or it has begun to enqueue.
bool& call_is_committed();

/// The reason that `refuse` last gave, on any thread.
std::string& last_refusal();

/// What the runtime's `cudaGetLastError` gives next on this thread.
int& last_runtime_error();

/// Ends the current call with a driver status. The runtime's statuses have the same numbers.
struct Failure {
  CUresult status;
};

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

/// Prints one line on stderr that names the current call, or has the launcher do so.
void complain(std::string_view problem, std::string_view kind = "refused") noexcept;

/// Says, once, that the program has code that only NVIDIA's own runtime can run.
void ask_for_rebuild(const std::string& problem);

/// Fails silently, as the driver does.
inline void require(bool condition, CUresult status = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw Failure{status};
}

/// Fails with an explanation: for mistakes that a GPU would let pass, or crash on.
[[noreturn]] void refuse(CUresult status, const std::string& problem);

/// Fails with `CUDA_ERROR_NOT_SUPPORTED`, and says that the emulator lacks `what`.
[[noreturn]] void lack(const std::string& what);

inline void require_covered(bool is_covered, const char* what) {
  if (!is_covered) lack(what);
}

/// The object behind an output parameter, which must not be null.
template <class T>
T& out(T* pointer) {
  require(pointer != nullptr);
  return *pointer;
}

}  // namespace cudaxx::emulator
