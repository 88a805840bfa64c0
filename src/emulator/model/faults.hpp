// Planned faults and the log of calls.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace cudaxx::emulator {

enum class Api { driver, cublas };

struct PlannedFault {
  std::string name;          ///< Only calls of this name count; all do if it is empty.
  std::uint64_t calls_left;  ///< The call that takes this to 0 fails.
  int driver_status;
  int cublas_status;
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
        status = api == Api::driver ? fault.driver_status : fault.cublas_status;
      }
    }
    if (status == 0) return 0;
    std::erase_if(planned, [](const PlannedFault& fault) { return fault.calls_left == 0; });
    log(failed_calls, name);
    return status;
  }

 private:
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
