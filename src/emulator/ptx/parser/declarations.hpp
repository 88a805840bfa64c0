// The names that are in scope while PTX is read, and the declarations and literals that give them meaning.
#pragma once

#include "emulator/ptx/instructions/decoder.hpp"
#include "emulator/ptx/parser/lexer.hpp"
#include "emulator/ptx/parser/target.hpp"

namespace cudaxx::emulator::ptx {

struct Symbol {
  enum class Kind { registers, in_frame, shared, global, function, unsupported } kind;
  /// An address; an offset in the frame; an index of `Program::shared`; or for registers, a number that no others have.
  Bits value = 0;
  std::size_t size = 0;   ///< In bytes; for a register, in bits.
  Bits count = 0;         ///< For registers that were declared as `%r<count>`.
  unsigned elements = 1;  ///< Of a vector register.
};

/// What follows a state space, as in `.align 4 .b8 name[12]`.
struct Declarator {
  std::string_view name;
  std::optional<Type> type;  ///< None for a texture, a surface or a sampler.
  std::size_t size = 0;
  std::size_t alignment = 1;
  std::vector<std::size_t> dimensions{};  ///< A vector type adds the last. The first is 0 if it was left out.
};

/// The state that all parts of the parser share.
struct Reader {
  Reader(std::string_view text, const Target& where) : lexer(text), target(where) {}

  void open_scope();
  void close_scope();
  void declare(std::string_view name, const Symbol& symbol);
  /// The symbol of that name; for a register such as `%r12`, also its index. Null if there is none.
  std::pair<const Symbol*, Bits> find(std::string_view name) const;

  Declarator declarator();
  /// Reads the name and dimensions of one more variable of the type that `like` has.
  Declarator next_declarator(Declarator like);
  /// Reads the rest of a declaration of `.global`, `.const` or `.shared` variables.
  void variables(std::string_view space, bool is_extern);
  /// Reads a number, or an expression of integers and of addresses that are known by now.
  Term constant(int depth = 0, std::size_t level = 0);

  Lexer lexer;
  const Target& target;
  Program program;
  Constants constants{program};

 private:
  Term primary(int depth);
  void initializer(GlobalVariable& variable, Type type, std::span<const std::size_t> dimensions, std::size_t offset);
  void global_variable(const Declarator& declared, bool is_constant);
  void shared_variable(const Declarator& declared, bool is_extern);

  /// Each name's symbols, innermost last, and the names that each scope declared.
  std::unordered_map<std::string_view, std::vector<Symbol>> symbols_;
  std::vector<std::vector<std::string_view>> scopes_{{}};
};

}  // namespace cudaxx::emulator::ptx
