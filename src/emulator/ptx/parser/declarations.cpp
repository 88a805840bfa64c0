#include "emulator/ptx/parser/declarations.hpp"

#include <charconv>
#include <locale>
#include <sstream>

#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// No variable may be larger, so that sums of sizes cannot overflow. It is more than any GPU holds.
constexpr std::uint64_t largest_variable = std::uint64_t{1} << 40U;
constexpr std::size_t largest_alignment = 1U << 19U;
constexpr std::size_t most_shared_variables = 1U << 14U;
constexpr int deepest_nesting = 64;

/// The binary operators, from the loosest.
constexpr std::array<std::array<std::string_view, 2>, 6> operators{
    {{"|", "|"}, {"^", "^"}, {"&", "&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/"}}};

Bits apply(const Lexer& lexer, std::string_view operation, Bits a, Bits b) {
  constexpr Type s64{Type::Kind::signed_integer, 64};
  if (operation == "/" && b == 0) lexer.fail("Division by zero");
  switch (operation[0]) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return a << b % 64;
    case '>': return static_cast<Bits>(s64.value_of(a) >> b % 64);
    case '+': return a + b;
    case '-': return a - b;
    case '*': return a * b;
    default: return static_cast<Bits>(s64.value_of(a) / s64.value_of(b));
  }
}

/// Such as `0f3F800000`, `0d3FF0000000000000` or `1.5e3`.
std::optional<Term> floating_literal(const Lexer& lexer) {
  const std::string_view text = lexer.peek();
  const char* const end = text.data() + text.size();
  const int prefix = text.size() > 2 && text[0] == '0' ? text[1] | ' ' : 0;
  if (prefix == 'f' || prefix == 'd') {
    Bits bits = 0;
    if (std::from_chars(text.data() + 2, end, bits, 16).ptr != end) lexer.syntax_error();
    return Term{{}, bits, prefix == 'f' ? f32 : f64};
  }
  if (prefix == 'x' || text.find_first_of(".eE") == text.npos) return {};
  double value = 0;
  std::istringstream digits{std::string(text)};  // libc++ 19 has no `from_chars` for it.
  digits.imbue(std::locale::classic());
  if (!(digits >> value) || !digits.eof()) lexer.syntax_error();
  return Term{{}, std::bit_cast<Bits>(value), f64};
}

}  // namespace

void Reader::open_scope() {
  if (std::ssize(scopes_) > deepest_nesting) lexer.fail("Blocks are nested too deeply");
  scopes_.emplace_back();
}

void Reader::close_scope() {
  for (const std::string_view name : scopes_.back()) symbols_[name].pop_back();
  scopes_.pop_back();
}

void Reader::declare(std::string_view name, const Symbol& symbol) {
  auto& meanings = symbols_[name];
  if (std::ssize(meanings) > deepest_nesting) lexer.fail("Duplicate definition of " + std::string(name));
  meanings.push_back(symbol);
  scopes_.back().push_back(name);
}

std::pair<const Symbol*, Bits> Reader::find(std::string_view name) const {
  const auto innermost = [&](std::string_view key, auto suits) -> const Symbol* {
    const auto found = symbols_.find(key);
    if (found == symbols_.end()) return nullptr;
    const auto symbol = std::find_if(found->second.rbegin(), found->second.rend(), suits);
    return symbol == found->second.rend() ? nullptr : &*symbol;
  };
  if (const Symbol* plain = innermost(name, [](const Symbol& symbol) { return symbol.count == 0; })) return {plain, 0};
  const std::size_t stem = name.find_last_not_of("0123456789") + 1;
  Bits index = 0;
  if (std::from_chars(name.data() + stem, name.data() + name.size(), index).ec != std::errc{}) return {};
  return {innermost(name.substr(0, stem), [&](const Symbol& symbol) { return index < symbol.count; }), index};
}

Declarator Reader::declarator() {
  Declarator declared;
  std::size_t alignment = 0;
  bool is_pointer = false;
  bool is_opaque = false;
  while (lexer.peek().starts_with('.')) {
    const std::string_view word = lexer.next().substr(1);
    if (word == "align") {
      const Bits stated = lexer.integer();
      if (!std::has_single_bit(stated) || stated > largest_alignment)
        lexer.fail("Alignment must be a power of two, and not huge");
      if (!is_pointer) alignment = stated;  // After .ptr it describes the memory pointed to.
    } else if (word == "attribute") {
      lexer.skip_through(")");
    } else if (word == "v2" || word == "v4" || word == "v8") {
      declared.dimensions = {static_cast<std::size_t>(word[1] - '0')};
    } else if (word == "texref" || word == "surfref" || word == "samplerref") {
      is_opaque = true;
    } else if (word == "ptr" || is_pointer) {
      is_pointer = true;
    } else if (declared.type = type_named(word); !declared.type) {
      lexer.fail("Unknown type ." + std::string(word));
    }
  }
  if (!declared.type && !is_opaque) lexer.syntax_error();
  declared.size = (declared.type ? declared.type->bytes() : sizeof(Bits)) *
                  (declared.dimensions.empty() ? 1 : declared.dimensions[0]);
  declared.alignment = std::max<std::size_t>(alignment != 0 ? alignment : declared.size, 1);
  return declared;
}

Declarator Reader::next_declarator(Declarator like) {
  like.name = lexer.name();
  for (std::size_t place = 0; lexer.accept("["); lexer.expect("]")) {
    const Bits count = lexer.peek() == "]" ? 0 : constant().value;
    if (place == deepest_nesting || (count != 0 && std::max<Bits>(like.size, 1) > largest_variable / count)) {
      lexer.fail("Variable " + std::string(like.name) + " is too large");
    }
    like.size *= count;
    like.dimensions.insert(like.dimensions.begin() + static_cast<std::ptrdiff_t>(place++), count);
  }
  return like;
}

Term Reader::primary(int depth) {
  if (depth > deepest_nesting) lexer.fail("An expression is nested too deeply");
  if (lexer.accept("-")) {
    Term term = primary(depth + 1);
    term.value = term.floating ? term.value ^ sign_of(*term.floating) : -term.value;
    return term;
  }
  if (lexer.accept("+")) return primary(depth + 1);
  if (lexer.accept("~")) return {{}, ~primary(depth + 1).value};
  if (lexer.accept("WARP_SZ")) return {{}, lane_count};
  if (const bool is_generic = lexer.accept("generic"); is_generic || lexer.peek() == "(") {
    lexer.expect("(");
    const Term inner = constant(depth + 1);
    lexer.expect(")");
    return inner;
  }
  if (lexer.at_name()) {
    const Symbol* const symbol = find(lexer.peek()).first;
    if (symbol == nullptr || (symbol->kind != Symbol::Kind::global && symbol->kind != Symbol::Kind::function)) {
      lexer.fail("Unknown symbol '" + std::string(lexer.peek()) + "'");
    }
    lexer.next();
    return {{}, symbol->value};
  }
  if (!lexer.at_number()) lexer.syntax_error();
  if (const auto number = floating_literal(lexer)) {
    lexer.next();
    return *number;
  }
  const Bits value = lexer.integer();
  // A mask, as in `0xFF00(table)`, picks one byte of an address.
  if (value != 0 && lexer.peek() == "(") return {{}, (primary(depth + 1).value & value) >> std::countr_zero(value)};
  return {{}, value};
}

Term Reader::constant(int depth, std::size_t level) {
  if (level == operators.size()) return primary(depth);
  Term left = constant(depth, level + 1);
  while (!left.floating && std::ranges::count(operators[level], lexer.peek()) > 0) {
    const std::string_view operation = lexer.next();
    left.value = apply(lexer, operation, left.value, constant(depth, level + 1).value);
  }
  return left;
}

void Reader::initializer(GlobalVariable& variable, Type type, std::span<const std::size_t> dimensions,
                         std::size_t offset) {
  if (dimensions.empty()) {
    const Term term = constant();
    const bool converts = type.is_floating() && !term.floating;
    const Bits bits =
        converts ? round_to(type, static_cast<double>(static_cast<std::int64_t>(term.value))) : term.bits_as(type);
    variable.initial.push_back({offset, bits, std::min(type.bytes(), 8U)});
    return;
  }
  std::size_t stride = type.bytes();
  for (const std::size_t count : dimensions.subspan(1)) stride *= count;
  lexer.expect("{");
  for (std::size_t i = 0; !lexer.accept("}"); ++i) {
    if (i > 0) lexer.expect(",");
    if (stride == 0 || stride > largest_variable / (i + 1) || (dimensions[0] != 0 && i == dimensions[0]))
      lexer.fail("Too many initial values for " + variable.name);
    initializer(variable, type, dimensions.subspan(1), offset + i * stride);
    variable.size = std::max(variable.size, offset + (i + 1) * stride);
  }
}

void Reader::global_variable(const Declarator& declared, bool is_constant) {
  if (!declared.type) {
    declare(declared.name, {Symbol::Kind::unsupported});
    while (lexer.peek() != ";") lexer.next();
    return;
  }
  GlobalVariable variable{std::string(declared.name), 0, declared.size, is_constant};
  const auto place = [&] {
    if (variable.size > 0) variable.address = target.allocate(variable.name, variable.size);
    declare(declared.name, {Symbol::Kind::global, variable.address, variable.size});
  };
  // If its size is stated, its initial values may hold its own address.
  if (declared.size > 0) place();
  if (lexer.accept("=")) initializer(variable, *declared.type, declared.dimensions, 0);
  if (declared.size == 0) place();
  program.globals.push_back(std::move(variable));
}

void Reader::shared_variable(const Declarator& declared, bool is_extern) {
  if (declared.size > limits::shared_per_block) {
    lexer.fail("The function uses too much shared data (" + std::to_string(declared.size) + " bytes, " +
               std::to_string(limits::shared_per_block) + " at most)");
  }
  if (program.shared.size() == most_shared_variables) lexer.fail("The module has too many shared variables");
  const std::size_t number = is_extern ? SharedVariable::dynamic : program.shared.size();
  if (!is_extern) program.shared.push_back({std::string(declared.name), declared.size, declared.alignment});
  program.shared[number].alignment = std::max(program.shared[number].alignment, declared.alignment);
  declare(declared.name, {Symbol::Kind::shared, number, declared.size});
}

void Reader::variables(std::string_view space, bool is_extern) {
  const Declarator type = declarator();
  do {
    const Declarator declared = next_declarator(type);
    if (space == ".shared") {
      shared_variable(declared, is_extern);
    } else {
      global_variable(declared, space == ".const");
    }
  } while (lexer.accept(","));
  lexer.expect(";");
}

}  // namespace cudaxx::emulator::ptx
