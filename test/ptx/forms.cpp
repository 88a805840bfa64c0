// Every form of every instruction gives what an H100 gives.
//
// digests.inc holds a hash of each pattern's results on an H100, and this test holds both backends to it. To record
// them again, run it on an H100 with CUDAXX_FORM_RESULTS naming a file. That file then lists the digests, and each
// operand and result, to compare with the emulator's.

#include "ptx/form.hpp"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <fstream>
#include <map>

namespace ptx_test {
namespace {

const std::map<std::string, std::uint64_t> recorded_digests{
#include "ptx/digests.inc"
};

std::uint64_t digest_of(const std::vector<Outcome>& outcomes) {
  Digest digest;
  for (const Outcome& outcome : outcomes) {
    for (const Row& row : outcome.rows) {
      for (const std::uint64_t word : {row.result, row.extra}) digest.add(word);
    }
  }
  return digest.value;
}

void write_results(const char* path, const std::string& key, const std::vector<Outcome>& outcomes) {
  std::ofstream file(path, std::ios::app);
  file << std::hex << "{\"" << key << "\", 0x" << digest_of(outcomes) << "},\n";
  for (const auto& [opcode, rows] : outcomes) {
    for (const Row& row : rows) {
      file << opcode;
      for (const std::uint64_t operand : row.operands) file << ' ' << operand;
      file << " -> " << row.result << ' ' << row.extra << '\n';
    }
  }
}

double number_of(const std::string& opcode, std::uint64_t bits) {
  const auto half = static_cast<unsigned short>(bits);
  if (opcode.ends_with("f64")) return std::bit_cast<double>(bits);
  if (opcode.ends_with("f32")) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return opcode.find("bf16") != std::string::npos ? static_cast<float>(__nv_bfloat16(__nv_bfloat16_raw{half}))
                                                  : static_cast<float>(__half(__half_raw{half}));
}

/// An approximate instruction, with the error that the ISA allows where operands and result lie in the given range.
struct Approximation {
  Pattern pattern;
  double (*exact)(double a, double b);
  double relative;
  double absolute = 0;
  double least = 0x1p-126;
  double most = 0x1p126;
};

const std::vector<Approximation> approximations{
    {{"rcp.approx{,.ftz}.f32", "$ $"}, [](double a, double) { return 1 / a; }, 0x1p-23},
    {{"sqrt.approx{,.ftz}.f32", "$ $"}, [](double a, double) { return std::sqrt(a); }, 0x1p-23},
    {{"rsqrt.approx{,.ftz}.f32", "$ $"}, [](double a, double) { return 1 / std::sqrt(a); }, std::exp2(-22.9)},
    {{"div.{approx,full}{,.ftz}.f32", "$ $ $"}, [](double a, double b) { return a / b; }, 0x1p-22},
    {{"sin.approx{,.ftz}.f32", "$ $"},
     [](double a, double) { return std::sin(a); },
     0,
     std::exp2(-20.5),
     0x1p-126,
     6.28},
    {{"cos.approx{,.ftz}.f32", "$ $"},
     [](double a, double) { return std::cos(a); },
     0,
     std::exp2(-20.5),
     0x1p-126,
     6.28},
    {{"lg2.approx{,.ftz}.f32", "$ $"}, [](double a, double) { return std::log2(a); }, 0x1p-22, 0x1p-22},
    {{"ex2.approx{,.ftz}.f32", "$ $"}, [](double a, double) { return std::exp2(a); }, 0x1p-22},
    {{"tanh.approx.f32", "$ $"}, [](double a, double) { return std::tanh(a); }, 0x1p-11},
    {{"ex2.approx.{f16,f16x2}", "$ $"},
     [](double a, double) { return std::exp2(a); },
     std::exp2(-9.9),
     0,
     0x1p-14,
     0x1p15},
    {{"ex2.approx.ftz.{bf16,bf16x2}", "$ $"}, [](double a, double) { return std::exp2(a); }, 0x1p-7},
    {{"tanh.approx.{f16,f16x2}", "$ $"}, [](double a, double) { return std::tanh(a); }, 0, std::exp2(-10.987)},
    {{"tanh.approx.{bf16,bf16x2}", "$ $"}, [](double a, double) { return std::tanh(a); }, 0, 0x1p-8},
    // The ISA gives no figure for these. Two of them keep only 20 bits of the operand and of the result.
    {{"rcp.approx.ftz.f64", "$ $"}, [](double a, double) { return 1 / a; }, 0x1p-19},
    {{"rsqrt.approx.ftz.f64", "$ $"}, [](double a, double) { return 1 / std::sqrt(a); }, 0x1p-19},
    {{"rsqrt.approx.f64", "$ $"}, [](double a, double) { return 1 / std::sqrt(a); }, 0x1p-51},
};

}  // namespace

TEST_CASE_METHOD(Gpu, "each exact instruction gives an H100's bits", "[ptx]") {
  require_hopper(*this);
  CHECK(exact_patterns().size() == recorded_digests.size());
  for (const Pattern& pattern : exact_patterns()) {
    const std::string key = pattern.opcode + ' ' + pattern.types;
    const auto outcomes = run(*this, pattern);
    if (const char* path = std::getenv("CUDAXX_FORM_RESULTS")) write_results(path, key, outcomes);
    INFO(key);
    CHECK((recorded_digests.contains(key) && recorded_digests.at(key) == digest_of(outcomes)));
  }
}

TEST_CASE_METHOD(Gpu, "each approximate instruction is within the ISA's bound", "[ptx]") {
  require_hopper(*this);
  for (const Approximation& bound : approximations) {
    for (const auto& [opcode, rows] : run(*this, bound.pattern)) {
      const auto is_in_range = [&](double value) {
        return std::abs(value) >= bound.least && std::abs(value) <= bound.most;
      };
      int compared = 0;
      double worst = 0;
      for (const Row& row : rows) {
        for (unsigned shift = 0; shift <= (opcode.ends_with("x2") ? 16 : 0); shift += 16) {
          const double a = number_of(opcode, row.operands[0] >> shift);
          const double b = opcode.starts_with("div") ? number_of(opcode, row.operands[1]) : 1;
          const double exact = bound.exact(a, b);
          if (!is_in_range(a) || !is_in_range(b) || !is_in_range(exact)) continue;
          const double share = std::abs(number_of(opcode, row.result >> shift) - exact) /
                               (bound.absolute + bound.relative * std::abs(exact));
          if (!(share <= worst)) worst = std::isnan(share) ? HUGE_VAL : share;
          ++compared;
        }
      }
      INFO(opcode);
      CHECK(compared >= 100);
      CHECK(worst <= 1);
    }
  }
}

}  // namespace ptx_test
