#include <cudaxx/error.hpp>

#include "core/immortal.hpp"
#include "core/message.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <ostream>

namespace cudaxx {
namespace {

const char* name_of(Errc condition) {
  switch (condition) {
    case Errc::unavailable: return "unavailable";
    case Errc::invalid_device: return "invalid_device";
    case Errc::invalid_argument: return "invalid_argument";
    case Errc::out_of_memory: return "out_of_memory";
    case Errc::not_supported: return "not_supported";
    case Errc::context_lost: return "context_lost";
    case Errc::not_found: return "not_found";
    case Errc::compilation_failed: return "compilation_failed";
    case Errc::capture_failed: return "capture_failed";
    case Errc::vendor_failure: return "vendor_failure";
    case Errc::communication_failed: return "communication_failed";
  }
  return "unknown condition";
}

struct OwnCategory : std::error_category {
  [[nodiscard]] const char* name() const noexcept override { return "cudaxx"; }
  [[nodiscard]] std::string message(int value) const override { return name_of(static_cast<Errc>(value)); }
};

void print_to_stderr(const Error& error) { std::fprintf(stderr, "cudaxx: %s\n", error.message().c_str()); }

constinit std::atomic<DestructorErrorHandler> current_handler{print_to_stderr};

}  // namespace

std::error_condition make_error_condition(Errc condition) noexcept {
  return {static_cast<int>(condition), detail::immortal<OwnCategory>()};
}

Error::Error(const Error& other) = default;
Error::Error(Error&& other) noexcept = default;
Error& Error::operator=(const Error& other) = default;
Error& Error::operator=(Error&& other) noexcept = default;
Error::~Error() = default;

Error::Error(Errc condition, std::string message) noexcept
    : Error(std::error_code(static_cast<int>(condition), detail::immortal<OwnCategory>()), std::move(message)) {}

std::ostream& operator<<(std::ostream& out, const Error& error) { return out << error.message(); }
std::ostream& operator<<(std::ostream& out, Errc condition) { return out << name_of(condition); }

DestructorErrorHandler set_destructor_error_handler(DestructorErrorHandler handler) noexcept {
  return current_handler.exchange(handler != nullptr ? handler : print_to_stderr);
}

bool detail::CUDAXX_STANDARD_LIBRARY() noexcept { return true; }

void detail::report(const Error& error) noexcept { current_handler.load()(error); }

void detail::abort_with(const char* message) noexcept {
  std::fprintf(stderr, "cudaxx: %s\n", message);
  std::abort();
}

}  // namespace cudaxx
