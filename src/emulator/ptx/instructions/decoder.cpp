#include "emulator/ptx/instructions/decoder.hpp"

#include <algorithm>
#include <charconv>

#include "emulator/ptx/floats.hpp"

namespace cudaxx::emulator::ptx {

Bits Term::bits_as(Type type) const {
  if (!floating || type.width == floating->width) return value;
  return round_to(type.width == 64 ? f64 : f32, to_double(*floating, value));
}

Operand Constants::operand_of(const Term& term, Type type) {
  if (term.name) return *term.name;
  const Bits value = term.bits_as(type);
  const auto [known, is_new] = known_.try_emplace(value, static_cast<std::uint32_t>(rows_.size()));
  if (is_new) rows_.emplace_back().fill(value);
  return {known->second};
}

Decoder::Decoder(std::string_view opcode, std::span<const Argument> given, Constants& constants, Instruction& result)
    : name(opcode.substr(0, opcode.find('.'))), arguments(given), instruction(result), constants_(constants) {
  constexpr std::size_t most_suffixes = 16;
  for (opcode.remove_prefix(name.size()); !opcode.empty(); opcode.remove_prefix(suffixes_.back().size() + 1)) {
    if (suffixes_.size() == most_suffixes) throw Mismatch{};
    suffixes_.push_back(opcode.substr(1, opcode.find('.', 1) - 1));
  }
}

bool Decoder::take(std::string_view suffix) {
  const auto found = std::ranges::find(suffixes_, suffix);
  if (found == suffixes_.end()) return false;
  suffixes_.erase(found);
  return true;
}

std::optional<std::uint8_t> Decoder::take_any(Words suffixes) {
  const auto* const found = std::ranges::find_if(suffixes, [&](std::string_view suffix) { return take(suffix); });
  if (found == suffixes.end()) return {};
  return static_cast<std::uint8_t>(found - suffixes.begin());
}

std::uint8_t Decoder::choose(Words suffixes) {
  if (const auto chosen = take_any(suffixes)) return *chosen;
  throw Unsupported{};
}

std::string_view Decoder::take_next(Words suffixes) {
  const auto found = std::ranges::find_first_of(suffixes_, suffixes);
  if (found == suffixes_.end()) throw Unsupported{};
  const std::string_view suffix = *found;
  suffixes_.erase(found);
  return suffix;
}

Shape Decoder::take_shape(Words allowed) {
  const auto is_shape = [](std::string_view word) {
    return word.size() > 1 && word[0] == 'm' && word[1] > '0' && word[1] <= '9';
  };
  const auto found = std::ranges::find_if(suffixes_, is_shape);
  if (found == suffixes_.end()) throw Mismatch{};
  const std::string_view word = allowed.size() == 0 ? take_next({*found}) : take_next(allowed);
  const auto size_after = [&](char letter) {
    unsigned size = 0;
    std::from_chars(word.data() + (word.find(letter) + 1), word.data() + word.size(), size);
    return size;
  };
  return {size_after('m'), size_after('n'), size_after('k')};
}

void Decoder::ignore_cache_hints() {
  if (take("L2::cache_hint") && !arguments.empty()) arguments = arguments.first(arguments.size() - 1);
  std::erase_if(suffixes_,
                [](std::string_view suffix) { return suffix.starts_with("L1") || suffix.starts_with("L2"); });
  take_any({"ca", "cg", "cs", "lu", "cv", "wb", "wt"});
}

Type Decoder::peek_type() const {
  for (const std::string_view suffix : suffixes_) {
    if (const auto type = type_named(suffix)) return *type;
  }
  return {};
}

Type Decoder::take_type() {
  const auto found =
      std::ranges::find_if(suffixes_, [](std::string_view suffix) { return type_named(suffix).has_value(); });
  if (found == suffixes_.end()) throw Mismatch{};
  const Type type = peek_type();
  if (type.width * type.count > 64 && name != "mov" && name != "ld" && name != "st") throw Unsupported{};
  suffixes_.erase(found);
  return type;
}

void Decoder::take_rounding() {
  form.rounding = static_cast<Rounding>(take_any({"rn", "rz", "rm", "rp", "rna"}).value_or(0));
}

const Argument& Decoder::argument(std::size_t index) const {
  if (index >= arguments.size()) throw Mismatch{};
  return arguments[index];
}

void Decoder::add_outputs(const Argument& from) {
  for (const Term& term : from.terms) {
    if (from.is_address || !term.name) throw Mismatch{};
    instruction.outputs.push_back(*term.name);
  }
}

void Decoder::add_inputs(const Argument& from) {
  for (const Term& term : from.terms) {
    if (from.is_address) throw Mismatch{};
    instruction.inputs.push_back(constants_.operand_of(term, form.source));
  }
}

void Decoder::add_outputs(const Argument& from, std::size_t count) {
  if (from.terms.size() != count) throw Mismatch{};
  add_outputs(from);
}

void Decoder::add_inputs(const Argument& from, std::size_t count) {
  if (from.terms.size() != count) throw Mismatch{};
  add_inputs(from);
}

void Decoder::take_inputs(std::size_t first, std::size_t most) {
  for (std::size_t i = first; i < arguments.size(); ++i) add_inputs(arguments[i]);
  if (instruction.inputs.size() > most) throw Mismatch{};
}

void Decoder::take_operands(std::size_t count) {
  add_outputs(argument(0));
  take_inputs(1, count);
  if (instruction.outputs.size() > 2 || instruction.inputs.size() != count) throw Mismatch{};
}

AddressOperand Decoder::address(const Argument& from, Space space) {
  if (!from.is_address) throw Mismatch{};
  return {constants_.operand_of(from.terms.front()), from.offset,
          space == Space::generic && from.names_low_variable ? Space::low : space};
}

void Decoder::finish() const {
  if (!suffixes_.empty()) throw Unsupported{};
}

}  // namespace cudaxx::emulator::ptx
