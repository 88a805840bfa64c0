#include "emulator/ptx/instructions/built_ins.hpp"

#include <cstdio>
#include <cstring>

#include "emulator/ptx/access.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// Reads a calling thread's memory.
struct Caller {
  Warp& warp;
  const Instruction& call;
  unsigned lane;

  Bits number(Address address, unsigned size) const {
    Bits value = 0;
    access_address(warp, call, lane, address, {Purpose::built_in, Effect::reads, size},
                   [&](const Access& access) { std::memcpy(&value, access.place(lane).data, size); });
    return value;
  }

  std::string text(Address address) const {
    if (address == 0) return "(null)";
    std::string found;
    for (Bits c = 0; (c = number(address++, 1)) != 0;) found += static_cast<char>(c);
    return found;
  }
};

template <class Value>
void append_formatted(std::string& text, const std::string& pattern, Value value) {
  const int length = std::snprintf(nullptr, 0, pattern.c_str(), value);
  if (length <= 0) return;
  const std::size_t start = text.size();
  text.resize(start + static_cast<std::size_t>(length));
  std::snprintf(&text[start], static_cast<std::size_t>(length) + 1, pattern.c_str(), value);
}

/// Each argument lies at the next multiple of its size. Gives their number.
Bits print(const Caller& caller, Address format_address, Address arguments) {
  constexpr std::size_t most_printed = std::size_t{8} << 20U;  // A GPU's buffer is finite too.
  constexpr std::size_t longest_specification = 8;
  const std::string format = caller.text(format_address);
  std::string& printed = caller.warp.grid.printed;
  Bits count = 0;
  const auto next = [&](unsigned size) {
    ++count;
    arguments = (arguments + size - 1) / size * size + size;
    return caller.number(arguments - size, size);
  };
  for (std::size_t at = 0; at < format.size() && printed.size() < most_printed; ++at) {
    const std::size_t sizes = format[at] == '%' ? format.find_first_not_of("#0- +.123456789", at + 1) : at;
    const std::size_t end = format[at] == '%' ? format.find_first_not_of("hlzjt", sizes) : format.npos;
    if (end == format.npos || sizes - at > longest_specification ||
        std::strchr("%cdiouxXpeEfFgGaAs", format[end]) == nullptr) {
      printed += format[at];
      continue;
    }
    const char kind = format[end];
    const std::string start = format.substr(at, sizes - at);
    const std::string size = format.substr(sizes, end - sizes);
    if (kind == '%') {
      printed += '%';
    } else if (kind == 's') {
      append_formatted(printed, start + kind, caller.text(next(8)).c_str());
    } else if (kind == 'p') {
      append_formatted(printed, start + kind, reinterpret_cast<void*>(next(8)));
    } else if (std::strchr("eEfFgGaA", kind) != nullptr) {
      append_formatted(printed, start + kind, std::bit_cast<double>(next(8)));
    } else if (kind != 'c' && !size.empty() && size[0] != 'h') {
      append_formatted(printed, start + "ll" += kind, static_cast<long long>(next(8)));
    } else {
      append_formatted(printed, start + (kind == 'c' ? "" : size.substr(0, 2)) += kind, static_cast<int>(next(4)));
    }
    at = end;
  }
  return count;
}

}  // namespace

Bits call_built_in(Warp& warp, const Instruction& call, unsigned lane, const Function& callee,
                   std::vector<Bits> arguments) {
  const Caller caller{warp, call, lane};
  arguments.resize(3);
  if (callee.name == "vprintf") return print(caller, arguments[0], arguments[1]);
  if (callee.name == "cudaGraphSetConditional") return warp.grid.conditions[arguments[0]] = arguments[1];
  const std::string problem = "fails the assertion `" + caller.text(arguments[0]) + "` of " +
                              caller.text(arguments[1]) + ':' + std::to_string(u32.truncate(arguments[2]));
  throw Fault{warp.report(Report::Kind::trap, call, lane, problem), Outcome::End::failed_assertion};
}

}  // namespace cudaxx::emulator::ptx
