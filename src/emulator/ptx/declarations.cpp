#include "emulator/ptx/declarations.hpp"

#include <algorithm>
#include <bit>
#include <cctype>
#include <cstdint>
#include <cstdlib>

namespace cudaxx::emulator {
namespace {

/// No variable may be larger, so that sums of sizes cannot overflow. It is more than any GPU holds.
constexpr std::uint64_t largest_variable = std::uint64_t{1} << 40U;

/// The instructions up to compute capability 8.0, and the one that overlapped launches need, without their suffixes.
constexpr std::string_view opcodes =
    " abs activemask add addc alloca and applypriority atom bar barrier bfe bfi bfind bmsk bra brev brkpt brx call clz"
    " cnot copysign cos cp createpolicy cvt cvta discard div dp2a dp4a ex2 exit fence fma fns isspacep istypep ld"
    " ldmatrix ldu lg2 lop3 mad mad24 madc match max mbarrier membar min mma mov movmatrix mul mul24 nanosleep neg not"
    " or pmevent popc prefetch prefetchu prmt rcp red redux rem ret rsqrt sad selp set setp shf shfl shl shr sin slct"
    " sqrt st stackrestore stacksave sub subc suld suq sured sust szext tanh testp tex tld4 trap txq vabsdiff vabsdiff2"
    " vabsdiff4 vadd vadd2 vadd4 vavrg2 vavrg4 vmad vmax vmax2 vmax4 vmin vmin2 vmin4 vote vset vset2 vset4 vshl vshr"
    " vsub vsub2 vsub4 wmma xor griddepcontrol ";

struct Token {
  std::string text;
  int line;
};

bool in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) || std::string_view("._$%-").find(c) < 5; }
bool is_number(const std::string& word) { return word[0] == '-' || std::isdigit(static_cast<unsigned char>(word[0])); }
std::uint64_t integer(const std::string& word) { return std::strtoull(word.c_str(), nullptr, 0); }

std::vector<Token> split(std::string_view text) {
  std::vector<Token> tokens;
  for (int line = 1; !text.empty();) {
    const auto through = [&](std::string_view end, std::size_t from) {
      return std::min(text.find(end, from), text.size() - end.size()) + end.size();
    };
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = through("\n", 2);
    } else if (text.starts_with("/*")) {
      length = through("*/", 2);
    } else if (!std::isspace(static_cast<unsigned char>(text[0]))) {
      if (text[0] == '"') length = through("\"", 1);
      while (in_word(text[0]) && length < text.size() && in_word(text[length])) ++length;
      tokens.push_back({std::string(text.substr(0, length)), line});
    }
    line += static_cast<int>(std::ranges::count(text.substr(0, length), '\n'));
    text.remove_prefix(length);
  }
  return tokens;
}

/// The bits of a literal in an initialiser. Addresses of other variables read 0.
std::uint64_t literal(const std::string& word, bool floating, std::size_t size) {
  if (!is_number(word)) return 0;
  if (!floating) return integer(word);
  if (word.size() > 2 && word[0] == '0' && std::string_view("fFdD").find(word[1]) < 4) {
    return std::strtoull(word.c_str() + 2, nullptr, 16);
  }
  const double value = std::strtod(word.c_str(), nullptr);
  return size == 4 ? std::bit_cast<std::uint32_t>(static_cast<float>(value)) : std::bit_cast<std::uint64_t>(value);
}

class Reader {
 public:
  explicit Reader(std::string_view text) : tokens_(split(text)) {}

  Declarations module(int architecture, unsigned newest_major) {
    if (tokens_.empty() || !accept(".version")) {
      throw BadPtx{BadPtx::Kind::not_ptx, "error   : the image is not PTX, a cubin or a fatbin"};
    }
    if (const std::string version = next(); std::strtoul(version.c_str(), nullptr, 10) > newest_major) {
      throw BadPtx{BadPtx::Kind::too_new, log("Unsupported .version " + version)};
    }
    if (!accept(".target") || !peek().starts_with("sm_")) syntax_error();
    const long target = std::strtol(peek().c_str() + 3, nullptr, 10);
    if (target > architecture)
      invalid(".target " + peek() + " is newer than the device, which is sm_" + std::to_string(architecture));
    target_ = static_cast<int>(std::max(target, 0L));
    for (next(); at_ < tokens_.size() && accept(",");) next();
    while (at_ < tokens_.size()) top_level();
    return std::move(found_);
  }

 private:
  std::string log(const std::string& problem) const {
    const int line = tokens_[std::min(at_, tokens_.size() - 1)].line;
    return "cudaxx emulator ptx input, line " + std::to_string(line) + "; fatal   : " + problem;
  }

  [[noreturn]] void invalid(const std::string& problem) const { throw BadPtx{BadPtx::Kind::invalid, log(problem)}; }

  [[noreturn]] void syntax_error() const {
    const std::string near = at_ < tokens_.size() ? tokens_[at_].text : "";
    invalid("Parsing error near '" + near + "': syntax error");
  }

  const std::string& peek() const {
    if (at_ == tokens_.size()) syntax_error();
    return tokens_[at_].text;
  }

  const std::string& next() {
    peek();
    return tokens_[at_++].text;
  }

  bool accept(std::string_view word) { return peek() == word && ++at_; }

  void expect(std::string_view word) {
    if (!accept(word)) syntax_error();
  }

  void skip_through(std::string_view word) {
    while (!accept(word)) next();
  }

  void skip_line() {
    for (const int line = tokens_[at_ - 1].line; at_ < tokens_.size() && tokens_[at_].line == line;) ++at_;
  }

  /// Reads what follows a state space, as in `.align 4 .b8 name[12] = {1, 2}`.
  std::pair<std::string, Variable> variable() {
    std::size_t lanes = 1;
    std::size_t item = 0;
    std::size_t alignment = 0;
    bool floating = false;
    bool pointer = false;
    while (peek()[0] == '.') {
      const std::string& word = next();
      pointer |= word.starts_with(".ptr");
      if (word.ends_with(".align")) {
        const std::size_t stated = integer(next());
        if (!std::has_single_bit(stated) || stated > largest_variable) invalid("Alignment must be a power of two");
        if (!pointer) alignment = stated;  // After .ptr it describes the memory pointed to.
      } else if (word == ".attribute") {
        skip_through(")");
      } else if (word == ".v2" || word == ".v4" || word == ".v8") {
        lanes = integer(word.substr(2));
      } else if (word.size() > 2 && std::isdigit(static_cast<unsigned char>(word[2]))) {
        const std::size_t bits = std::strtoul(word.c_str() + 2, nullptr, 10);
        if (bits < 8 || bits > 128 || !std::has_single_bit(bits)) invalid("Unknown type " + word);
        item = bits / 8;
        floating = word[1] == 'f';
      }
    }
    if (item * lanes == 0 || !in_word(peek()[0])) syntax_error();
    const std::string& name = next();
    Variable result{item * lanes, alignment ? alignment : item * lanes};
    while (accept("[")) {
      const std::uint64_t count = peek() == "]" ? 0 : integer(next());
      if (count != 0 && result.size > largest_variable / count) invalid("Variable " + name + " is too large");
      result.size *= count;
      expect("]");
    }
    if (!accept("=")) return {name, result};
    for (bool fresh = true; peek() != ";"; next()) {
      if (fresh && peek() != "{") {
        const std::uint64_t bits = literal(peek(), floating, item);
        for (std::size_t i = 0; i < item; ++i)
          result.initial.push_back(static_cast<std::byte>(i < 8 ? bits >> 8 * i : 0));
      }
      fresh = peek() == "," || peek() == "{";
    }
    result.size = std::max(result.size, result.initial.size());
    return {name, result};
  }

  void top_level() {
    while (accept(".visible") || accept(".weak") || accept(".extern") || accept(".common")) continue;
    if (accept(".entry")) return kernel();
    if (accept(".file")) return skip_line();
    if (accept(".section")) return skip_through("}");
    if (accept(".shared") || accept(".pragma") || accept(".alias")) return skip_through(";");
    if (accept(".address_size")) {
      next();
    } else if (accept(".func")) {
      KernelDeclaration unused;
      definition(unused);
    } else if (accept(".global") || accept(".const")) {
      found_.globals.insert(variable());
      expect(";");
    } else {
      syntax_error();
    }
  }

  void kernel() {
    if (!in_word(peek()[0])) syntax_error();
    const std::string& name = next();
    KernelDeclaration declared;
    declared.target = target_;
    if (accept("(") && !accept(")")) {
      do {
        expect(".param");
        declared.parameters.push_back(variable().second);
      } while (accept(","));
      expect(")");
    }
    if (definition(declared)) found_.kernels[name] = std::move(declared);
  }

  /// Reads on to the end of a function. Returns whether it had a body.
  bool definition(KernelDeclaration& declared) {
    while (!accept("{")) {
      if (accept(";")) return false;
      if (accept(".pragma")) {
        skip_through(";");
      } else if (next() == ".maxntid") {
        std::uint64_t threads = 1;
        do {
          threads =
              std::min<std::uint64_t>(threads * std::min(integer(next()), largest_variable), limits::threads_per_block);
        } while (accept(","));
        if (threads == 0) invalid(".maxntid must be above 0");
        declared.max_threads = static_cast<int>(threads);
      }
    }
    for (int depth = 1; depth > 0;) {
      if (accept("{")) {
        ++depth;
      } else if (accept("}")) {
        --depth;
      } else {
        statement(declared);
      }
    }
    return true;
  }

  void statement(KernelDeclaration& declared) {
    if (accept(";")) return;
    if (accept(".loc")) return skip_line();
    if (accept(".shared")) {
      const std::size_t total = variable().second.size + static_cast<std::size_t>(declared.shared_bytes);
      if (total > limits::shared_per_block) {
        invalid("The function uses too much shared data (" + std::to_string(total) + " bytes, " +
                std::to_string(limits::shared_per_block) + " at most)");
      }
      declared.shared_bytes = static_cast<int>(total);
    } else if (accept("@")) {
      accept("!");
      next();
      return;
    } else if (at_ + 2 < tokens_.size() && tokens_[at_ + 1].text == ":" && tokens_[at_ + 2].text != ":") {
      at_ += 2;  // A label.
      return;
    } else if (peek()[0] != '.' && opcodes.find(' ' + peek().substr(0, peek().find('.')) + ' ') == opcodes.npos) {
      syntax_error();
    } else if (peek()[0] != '.') {
      return operands();
    }
    skip_through(";");
  }

  /// Reads an instruction, whose operands have something between each two words.
  void operands() {
    int depth = 0;
    bool after_word = false;
    for (next(); accept(":");) {  // A suffix such as .L2::128B.
      expect(":");
      next();
    }
    for (; !accept(";"); next()) {
      const bool word = in_word(peek()[0]) && peek() != "-";
      depth += (peek() == "{") - (peek() == "}");
      if (depth < 0 || (word && after_word && peek()[0] != '-')) syntax_error();
      after_word = word && !peek().ends_with('-');
    }
  }

  std::vector<Token> tokens_;
  std::size_t at_ = 0;
  int target_ = 0;
  Declarations found_;
};

}  // namespace

Declarations read_ptx(std::string_view text, int architecture, unsigned newest_version) {
  return Reader(text).module(architecture, newest_version);
}

}  // namespace cudaxx::emulator
