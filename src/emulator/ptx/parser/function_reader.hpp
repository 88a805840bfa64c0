// Reads one function: its parameters, its variables and its statements.
#pragma once

#include "emulator/ptx/parser/declarations.hpp"

namespace cudaxx::emulator::ptx {

class FunctionReader {
 public:
  FunctionReader(Reader& reader, bool is_kernel);

  /// Reads from after `.entry` or `.func` to the end of the prototype or the body.
  void read();

 private:
  /// The labels of one block in braces.
  struct Labels {
    std::size_t parent;
    std::unordered_map<std::string_view, std::uint32_t> places{};
    std::unordered_map<std::string_view, std::uint32_t> tables{};
  };
  /// A label that may be defined later: the target of an instruction, or an element of a jump table.
  struct Reference {
    std::string_view name;
    std::size_t labels;
    std::uint32_t owner;
    std::optional<std::size_t> element{};
  };

  // In function_reader.cpp.
  std::vector<Slot> formals();
  void directives();
  void body();
  void declare_registers(const Declarator& declared, Bits count);
  std::uint32_t declare_in_frame(const Declarator& declared);
  void declaration(std::string_view space);
  void location();
  void label(std::string_view name);
  void resolve_labels();

  // In statements.cpp.
  void statement(std::string_view opcode);
  void decode(std::string_view opcode, std::span<const Argument> arguments, Instruction& instruction);
  void read_branch(std::string_view opcode, Instruction& instruction);
  void read_call(Instruction& instruction);
  std::vector<Slot> actuals();
  Argument argument();
  void add_term(Argument& argument, bool in_address);
  /// Adds a vector register's elements, or the one that a suffix such as `.x` picks. False if `name` is neither.
  bool add_elements(Argument& argument, std::string_view name);
  Operand register_of(const Symbol& symbol, Bits index, unsigned part = 0);
  /// The register that holds a shared variable's address.
  Operand address_register(std::uint32_t variable);
  Operand compute(std::string_view opcode, const std::vector<Term>& operands);
  Operand next_temporary();
  void emit(Instruction instruction);

  Reader& reader_;
  Lexer& lexer_;
  Program& program_;
  Function function_;
  std::uint32_t number_ = 0;
  std::uint32_t frame_top_ = 0;
  std::uint32_t parameter_bytes_ = 0;
  std::map<std::array<Bits, 3>, std::uint32_t> rows_;  ///< A register gets its row when it is first used.
  Bits register_families_ = 1;                         ///< Family 0 is the temporaries and addresses.
  Bits temporaries_ = 0;                               ///< In use by this statement.
  std::vector<Labels> labels_{{0}};
  std::size_t open_labels_ = 0;
  std::vector<Reference> references_;
  std::map<std::array<Bits, 3>, std::uint32_t> locations_;  ///< The latest of each file, line and column.
  std::uint32_t location_ = 0;
  std::uint32_t line_ = 0;
};

}  // namespace cudaxx::emulator::ptx
