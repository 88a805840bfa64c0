// Each message is one datagram, of fields that end in a zero byte, to the abstract socket that CUDAXX_RUN_SOCKET names.

#include "emulator/model/launcher.hpp"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <string>

namespace cudaxx::emulator {
namespace {

constexpr std::size_t longest_field = 16384;

const char* socket_name() {
  static const char* const name = std::getenv("CUDAXX_RUN_SOCKET");
  return name;
}

/// The socket lasts for one message, since a program may close any descriptor.
void send_fields(std::initializer_list<std::string_view> fields) {
  if (!has_launcher()) return;
  std::string message;
  for (const std::string_view field : fields) message.append(field.substr(0, longest_field)).push_back('\0');
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  const std::size_t length = std::string_view(socket_name()).copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  const int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  while (sendto(sender, message.data(), message.size(), 0, reinterpret_cast<const sockaddr*>(&address),
                static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length)) < 0 &&
         errno == EINTR) {
  }
  close(sender);
}

}  // namespace

bool has_launcher() noexcept { return socket_name() != nullptr; }

bool launcher_wants_coverage() noexcept {
  static const bool wants = std::getenv("CUDAXX_RUN_COVERAGE") != nullptr;
  return wants;
}

void tell_launcher(const Finding& finding) noexcept {
  send_fields({"finding", finding.kind, finding.key, finding.message, finding.kernel, finding.file,
               std::to_string(finding.line)});
}

void tell_launcher_of_lines(std::string_view file, const std::map<unsigned, std::uint64_t>& counts) noexcept {
  std::string pairs;
  for (const auto& [line, count] : counts) {
    pairs += std::to_string(line) + ' ' + std::to_string(count) + ' ';
    if (pairs.size() < longest_field / 2) continue;
    send_fields({"lines", file, pairs});
    pairs.clear();
  }
  if (!pairs.empty()) send_fields({"lines", file, pairs});
}

}  // namespace cudaxx::emulator
