// Turns one statement into an `Instruction`. Each family of instructions has a file that says how.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <unordered_map>

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Thrown for an instruction that may be valid, but that the interpreter lacks.
struct Unsupported {};
/// Thrown for one that cannot be valid.
struct Mismatch {};

/// A register or a literal.
struct Term {
  std::optional<Operand> name;
  Bits value = 0;
  std::optional<Type> floating{};  ///< The type in which a literal was written, unless it is an integer.

  /// A literal's bits as an operand of that type.
  Bits bits_as(Type type) const;
};

/// One term, several in braces or joined by `|`, or an address in brackets.
struct Argument {
  std::vector<Term> terms;
  bool is_address = false;
  Address offset = 0;
  bool names_low_variable = false;  ///< As in `[tile]`, which needs no state space to be found.
  std::vector<Term> coordinates{};  ///< As in `[map, {x, y}]`.
};

/// Gives each distinct literal one row of a program.
class Constants {
 public:
  explicit Constants(Program& program) : rows_(program.constants) {}
  Operand operand_of(const Term& term, Type type = {});

 private:
  std::vector<Row>& rows_;
  std::unordered_map<Bits, std::uint32_t> known_{{0, 0}};
};

/// Of a matrix instruction: `a` is m by k, and `b` is k by n.
struct Shape {
  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
};

class Decoder {
 public:
  using Words = std::initializer_list<std::string_view>;

  Decoder(std::string_view opcode, std::span<const Argument> given, Constants& constants, Instruction& result);

  bool is(Words names) const { return std::ranges::count(names, name) > 0; }
  /// Removes a suffix, and tells whether it was there.
  bool take(std::string_view suffix);
  /// Removes the first of these suffixes that is there, and gives its place in the list.
  std::optional<std::uint8_t> take_any(Words suffixes);
  /// The same, where one must be there.
  std::uint8_t choose(Words suffixes);
  /// The same, where the suffixes are in the order of the enumerators.
  template <class Enum>
  Enum choose(Words suffixes) {
    return static_cast<Enum>(choose(suffixes));
  }
  /// Removes whichever of these comes first among the suffixes, and gives it. One must be there.
  std::string_view take_next(Words suffixes);
  /// Removes a shape such as `m16n8k16`, which must be one of those listed if any are.
  Shape take_shape(Words allowed = {});
  /// Removes suffixes that only advise the caches.
  void ignore_cache_hints();
  /// Removes the first type.
  Type take_type();
  /// Removes a type, which is that of the result and of the operands.
  Type take_only_type() { return form.source = form.type = take_type(); }
  void take_rounding();
  /// The type of the first suffix that is one.
  Type peek_type() const;

  const Argument& argument(std::size_t index) const;
  void add_outputs(const Argument& from);
  void add_inputs(const Argument& from);
  /// The same, where it must have that many terms.
  void add_outputs(const Argument& from, std::size_t count);
  void add_inputs(const Argument& from, std::size_t count);
  /// Takes a result, which may have two parts, and then that many operands.
  void take_operands(std::size_t count);
  /// Takes the arguments from `first` on as operands, of which there may be `most`.
  void take_inputs(std::size_t first, std::size_t most);
  AddressOperand address(const Argument& from, Space space);
  /// Throws unless every suffix was taken.
  void finish() const;

  std::string_view name;
  std::span<const Argument> arguments;
  Instruction& instruction;
  Form& form = instruction.form;
  bool uses_tiles = false;  ///< For the function's flag of that name.

 private:
  std::vector<std::string_view> suffixes_;
  Constants& constants_;
};

/// Each gives the handler, or null if the instruction is not of its family.
Handler decode_integer(Decoder& decoder);
Handler decode_bitwise(Decoder& decoder);
Handler decode_video(Decoder& decoder);
Handler decode_floating(Decoder& decoder);
Handler decode_comparison(Decoder& decoder);
Handler decode_conversion(Decoder& decoder);
Handler decode_memory(Decoder& decoder);
Handler decode_asynchronous(Decoder& decoder);
Handler decode_mbarrier(Decoder& decoder);
Handler decode_bulk(Decoder& decoder);
Handler decode_tensor_map(Decoder& decoder);
Handler decode_cluster(Decoder& decoder);
Handler decode_matrix_move(Decoder& decoder);
Handler decode_warp_product(Decoder& decoder);
Handler decode_warpgroup(Decoder& decoder);
Handler decode_collective(Decoder& decoder);
Handler decode_control(Decoder& decoder);

/// Removes the state space of an address that is shared, or else generic.
inline Space take_shared_space(Decoder& decoder) {
  const auto space = decoder.take_any({"shared::cluster", "shared", "shared::cta"});
  return !space ? Space::generic : *space == 0 ? Space::cluster : Space::low;
}

inline Shape take_wmma_shape(Decoder& decoder) {
  return decoder.take_shape({"m16n16k16", "m32n8k16", "m8n32k16", "m16n16k8", "m8n8k4"});
}

inline void do_nothing(Warp& /*warp*/, const Instruction& /*instruction*/, Lanes /*lanes*/) {}

/// Which inputs of an instruction make its result unwritten.
enum class Taint { any_input, all_inputs };

/// The lanes whose result is unwritten. An instruction that packs its inputs together is tainted only by all of them.
inline Lanes tainted(const Warp& warp, const Instruction& instruction, Taint taint) {
  Lanes lanes = warp.unwritten_inputs(instruction);
  if (taint == Taint::any_input) return lanes;
  for (const Operand input : instruction.inputs) {
    if (!input.is_constant) lanes &= warp.unwritten(input);
  }
  return lanes;
}

/// How many operands `Compute` takes after the form and the details.
template <class Compute, class... Details>
constexpr std::size_t arity_of = std::is_invocable_v<Compute, Form, Details..., Bits>               ? 1
                                 : std::is_invocable_v<Compute, Form, Details..., Bits, Bits>       ? 2
                                 : std::is_invocable_v<Compute, Form, Details..., Bits, Bits, Bits> ? 3
                                                                                                    : 4;

/// Sets each lane's result to `Compute(form, details, a, b, ...)`, or without `details` if there are none.
template <Taint taint, class Compute, class... Details>
void compute_lanes(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto over = [&](const Form form, const Details... details, const auto&... rows) {
    Row& result = warp.out(instruction.out(0));
    for_each_lane(lanes,
                  [&](unsigned lane) { result[lane] = static_cast<Bits>(Compute{}(form, details..., rows[lane]...)); });
  };
  [&]<std::size_t... i>(std::index_sequence<i...>) {
    over(instruction.form, instruction.details_as<Details>()..., warp.in(instruction.in(i))...);
  }(std::make_index_sequence<arity_of<Compute, Details...>>());
  warp.mark(instruction.out(0), lanes, tainted(warp, instruction, taint));
}

/// Keeps the details, if there are any, and gives the handler that applies `Compute` to each lane.
template <Taint taint = Taint::any_input, class Compute, class... Details>
Handler lanewise([[maybe_unused]] Decoder& decoder, Compute /*stateless*/, Details... details) {
  static_assert(sizeof...(Details) <= 1);
  ((decoder.instruction.details = details), ...);
  return compute_lanes<taint, Compute, Details...>;
}

/// Takes as many operands as `Compute` has, and gives its `lanewise` handler.
template <Taint taint = Taint::any_input, class Compute, class... Details>
Handler computes(Decoder& decoder, Compute compute, Details... details) {
  decoder.take_operands(arity_of<Compute, Details...>);
  return lanewise<taint>(decoder, compute, details...);
}

/// A function as a type, so that `computes` inlines it.
template <auto function>
struct Inlined {
  template <class... Operands>
  auto operator()(Operands... operands) const -> decltype(function(operands...)) {
    return function(operands...);
  }
};
template <auto function>
constexpr Inlined<function> inlined;

/// Applies `compute` to each element of packed operands, or to the one of plain operands.
template <class Compute, class... Operands>
Bits for_each_element(Type type, Compute compute, Operands... operands) {
  const Bits low = compute(type.truncate(operands)...);
  if (type.count == 1) return low;
  return type.truncate(low) | static_cast<Bits>(compute(type.truncate(operands >> type.width)...)) << type.width;
}

}  // namespace cudaxx::emulator::ptx
