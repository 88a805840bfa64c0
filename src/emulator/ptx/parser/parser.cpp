#include "emulator/ptx/parser/parser.hpp"

#include <charconv>

#include "emulator/ptx/needs.hpp"
#include "emulator/ptx/parser/function_reader.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr std::size_t longest_text = std::size_t{64} << 20U;
/// Each kernel's needs are summed over its calls, so this bounds the time that a module takes.
constexpr std::size_t most_functions = std::size_t{1} << 15U;

unsigned leading_number(std::string_view text) {
  unsigned number = ~0U;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

void read_header(Reader& reader) {
  Lexer& lexer = reader.lexer;
  if (!lexer.accept(".version")) lexer.fail("The image is not PTX, a cubin or a fatbin", BadPtx::Kind::not_ptx);
  if (!lexer.at_number()) lexer.syntax_error();
  if (leading_number(lexer.peek()) > reader.target.newest_version)
    lexer.fail("Unsupported .version " + std::string(lexer.peek()), BadPtx::Kind::too_new);
  lexer.next();
  lexer.expect(".target");
  if (!lexer.peek().starts_with("sm_")) lexer.syntax_error();
  const auto architecture = Architecture::read(lexer.peek().substr(3));
  if (!architecture.runs_on(reader.target.architecture)) {
    const char* const relation = architecture.number > reader.target.architecture ? " is newer than" : " is not for";
    lexer.fail(".target " + std::string(lexer.peek()) + relation + " the device, which is sm_" +
               std::to_string(reader.target.architecture));
  }
  reader.program.target = architecture.number;
  do reader.program.is_debug |= lexer.next() == "debug";
  while (lexer.accept(","));
}

void read_file_name(Reader& reader) {
  Lexer& lexer = reader.lexer;
  const Bits number = lexer.integer();
  if (!lexer.peek().starts_with('"')) lexer.syntax_error();
  const std::string_view quoted = lexer.next();
  const std::string_view path = quoted.substr(1, quoted.size() - 2);
  reader.program.files[number] = {std::string(path), is_library_header(path)};
  while (lexer.accept(",")) lexer.integer();
}

void read_top_level(Reader& reader) {
  Lexer& lexer = reader.lexer;
  const bool is_extern = lexer.accept(".extern");
  while (lexer.accept(".visible") || lexer.accept(".weak") || lexer.accept(".common")) continue;
  const std::string_view word = lexer.peek();
  if (lexer.accept(".entry") || lexer.accept(".func")) {
    if (reader.program.functions.size() == most_functions) lexer.fail("The module has too many functions");
    FunctionReader(reader, word == ".entry").read();
  } else if (lexer.accept(".global") || lexer.accept(".const") || lexer.accept(".shared")) {
    reader.variables(word, is_extern);
  } else if (lexer.accept(".file")) {
    read_file_name(reader);
  } else if (lexer.accept(".section")) {
    lexer.skip_through("}");
  } else if (lexer.accept(".pragma") || lexer.accept(".alias")) {
    lexer.skip_through(";");
  } else {
    lexer.expect(".address_size");
    if (lexer.integer() != 64) lexer.fail("Addresses must have 64 bits");
  }
}

void check_shared_memory(const Reader& reader) {
  for (const auto& [name, kernel] : reader.program.kernels) {
    const std::size_t bytes = needs_of(reader.program, kernel).shared_bytes;
    if (bytes <= limits::shared_per_block) continue;
    reader.lexer.fail("The function uses too much shared data (" + std::to_string(bytes) + " bytes in " + name + ", " +
                      std::to_string(limits::shared_per_block) + " at most)");
  }
}

}  // namespace

Program parse(std::string_view text, const Target& target) {
  Reader reader(text.substr(0, longest_text), target);
  if (text.size() > longest_text) reader.lexer.fail("The text is longer than 64 MiB");
  read_header(reader);
  while (!reader.lexer.peek().empty()) read_top_level(reader);
  check_shared_memory(reader);
  return std::move(reader.program);
}

}  // namespace cudaxx::emulator::ptx
