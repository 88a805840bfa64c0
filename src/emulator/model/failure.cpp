#include "emulator/model/failure.hpp"

#include <cstdarg>
#include <cstdio>

#include "emulator/model/launcher.hpp"

namespace cudaxx::emulator {

const char*& current_call() {
  constinit thread_local const char* name = "";
  return name;
}

bool& call_is_committed() {
  constinit thread_local bool is_committed = false;
  return is_committed;
}

std::string& last_refusal() {
  static auto* const instance = new std::string;
  return *instance;
}

std::string format(const char* pattern, ...) {
  char text[512];
  std::va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
  return text;
}

void complain(std::string_view problem) noexcept {
  if (has_launcher()) {
    const std::string message = std::string(current_call()).append(": ").append(problem);
    return tell_launcher({"refused", message, message});
  }
  std::fprintf(stderr, "cudaxx emulator: %s: %.*s\n", current_call(), static_cast<int>(problem.size()), problem.data());
}

void refuse(CUresult status, const std::string& problem) {
  complain(problem);
  last_refusal() = problem;
  throw Failure{status};
}

}  // namespace cudaxx::emulator
