#include "emulator/model/failure.hpp"

#include <cstdarg>
#include <cstdio>
#include <utility>

#include "emulator/model/launcher.hpp"

namespace cudaxx::emulator {
namespace {

/// Addresses and handles are the only numbers that a message gives in hexadecimal.
std::string without_addresses(std::string text) {
  for (std::size_t at = 0; (at = text.find("0x", at)) != text.npos;)
    text.erase(at, text.find_first_not_of("0123456789abcdef", at + 2) - at);
  return text;
}

}  // namespace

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

int& last_runtime_error() {
  constinit thread_local int status = 0;
  return status;
}

std::string format(const char* pattern, ...) {
  char text[512];
  std::va_list arguments;
  va_start(arguments, pattern);
  std::vsnprintf(text, sizeof text, pattern, arguments);
  va_end(arguments);
  return text;
}

void complain(std::string_view problem, std::string_view kind) noexcept {
  if (has_launcher()) {
    const std::string message = std::string(current_call()).append(": ").append(problem);
    return tell_launcher({kind, message, without_addresses(message)});
  }
  std::fprintf(stderr, "cudaxx emulator: %s: %.*s\n", current_call(), static_cast<int>(problem.size()), problem.data());
}

void ask_for_rebuild(const std::string& problem) {
  static constinit bool has_asked = false;
  if (std::exchange(has_asked, true)) return;
  has_launcher() ? tell_launcher({"unsupported", problem, "plain nvcc"}) : complain(problem);
}

void refuse(CUresult status, const std::string& problem) {
  complain(problem, status == CUDA_ERROR_NOT_SUPPORTED ? "unsupported" : "refused");
  last_refusal() = problem;
  throw Failure{status};
}

void lack(const std::string& what) { refuse(CUDA_ERROR_NOT_SUPPORTED, "the emulator lacks " + what); }

}  // namespace cudaxx::emulator
