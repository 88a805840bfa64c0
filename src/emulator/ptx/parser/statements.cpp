// Reads instructions and their operands.
//
// An instruction's inputs are only registers and constants. Anything else, such as a special register or the address of
// a local variable, is first put in a temporary register by an instruction of its own.
#include "emulator/ptx/instructions/control.hpp"
#include "emulator/ptx/instructions/special.hpp"
#include "emulator/ptx/parser/function_reader.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr std::size_t most_registers = std::size_t{1} << 17U;
constexpr std::size_t most_constants = std::size_t{1} << 18U;
constexpr std::size_t most_terms = 256;

/// Whether it is one of the ISA's instructions that the interpreter has no form of.
bool is_lacking(std::string_view opcode) {
  constexpr std::string_view names =
      " alloca clusterlaunchcontrol discard istypep multimem stackrestore stacksave suld suq sured sust tcgen05 tex "
      "tld4"
      " txq vabsdiff vadd vmad vmax vmin vset vsub ";
  return names.find(' ' + std::string(opcode.substr(0, opcode.find('.'))) + ' ') != names.npos ||
         opcode.starts_with("st.bulk");
}

/// Special registers that the ISA has and the interpreter lacks.
bool is_lacking_register(std::string_view name) {
  return name.starts_with("%pm") || name.find("smem") != name.npos || name == "%current_graph_exec";
}

}  // namespace

void FunctionReader::emit(Instruction instruction) {
  if (program_.code.size() == Program::most_instructions || program_.constants.size() > most_constants)
    lexer_.fail("The module is too large");
  instruction.function = number_;
  instruction.location = location_;
  instruction.ptx_line = line_;
  program_.code.push_back(std::move(instruction));
}

Operand FunctionReader::register_of(const Symbol& symbol, Bits index, unsigned part) {
  const auto [row, is_new] = rows_.try_emplace({symbol.value, index, part}, function_.register_count);
  if (is_new && ++function_.register_count > most_registers) lexer_.fail("The function uses too many registers");
  return {row->second, false, static_cast<std::uint8_t>(std::min<std::size_t>(symbol.size, 64))};
}

Operand FunctionReader::next_temporary() { return register_of({Symbol::Kind::registers, 0, 64}, temporaries_++); }

Operand FunctionReader::address_register(std::uint32_t variable) {
  return function_.shared_variables[variable] = register_of({Symbol::Kind::registers, 0, 64}, variable, 1);
}

Operand FunctionReader::compute(std::string_view opcode, const std::vector<Term>& operands) {
  const Operand result = next_temporary();
  std::vector<Argument> arguments{{{Term{result}}}};
  for (const Term& operand : operands) arguments.push_back({{operand}});
  Instruction instruction;
  decode(opcode, arguments, instruction);
  emit(std::move(instruction));
  return result;
}

bool FunctionReader::add_elements(Argument& argument, std::string_view name) {
  const std::size_t dot = name.find('.');
  const auto [symbol, index] = reader_.find(name.substr(0, dot));
  if (symbol == nullptr || symbol->elements == 1) return false;
  if (dot == name.npos) {
    for (unsigned i = 0; i < symbol->elements; ++i) argument.terms.push_back({register_of(*symbol, index, i)});
    return true;
  }
  const std::size_t letter = name.size() == dot + 2 ? std::string_view("xyzwrgba").find(name.back()) : name.npos;
  if (letter == name.npos || letter % 4 >= symbol->elements) throw Mismatch{};
  argument.terms.push_back({register_of(*symbol, index, static_cast<unsigned>(letter % 4))});
  return true;
}

void FunctionReader::add_term(Argument& argument, bool in_address) {
  if (argument.terms.size() > most_terms) lexer_.syntax_error();
  const bool is_negated = lexer_.accept("!");
  if (!lexer_.at_name() || lexer_.peek() == "WARP_SZ" || lexer_.peek() == "generic") {
    argument.terms.push_back(reader_.constant());
    argument.terms.back().value ^= Bits{is_negated};
    return;
  }
  const std::string_view name = lexer_.next();
  const auto [symbol, index] = reader_.find(name);
  if ((symbol == nullptr || symbol->elements > 1) && add_elements(argument, name)) return;
  Bits offset = lexer_.peek() == "+" || lexer_.peek() == "-" ? reader_.constant().value : 0;
  Term term;
  if (Instruction special; name == "_") {
    term.name = sink_register;
  } else if (symbol == nullptr && read_special_register(name, special)) {
    term.name = special.outputs.emplace_back(next_temporary());
    emit(std::move(special));
  } else if (symbol == nullptr) {
    // A suffix such as `.b0` picks part of a register.
    if (is_lacking_register(name) || reader_.find(name.substr(0, name.find('.'))).first != nullptr) throw Unsupported{};
    lexer_.fail("Unknown symbol '" + std::string(name) + "'");
  } else if (symbol->kind == Symbol::Kind::unsupported) {
    throw Unsupported{};
  } else if (symbol->kind == Symbol::Kind::registers) {
    term.name = register_of(*symbol, index);
    if (symbol->size > 64) argument.terms.push_back(std::exchange(term, {register_of(*symbol, index, 1)}));
  } else if (symbol->kind == Symbol::Kind::in_frame) {
    term.name = frame_register;
    offset += symbol->value;
  } else if (symbol->kind == Symbol::Kind::shared) {
    term.name = address_register(static_cast<std::uint32_t>(symbol->value));
  } else {
    term.value = symbol->value + std::exchange(offset, 0);
    if (symbol->kind == Symbol::Kind::function)
      function_.callees.push_back(static_cast<std::uint32_t>(symbol->value - layout::functions));
  }
  if (in_address) argument.offset = offset;
  argument.names_low_variable =
      symbol != nullptr &&
      (symbol->kind == Symbol::Kind::shared || symbol->kind == Symbol::Kind::in_frame ||
       (symbol->kind == Symbol::Kind::global && symbol->value - layout::parameters < parameter_bytes_));
  if (!in_address && offset != 0) term = {compute("add.u64", {term, {{}, offset}})};
  argument.terms.push_back(is_negated ? Term{compute("not.pred", {term})} : term);
}

Argument FunctionReader::argument() {
  Argument found;
  if (lexer_.accept("[")) {
    found.is_address = true;
    add_term(found, true);
    if (found.terms.size() != 1) throw Mismatch{};
    if (lexer_.accept(",")) {
      if (lexer_.peek() != "{") lexer_.syntax_error();
      found.coordinates = argument().terms;
    }
    lexer_.expect("]");
  } else if (lexer_.accept("{")) {
    do add_term(found, false);
    while (lexer_.accept(","));
    lexer_.expect("}");
  } else {
    do add_term(found, false);
    while (lexer_.accept("|"));
  }
  return found;
}

void FunctionReader::decode(std::string_view opcode, std::span<const Argument> arguments, Instruction& instruction) {
  Decoder decoder(opcode, arguments, reader_.constants, instruction);
  for (const auto family :
       {decode_bulk, decode_cluster, decode_memory, decode_floating, decode_integer, decode_bitwise, decode_comparison,
        decode_conversion, decode_collective, decode_control, decode_mbarrier, decode_asynchronous, decode_video,
        decode_matrix_move, decode_warp_product, decode_warpgroup, decode_tensor_map}) {
    instruction.run = family(decoder);
    function_.uses_tiles |= decoder.uses_tiles;
    if (instruction.run != nullptr) return decoder.finish();
  }
  lexer_.fail("Parsing error near '" + std::string(opcode) + "': not a name of any known instruction");
}

void FunctionReader::read_branch(std::string_view opcode, Instruction& instruction) {
  instruction.run = branch;
  if (opcode.starts_with("brx")) {
    instruction.run = branch_by_table;
    instruction.inputs.push_back(reader_.constants.operand_of(argument().terms.front()));
    lexer_.expect(",");
  }
  references_.push_back({lexer_.name(), open_labels_, static_cast<std::uint32_t>(program_.code.size())});
}

std::vector<Slot> FunctionReader::actuals() {
  std::vector<Slot> slots;
  while (!lexer_.accept(")")) {
    if (!slots.empty()) lexer_.expect(",");
    const Symbol* const symbol = reader_.find(lexer_.peek()).first;
    if (symbol != nullptr && symbol->kind == Symbol::Kind::in_frame) {
      slots.push_back({{}, static_cast<std::uint32_t>(symbol->value)});
      lexer_.next();
    } else {
      const Term term = argument().terms.front();
      slots.push_back({reader_.constants.operand_of(term, term.floating.value_or(Type{}))});
    }
  }
  return slots;
}

/// As in `call (result), function, (first, second), prototype`.
void FunctionReader::read_call(Instruction& instruction) {
  Signature slots;
  if (lexer_.accept("(")) {
    slots.results = actuals();
    if (std::ranges::any_of(slots.results, [](const Slot& slot) { return slot.operand && slot.operand->is_constant; }))
      throw Mismatch{};
    lexer_.expect(",");
  }
  instruction.inputs.push_back(reader_.constants.operand_of(argument().terms.front()));
  while (lexer_.accept(",")) {
    if (lexer_.accept("(")) {
      slots.arguments = actuals();
    } else {
      lexer_.name();
    }
  }
  instruction.run = call_function;
  instruction.details = std::move(slots);
}

void FunctionReader::statement(std::string_view opcode) {
  Instruction instruction;
  try {
    if (opcode == "@") {
      instruction.guard_is_negated = lexer_.accept("!");
      instruction.guard = reader_.constants.operand_of(argument().terms.front());
      opcode = lexer_.name();
    }
    const std::string_view name = opcode.substr(0, opcode.find('.'));
    if (is_lacking(opcode)) throw Unsupported{};
    instruction.transfers_control = name == "bra" || name == "brx" || name == "call";
    if (name == "call") {
      read_call(instruction);
    } else if (instruction.transfers_control) {
      read_branch(opcode, instruction);
    } else {
      std::vector<Argument> arguments;
      while (lexer_.peek() != ";" && arguments.size() < most_terms && (arguments.empty() || lexer_.accept(",")))
        arguments.push_back(argument());
      decode(opcode, arguments, instruction);
    }
  } catch (const Mismatch&) {
    lexer_.fail("Arguments mismatch for instruction '" + std::string(opcode) + "'");
  } catch (const Unsupported&) {
    while (lexer_.peek() != ";") lexer_.next();
    instruction = {};
    instruction.run = refuse_instruction;
    if (function_.unsupported.empty()) {
      function_.unsupported = std::string(opcode) + ", at line " + std::to_string(line_) + " of the PTX";
      function_.unsupported_instruction = static_cast<std::uint32_t>(program_.code.size());
    }
  }
  emit(std::move(instruction));
  lexer_.expect(";");
}

}  // namespace cudaxx::emulator::ptx
