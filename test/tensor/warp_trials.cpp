// Instructions that one warp runs: `ldmatrix` and its kin, `mma` and `wmma`.

#include "tensor/trial.hpp"

#include <cstdio>

namespace ptx_test {
namespace {

struct Sizes {
  explicit Sizes(const std::string& name) { REQUIRE(std::sscanf(name.c_str(), "m%un%uk%u", &m, &n, &k) == 3); }
  [[nodiscard]] unsigned elements_of(const std::string& matrix) const {
    return matrix == "a" ? m * k : matrix == "b" ? k * n : m * n;
  }

  unsigned m = 0;
  unsigned n = 0;
  unsigned k = 0;
};

/// The registers in which each lane holds its share of that many elements.
Values fragment(const std::string& type, unsigned elements, bool is_sum = false) {
  // The low bits of a TF32 value are seeded too, and must be ignored.
  return {type == "tf32" ? "f32" : type, elements / 32 * bytes_of(type) / std::max(bytes_of(type), 4U), is_sum};
}

Trial matrix_move(const std::string& opcode) {
  const auto count = static_cast<unsigned>(opcode[opcode.find(".x") + 2] - '0');
  const std::string row = opcode.find("shared") != std::string::npos ? "[%w0]" : "[%x0]";
  const std::string operands =
      opcode.starts_with("ld") ? registers(0, count) + ", " + row : row + ", " + registers(0, count);
  return {.name = opcode,
          .body =
              "mad.lo.u32 %w0, thread, 11, 3; rem.u32 %w0, %w0, 32; mad.lo.u32 %w0, %w0, 48, tile;"
              "cvt.u64.u32 %x0, %w0; cvta.shared.u64 %x0, %x0;" +
              opcode + ' ' + operands + ';',
          .registers = {{"b32", count}},
          .shared = {"b16", 32 * 48},
          .blocks = 1};
}

/// The registers are those of `d`, `a`, `b` and `c`, in that order.
Trial product_of_registers(const std::string& opcode, const std::vector<Values>& fragments) {
  std::string body = opcode;
  for (unsigned first = 0; const Values& values : fragments) {
    body += (first == 0 ? " " : ", ") + registers(first, values.count);
    first += values.count;
  }
  return {.name = opcode, .body = body + ';', .registers = fragments, .blocks = 16};
}

/// As in `m16n8k8.row.col.f32.f16.f16.f32`.
Trial mma(const std::string& suffixes) {
  const auto words = split(suffixes, '.');
  const Sizes sizes(words[0]);
  const auto types = std::span(words).last(4);
  const unsigned products = words[0] == "m8n8k4" && types[1] == "f16" ? 4 : 1;
  return product_of_registers(
      "mma.sync.aligned." + suffixes,
      {fragment(types[0], products * sizes.elements_of("d"), true),
       fragment(types[1], products * sizes.elements_of("a")), fragment(types[2], products * sizes.elements_of("b")),
       fragment(types[3], products * sizes.elements_of("c"), true)});
}

/// Factors in half always take eight registers.
Values wmma_fragment(const std::string& matrix, const std::string& shape, const std::string& type) {
  const bool is_factor = matrix == "a" || matrix == "b";
  return fragment(type, is_factor && type == "f16" ? 512 : Sizes(shape).elements_of(matrix), !is_factor);
}

/// As in `load.a.row.m16n16k16.shared.f16`. Only those in shared memory give their stride.
Trial wmma_move(const std::string& suffixes) {
  const auto words = split(suffixes, '.');
  const bool is_shared = words[4] == "shared";
  const Values values = wmma_fragment(words[1], words[3], words.back());
  const std::string address = is_shared ? "[tile+64]" : "[global+64]";
  const std::string held = registers(0, values.count);
  const Values memory{"b32", 64 + 32 * 48 * 4};
  return {.name = "wmma." + suffixes,
          .body = "wmma." + words[0] + '.' + words[1] + ".sync.aligned" + suffixes.substr(words[0].size() + 2) + ' ' +
                  (words[0] == "load" ? held + ", " + address : address + ", " + held) + (is_shared ? ", 48;" : ";"),
          .registers = {values},
          .shared = is_shared ? memory : Values{},
          .global = is_shared ? Values{} : memory,
          .blocks = 1};
}

/// As in `row.col.m16n16k16.f32.f32`, which has factors in half, or with all four types. The factors are loaded.
Trial wmma(const std::string& suffixes) {
  std::vector<std::string> words = split(suffixes, '.');
  std::erase_if(words,
                [](const std::string& word) { return word == "satfinite" || (word.size() == 2 && word[0] == 'r'); });
  const std::string& shape = words[2];
  const std::string factor = words.size() == 5 ? "f16" : words[4];
  const Values d = wmma_fragment("d", shape, words[3]);
  const Values a = wmma_fragment("a", shape, factor);
  const Values b = wmma_fragment("b", shape, factor);
  Trial trial =
      product_of_registers("wmma.mma.sync.aligned." + suffixes, {d, a, b, wmma_fragment("c", shape, words.back())});
  trial.body = "wmma.load.a.sync.aligned." + words[0] + '.' + shape + ".global." + factor + ' ' +
               registers(d.count, a.count) + ", [global]; wmma.load.b.sync.aligned." + words[1] + '.' + shape +
               ".global." + factor + ' ' + registers(d.count + a.count, b.count) + ", [global+1024];" + trial.body;
  trial.global = {a.type, 2048};
  trial.blocks = 8;
  return trial;
}

}  // namespace

Families warp_trials() {
  Families families;
  const auto add = [&](const std::string& prefix, Trial (*make)(const std::string&), const std::string& pattern) {
    for (const std::string& form : expand(pattern)) families[prefix + pattern].push_back(make(form));
  };
  add("", matrix_move, "{ld,st}matrix.sync.aligned.m8n8.{x1,x2,x4}{,.trans}{,.shared}.b16");
  families["movmatrix"] = {{"movmatrix", "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r1;", {{"b32", 2}}}};
  for (const char* pattern : {
           "m8n8k4.{row,col}.{row,col}.{f16.f16.f16.f16,f32.f16.f16.f16,f32.f16.f16.f32}",
           "m16n8k{8,16}.row.col.{f16.f16.f16.f16,f32.f16.f16.f32}",
           "m16n8k{8,16}.row.col.f32.bf16.bf16.f32",
           "m16n8k{4,8}.row.col.f32.tf32.tf32.f32",
           "{m8n8k4,m16n8k4,m16n8k8,m16n8k16}.row.col{,.rn,.rz,.rm,.rp}.f64.f64.f64.f64",
           "{m8n8k16,m16n8k16,m16n8k32}.row.col{,.satfinite}.s32.{s8,u8}.{s8,u8}.s32",
           "m16n8k{16,32}.row.col.f32.{e4m3,e5m2}.{e4m3,e5m2}.f32",
           "m16n8k{16,32}.row.col.f16.{e4m3,e5m2}.{e4m3,e5m2}.f16",
       }) {
    add("mma.", mma, pattern);
  }
  for (const char* pattern : {
           "load.{a,b}.{row,col}.{m16n16k16,m32n8k16,m8n32k16}{,.shared}.{f16,bf16,s8,u8}",
           "{load.c,store.d}.{row,col}.{m16n16k16,m32n8k16,m8n32k16}{,.shared}.{f16,f32,s32}",
           "load.{a,b}.{row,col}.m16n16k8{,.shared}.tf32",
           "{load.c,store.d}.{row,col}.m16n16k8{,.shared}.f32",
           "{load.a,load.b,load.c,store.d}.{row,col}.m8n8k4{,.shared}.f64",
       }) {
    add("wmma.", wmma_move, pattern);
  }
  for (const char* pattern : {
           "{row,col}.{row,col}.{m16n16k16,m32n8k16,m8n32k16}.{f16,f32}.{f16,f32}",
           "{row,col}.{row,col}.{m16n16k16,m32n8k16,m8n32k16}.f32.bf16.bf16.f32",
           "{row,col}.{row,col}.{m16n16k16,m32n8k16,m8n32k16}.s32.{s8.s8,u8.u8}.s32{,.satfinite}",
           "{row,col}.{row,col}.m16n16k8.f32.tf32.tf32.f32",
           "{row,col}.{row,col}.m8n8k4{,.rz,.rm,.rp}.f64.f64.f64.f64",
       }) {
    add("wmma.mma.", wmma, pattern);
  }
  return families;
}

}  // namespace ptx_test
