// Planned faults and the log of calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace cudaxx::emulator {

enum class Api { driver, cublas, nccl };

struct PlannedFault {
  std::string name;          ///< Only calls of this name count; all do if it is empty.
  std::uint64_t calls_left;  ///< The call that takes this to 0 fails.
  int status;                ///< 0 for the catch-all of whichever library is called.
};

struct Faults {
  static constexpr std::size_t log_limit = 4096;

  std::vector<PlannedFault> planned;
  std::deque<const char*> calls;
  std::deque<const char*> failed_calls;
  std::uint64_t call_count = 0;

  /// Logs a call. Returns the status that it must fail with, or 0.
  int note_call(Api api, const char* name) {
    ++call_count;
    log(calls, name);
    int status = 0;
    for (PlannedFault& fault : planned) {
      if ((fault.name.empty() || fault.name == name) && --fault.calls_left == 0) {
        status = fault.status != 0 ? fault.status : catch_all(api);
      }
    }
    if (status == 0) return 0;
    std::erase_if(planned, [](const PlannedFault& fault) { return fault.calls_left == 0; });
    log(failed_calls, name);
    return status;
  }

 private:
  /// `CUDA_ERROR_UNKNOWN`, `CUBLAS_STATUS_INTERNAL_ERROR` or `ncclInternalError`.
  static int catch_all(Api api) { return api == Api::driver ? 999 : api == Api::cublas ? 14 : 3; }

  static void log(std::deque<const char*>& names, const char* name) {
    if (names.size() == log_limit) names.pop_front();
    names.push_back(name);
  }
};

inline Faults& faults() {
  static auto* const instance = new Faults;  // Never destroyed: destructors of globals still make calls.
  return *instance;
}

}  // namespace cudaxx::emulator
