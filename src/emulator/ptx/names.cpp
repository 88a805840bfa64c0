#include "emulator/ptx/names.hpp"

#include <cxxabi.h>

#include <charconv>
#include <cstdlib>
#include <memory>
#include <string_view>

namespace cudaxx::emulator::ptx {
namespace {

/// Takes an identifier that follows its length, as in `4tile`. Empty if there is none.
std::string_view take_identifier(std::string_view& mangled) {
  std::size_t length = 0;
  const char* const start = std::from_chars(mangled.data(), mangled.data() + mangled.size(), length).ptr;
  const std::string_view rest = mangled.substr(static_cast<std::size_t>(start - mangled.data()));
  if (length == 0 || length > rest.size()) return {};
  mangled = rest.substr(length);
  return rest.substr(0, length);
}

/// The `tile` of `_ZZ3sumPiE4tile`, which a number may follow.
std::string_view local_name(std::string_view mangled) {
  for (std::size_t end = mangled.rfind('E'); end != mangled.npos && end > 0; end = mangled.rfind('E', end - 1)) {
    std::string_view rest = mangled.substr(end + 1);
    const std::string_view name = take_identifier(rest);
    if (!name.empty() && rest.find_first_not_of("_$0123456789") == rest.npos) return name;
  }
  return {};
}

/// The namespaces and the name that a symbol starts with. The demangler refuses the longest of Thrust's.
std::string leading_names(std::string_view mangled) {
  mangled.remove_prefix(mangled.starts_with("_ZN") || mangled.starts_with("_ZL") ? 3 : 2);
  std::string names;
  for (std::string_view name; !(name = take_identifier(mangled)).empty();)
    names.append(names.empty() ? "" : "::") += name;
  return names;
}

/// Drops the result and whatever is in parentheses, and the template arguments too unless `keeps_arguments`.
std::string bare_name(std::string_view declaration, bool keeps_arguments) {
  if (declaration.ends_with(" const")) declaration.remove_suffix(6);
  std::string name;
  int angles = 0;
  int parentheses = 0;
  for (const char c : declaration) {
    parentheses += c == '(' ? 1 : 0;
    angles += c == '<' && parentheses == 0 ? 1 : 0;
    if (c == ' ' && angles == 0 && parentheses == 0) {
      name.clear();
    } else if (angles > 0 ? keeps_arguments : parentheses == 0) {
      name += c;
    }
    angles -= c == '>' && parentheses == 0 && angles > 0 ? 1 : 0;
    parentheses -= c == ')' ? 1 : 0;
  }
  return name;
}

/// The compiler and the libraries make these up, and nobody writes them.
std::string without_hidden_namespaces(std::string name) {
  for (const char* const start : {"(anonymous namespace)", "_GLOBAL__N_", "_INTERNAL_", "CUB_", "THRUST_"}) {
    for (std::size_t at = 0; (at = name.find(start, at)) != name.npos;) {
      const std::size_t end = name.find_first_of(":<>,", at);
      const bool is_whole = at == 0 || std::string_view(": <(").find(name[at - 1]) != name.npos;
      if (is_whole && end != name.npos && name[end] == ':') {
        name.erase(at, end + 2 - at);
      } else {
        ++at;
      }
    }
  }
  return name;
}

}  // namespace

std::string readable_name(const std::string& symbol) {
  constexpr std::size_t longest = 60;
  if (!symbol.starts_with("_Z")) return symbol;
  if (const auto local = symbol.starts_with("_ZZ") ? local_name(symbol) : ""; !local.empty()) return std::string(local);
  const std::unique_ptr<char, void (*)(void*)> demangled(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                         std::free);
  const std::string declaration = without_hidden_namespaces(demangled ? demangled.get() : leading_names(symbol));
  std::string name = bare_name(declaration, true);
  if (name.size() > longest) name = bare_name(declaration, false);
  return name.empty() ? symbol : name;
}

}  // namespace cudaxx::emulator::ptx
