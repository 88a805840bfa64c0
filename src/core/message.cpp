#include "core/message.hpp"

#include <locale>
#include <sstream>

namespace cudaxx::detail {

void Printable::print_text(std::ostream& out, std::string_view text) { out << text; }
void Printable::print_number(std::ostream& out, long long number) { out << number; }
void Printable::print_number(std::ostream& out, unsigned long long number) { out << number; }
void Printable::print_address(std::ostream& out, const void* address) { out << address; }

std::string concat(Parts parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  for (const Printable& part : parts) part.print_to(out);
  return std::move(out).str();
}

unexpected<Error> failure(Errc condition, std::string_view routine, Parts parts) {
  return unexpected(Error(condition, concat({routine, ": ", concat(parts)})));
}

unexpected<Error> refusal(std::string_view routine, Parts parts) {
  return failure(Errc::invalid_argument, routine, parts);
}

unexpected<Error> moved_from(std::string_view routine, std::string_view what) {
  return refusal(routine, {what, " was moved from"});
}

unexpected<Error> prefixed(Parts parts, const Error& error) {
  const std::string prefix = concat(parts) + ": ";
  const std::string_view message = error.message();
  return unexpected(message.starts_with(prefix) ? error : Error(error.code(), concat({prefix, message})));
}

unexpected<Error> with_advice(const Error& error, Parts advice) {
  return unexpected(Error(error.code(), concat({error.message(), "; ", concat(advice)})));
}

}  // namespace cudaxx::detail
