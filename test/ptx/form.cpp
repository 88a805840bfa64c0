#include "ptx/form.hpp"

#include <map>
#include <random>
#include <sstream>

namespace ptx_test {
namespace {

constexpr unsigned rows_per_form = 1024;
constexpr unsigned block_size = 128;

std::string with_types(const std::string& text, const std::string& opcode) {
  const auto words = split(opcode, '.');
  return replaced(replaced(text, "$", words.back()), "^", words[std::max<std::size_t>(words.size(), 2) - 2]);
}

/// The letter of the registers that hold a type.
char width_of(const std::string& type) {
  if (type == "pred") return 'p';
  if (type.ends_with("64")) return 'x';
  return type.ends_with("8") || type.ends_with("16") || type.starts_with("e") ? 'h' : 'w';
}

/// Mostly of moderate size, and often with a short fraction, which makes ties.
Bits random_of(Format format, std::mt19937_64& engine) {
  const Bits limit = Bits{1} << format.exponent;
  const Bits spread = std::array<Bits, 4>{8, 60, 300, limit}[engine() % 4];
  const Bits exponent = (limit / 2 + limit * spread + engine() % spread - spread / 2) % limit;
  const Bits fraction = engine() >> (64 - format.fraction);
  const Bits dropped = engine() % 2 == 0 ? 0 : engine() % format.fraction;
  return ((engine() % 2) << format.exponent | exponent) << format.fraction | fraction >> dropped << dropped;
}

/// Value number `edge` of the type's edges, or a random one if it has too few.
Bits draw(const std::string& type, std::size_t edge, std::mt19937_64& engine) {
  if (type == "pred") return engine() % 2;
  if (type == "lane") return engine() % 32;
  if (type == "count")
    return edge < 12 ? std::array<Bits, 12>{0, 1, 7, 15, 16, 31, 32, 33, 63, 64, 65, 255}[edge] : engine() % 40;
  if (type.ends_with("x2")) {
    const std::string half = type.substr(0, type.size() - 2);
    const Bits high = draw(half, engine() % 50, engine);
    return high << (half.starts_with("e") ? 8U : 16U) | draw(half, edge, engine);
  }
  if (const auto format = formats.find(type); format != formats.end()) {
    const auto edges = edges_of(format->second);
    return edge < edges.size() ? edges[edge] : random_of(format->second, engine);
  }
  const Bits sign = Bits{1} << (std::stoul(type.substr(1)) - 1);
  const std::array<Bits, 14> edges{0,        1,   2,   ~Bits{0}, ~Bits{1}, sign,      sign - 1,
                                   sign + 1, 127, 128, 255,      65535,    1U << 23U, (1U << 24U) + 1};
  if (edge < edges.size()) return edges[edge];
  const Bits shift = engine() % 2 == 0 ? 0 : engine() % 64;
  return static_cast<Bits>(static_cast<std::int64_t>(engine()) >> shift);
}

/// Every pair of edges comes first.
const std::vector<Row>& rows_for(const std::string& types) {
  static std::map<std::string, std::vector<Row>> made;
  std::vector<Row>& rows = made[types];
  constexpr std::size_t edges = 25;
  const auto words = split(types, ' ');
  std::mt19937_64 engine(1);
  for (std::size_t i = rows.size(); i < rows_per_form; ++i) {
    const std::array<std::size_t, 4> edge{i / edges < edges && words.size() > 2 ? i % edges : i, i / edges,
                                          engine() % (2 * edges), engine() % (2 * edges)};
    Row& row = rows.emplace_back();
    for (std::size_t j = 1; j < words.size(); ++j) row.operands[j - 1] = draw(words[j], edge[j - 1], engine);
  }
  return rows;
}

std::string kernel_of(const Pattern& pattern, const std::string& opcode, std::size_t number) {
  const auto types = split(with_types(pattern.types, opcode), ' ');
  std::string body = pattern.body.empty() ? "# @0" : pattern.body;
  std::ostringstream loads;
  for (std::size_t i = 1; i < types.size(); ++i) {
    if (pattern.body.empty()) body += ", @" + std::to_string(i);
    const std::string load =
        "ld.global.b64 %xN, [%row+OFFSET]; cvt.u32.u64 %wN, %xN; cvt.u16.u64 %hN, %xN; setp.ne.b64 %pN, %xN, 0;\n";
    loads << replaced(replaced(load, "N", std::to_string(i)), "OFFSET", std::to_string(8 + 8 * i));
  }
  for (std::size_t i = 0; i < types.size(); ++i) {
    body = replaced(body, "@" + std::to_string(i), std::string("%") + width_of(types[i]) + std::to_string(i));
  }
  const std::map<char, std::string> widen{
      {'p', "selp.b64 %x0, 1, 0, %p0;"}, {'h', "cvt.u64.u16 %x0, %h0;"}, {'w', "cvt.u64.u32 %x0, %w0;"}, {'x', ""}};
  return ".visible .entry form" + std::to_string(number) + R"((.param .u64 rows) {
.reg .pred %p<8>; .reg .b16 %h<8>; .reg .b32 %w<8>, cell; .reg .b64 %x<8>, %row, %extra;
mov.u32 %w5, %tid.x; mov.u32 cell, cells; mad.lo.u32 cell, %w5, 16, cell;
mov.u32 %w6, %ctaid.x; mad.lo.u32 %w5, %w6, 128, %w5;
ld.param.u64 %row, [rows]; mad.wide.u32 %row, %w5, 64, %row; mov.b64 %extra, 0;
)" + loads.str() +
         replaced(with_types(body, opcode), "#", opcode) + ";\n" + widen.at(width_of(types[0])) +
         "\nst.global.v2.b64 [%row+48], {%x0, %extra};\nret;\n}\n";
}

}  // namespace

std::string module_of(const Pattern& pattern) {
  std::string text = ".version 8.3\n.target sm_90\n.address_size 64\n.shared .align 16 .b8 cells[2048];\n";
  for (std::size_t number = 0; const std::string& opcode : expand(pattern.opcode))
    text += kernel_of(pattern, opcode, number++);
  return text;
}

std::vector<Outcome> run(const Gpu& gpu, const Pattern& pattern) {
  const auto code = REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), module_of(pattern)));
  std::vector<Outcome> outcomes;
  for (const std::string& opcode : expand(pattern.opcode)) {
    INFO(opcode);
    auto rows = gpu.upload(rows_for(with_types(pattern.types, opcode)));
    const auto kernel = REQUIRE_OK(code.kernel("form" + std::to_string(outcomes.size())));
    REQUIRE_OK(cudaxx::launch(gpu.stream, kernel, {.grid = {rows_per_form / block_size}, .block = {block_size}}, rows));
    outcomes.push_back({opcode, REQUIRE_OK(rows.to_vector())});
  }
  return outcomes;
}

}  // namespace ptx_test
