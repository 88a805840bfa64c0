#include "emulator/ptx/parser/function_reader.hpp"

#include "emulator/ptx/instructions/control.hpp"
#include "emulator/ptx/parser/steering.hpp"

namespace cudaxx::emulator::ptx {
namespace {

constexpr std::size_t most_parameter_bytes = 32764;
/// Between two variables of a frame, so that an index just out of bounds finds neither.
constexpr std::size_t frame_gap = 32;

}  // namespace

FunctionReader::FunctionReader(Reader& reader, bool is_kernel)
    : reader_(reader), lexer_(reader.lexer), program_(reader.program) {
  function_.is_kernel = is_kernel;
  function_.register_count = sink_register.row + 1;
}

void FunctionReader::read() {
  reader_.open_scope();
  if (!function_.is_kernel) function_.signature.results = formals();
  const std::string_view name = lexer_.name();
  function_.name = name;
  function_.signature.arguments = formals();
  directives();

  const Symbol* const known = reader_.find(name).first;
  const bool is_new = known == nullptr || known->kind != Symbol::Kind::function;
  number_ = static_cast<std::uint32_t>(is_new ? program_.functions.size() : known->value - layout::functions);
  const Symbol symbol{Symbol::Kind::function, layout::functions + number_};
  if (is_new) program_.functions.push_back(function_);
  if (!lexer_.accept(";")) {
    const Function& before = program_.functions[number_];
    if (before.is_defined || before.is_kernel != function_.is_kernel)
      lexer_.fail("Duplicate definition of function '" + function_.name + "'");
    if (is_new) reader_.declare(name, symbol);  // It may call itself.
    body();
    if (function_.is_kernel) program_.kernels.emplace(name, number_);
    program_.functions[number_] = std::move(function_);
  }
  reader_.close_scope();
  if (is_new) reader_.declare(name, symbol);
}

std::vector<Slot> FunctionReader::formals() {
  std::vector<Slot> slots;
  if (!lexer_.accept("(")) return slots;
  while (!lexer_.accept(")")) {
    if (!slots.empty()) lexer_.expect(",");
    const bool in_register = !function_.is_kernel && lexer_.accept(".reg");
    if (!in_register) lexer_.expect(".param");
    const Declarator declared = reader_.next_declarator(reader_.declarator());
    const std::size_t offset = aligned_up(parameter_bytes_, declared.alignment);
    if (offset + declared.size > most_parameter_bytes) lexer_.fail("The function's parameters take too much space");
    parameter_bytes_ = static_cast<std::uint32_t>(offset + std::max<std::size_t>(declared.size, 1));
    Slot& slot = slots.emplace_back(Slot{{},
                                         static_cast<std::uint32_t>(offset),
                                         static_cast<std::uint32_t>(declared.size),
                                         static_cast<std::uint32_t>(declared.alignment)});
    if (declared.type && declared.dimensions.empty()) slot.kind = declared.type->kind;
    if (in_register) {
      if (!declared.dimensions.empty())
        function_.unsupported =
            "a vector register as a parameter, at line " + std::to_string(lexer_.line()) + " of the PTX";
      declare_registers(declared, 0);
      slot.operand = register_of(*reader_.find(declared.name).first, 0);
      slot.size = sizeof(Bits);
    } else if (function_.is_kernel) {
      reader_.declare(declared.name, {Symbol::Kind::global, layout::parameters + offset, declared.size});
    } else {
      slot.offset = declare_in_frame(declared);
    }
  }
  return slots;
}

void FunctionReader::directives() {
  while (lexer_.peek().starts_with('.')) {
    const std::string_view name = lexer_.next();
    if (name == ".pragma") {
      lexer_.skip_through(";");
      continue;
    }
    Extent extent{1, 1, 1};
    for (std::size_t axis = 0; axis < extent.size() && lexer_.at_number(); ++axis) {
      extent[axis] = static_cast<unsigned>(std::min<Bits>(lexer_.integer(), limits::threads_per_block));
      lexer_.accept(",");
    }
    if (name == ".maxntid" || name == ".reqntid") {
      if (count_of(extent) == 0) lexer_.fail(std::string(name) + " must be above 0");
      function_.max_threads = static_cast<int>(std::min<Bits>(count_of(extent), limits::threads_per_block));
    }
    if (name == ".explicitcluster") function_.clusters.is_needed = true;
    if (name == ".reqnctapercluster") function_.clusters.shape = extent;
    if (name == ".maxclusterrank") function_.clusters.most_blocks = extent[0];
    if (name == ".blocksareclusters")
      function_.unsupported = std::string(name) + ", at line " + std::to_string(lexer_.line()) + " of the PTX";
  }
}

void FunctionReader::declare_registers(const Declarator& declared, Bits count) {
  const std::size_t elements = declared.dimensions.empty() ? 1 : declared.dimensions[0];
  if (!declared.type || declared.dimensions.size() > 1 || elements == 0 || elements > 4)
    return reader_.declare(declared.name, {Symbol::Kind::unsupported, 0, 0, count});
  const std::size_t bits = std::size_t{declared.type->width} * declared.type->count;
  reader_.declare(declared.name,
                  {Symbol::Kind::registers, register_families_++, bits, count, static_cast<unsigned>(elements)});
}

std::uint32_t FunctionReader::declare_in_frame(const Declarator& declared) {
  const std::size_t offset = aligned_up(frame_top_ + frame_gap, std::max<std::size_t>(declared.alignment, 16));
  if (offset + declared.size > layout::stack_bytes) lexer_.fail("The function uses too much local memory");
  frame_top_ = static_cast<std::uint32_t>(offset + declared.size);
  if (function_.frame.size() < frame_top_) function_.frame.resize(frame_top_);
  std::fill_n(function_.frame.begin() + static_cast<std::ptrdiff_t>(offset), declared.size, true);
  reader_.declare(declared.name, {Symbol::Kind::in_frame, offset, declared.size});
  return static_cast<std::uint32_t>(offset);
}

void FunctionReader::declaration(std::string_view space) {
  const Declarator type = reader_.declarator();
  do {
    const Declarator declared = reader_.next_declarator(type);
    if (space != ".reg") {
      declare_in_frame(declared);
      if (space == ".local") function_.local_bytes += declared.size;
    } else if (lexer_.accept("<")) {
      declare_registers(declared, lexer_.integer());
      lexer_.expect(">");
    } else {
      declare_registers(declared, 0);
    }
  } while (lexer_.accept(","));
  lexer_.expect(";");
}

/// As in `.loc 2 107 3, function_name $name, inlined_at 1 12 5`.
void FunctionReader::location() {
  const auto triple = [&] { return std::array{lexer_.integer(), lexer_.integer(), lexer_.integer()}; };
  const auto here = triple();
  Location found{here[0], here[1], here[2]};
  while (lexer_.accept(",")) {
    if (lexer_.accept("inlined_at")) {
      const auto caller = triple();
      const auto [known, is_new] =
          locations_.try_emplace(caller, static_cast<std::uint32_t>(program_.locations.size()));
      if (is_new) program_.locations.push_back({caller[0], caller[1], caller[2]});
      found.inlined_at = known->second;
    } else {
      lexer_.expect("function_name");
      lexer_.next();
      if (lexer_.accept("+")) lexer_.integer();
    }
  }
  const auto number = static_cast<std::uint32_t>(program_.locations.size());
  if (found.line != 0) {
    locations_[here] = number;
  } else {
    if (location_ == 0) return;
    found = program_.locations[location_];
    found.is_guess = true;
  }
  location_ = number;
  program_.locations.push_back(found);
}

void FunctionReader::label(std::string_view name) {
  Labels& labels = labels_[open_labels_];
  if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) return lexer_.skip_through(";");
  if (!lexer_.accept(".branchtargets")) {
    if (labels.places.emplace(name, program_.code.size()).second) return;
    lexer_.fail("Duplicate definition of label '" + std::string(name) + "'");
  }
  const auto table = labels.tables[name] = static_cast<std::uint32_t>(program_.jump_tables.size());
  auto& targets = program_.jump_tables.emplace_back();
  do {
    references_.push_back({lexer_.name(), open_labels_, table, targets.size()});
    targets.emplace_back();
  } while (lexer_.accept(","));
  lexer_.expect(";");
}

void FunctionReader::resolve_labels() {
  for (const Reference& reference : references_) {
    const bool wants_table = !reference.element && program_.code[reference.owner].inputs.size() == 1;
    for (std::size_t scope = reference.labels;; scope = labels_[scope].parent) {
      const auto& names = wants_table ? labels_[scope].tables : labels_[scope].places;
      if (const auto found = names.find(reference.name); found != names.end()) {
        if (reference.element) {
          program_.jump_tables[reference.owner][*reference.element] = found->second;
        } else if (wants_table) {
          program_.code[reference.owner].details = TableBranch{found->second};
        } else {
          program_.code[reference.owner].details = Branch{found->second};
        }
        break;
      }
      if (scope == 0) lexer_.fail("Unknown label '" + std::string(reference.name) + "'");
    }
  }
}

void FunctionReader::body() {
  function_.is_defined = true;
  function_.entry = static_cast<std::uint32_t>(program_.code.size());
  lexer_.expect("{");
  // A block's variables end with it, so the next one reuses their part of the frame.
  for (std::vector<std::uint32_t> frame_tops; lexer_.peek() != "}" || !frame_tops.empty();) {
    line_ = lexer_.line();
    temporaries_ = 0;
    const bool is_extern = lexer_.accept(".extern");
    const bool is_name = lexer_.at_name();
    const std::string_view word = lexer_.peek();
    const bool is_variable = word == ".shared" || word == ".global" || word == ".const";
    const bool is_private = word == ".reg" || word == ".local" || word == ".param";
    if (!is_name && !is_variable && !is_private &&
        std::string_view(" { } ; @ .loc .pragma ").find(' ' + std::string(word) + ' ') == word.npos) {
      lexer_.syntax_error();
    }
    lexer_.next();
    if (word == "{") {
      reader_.open_scope();
      frame_tops.push_back(frame_top_);
      labels_.push_back({std::exchange(open_labels_, labels_.size())});
    } else if (word == "}") {
      reader_.close_scope();
      frame_top_ = frame_tops.back();
      frame_tops.pop_back();
      open_labels_ = labels_[open_labels_].parent;
    } else if (is_variable) {
      auto next = static_cast<std::uint32_t>(program_.shared.size());
      reader_.variables(word, is_extern);
      while (next < program_.shared.size()) address_register(next++);
    } else if (is_private) {
      declaration(word);
    } else if (word == ".loc") {
      location();
    } else if (word == ".pragma") {
      lexer_.skip_through(";");
    } else if (is_name && lexer_.accept(":")) {
      label(word);
    } else if (word != ";") {
      statement(word);
    }
  }
  Instruction last;
  decode("ret", {}, last);
  emit(std::move(last));
  function_.end = static_cast<std::uint32_t>(program_.code.size());
  resolve_labels();
  find_steering_loads(function_, std::span(program_.code).subspan(function_.entry));
  lexer_.next();
}

}  // namespace cudaxx::emulator::ptx
