// PTX that the emulator must refuse, and the good forms beside it.

#include "support/common.hpp"

TEST_CASE("PTX with an impossible size is refused at its line", "[emulator]") {
  skip_unless_emulator();
  const Gpu gpu;
  for (const auto& [line, why] : std::initializer_list<std::pair<std::string, std::string>>{
           {".entry k() { .shared .b8 t[4294966272]; ret; }", "The function uses too much shared data"},
           {".entry k() { .shared .b8 t[40000]; .shared .b8 u[40000]; ret; }",
            "The function uses too much shared data"},
           {".global .b99999999999 x = 1;", "Unknown type"},
           {".global .b8 x[4294967296][4294967296];", "Variable x is too large"},
           {".global .b8 x[-1];", "Variable x is too large"},
           {".entry k(.param .align 3 .b8 p[4]) { ret; }", "Alignment must be"},
           {".entry k() .maxntid 0 { ret; }", ".maxntid must be above 0"}}) {
    CAPTURE(line);
    CHECK_THAT(cudaxx::Module::load(gpu.stream.context(), ".version 7.0\n.target sm_75\n" + line),
               fails_with(Errc::compilation_failed, "line 3; fatal   : " + why));
  }
  CHECK_THAT(cudaxx::Module::load(gpu.stream.context(), ".version 7.0\n.target sm_75\n.global .b8 x[99999999999];"),
             fails_with(Errc::out_of_memory));
}

TEST_CASE("PTX that is malformed, too deep or too long is refused at its line", "[emulator]") {
  skip_unless_emulator();
  const Gpu gpu;
  const auto body = [](const std::string& text) { return ".entry k() { .reg .b32 a; " + text + " }"; };
  constexpr std::size_t deep = 1'000'000;
  for (const auto& [line, why] : std::initializer_list<std::pair<std::string, std::string>>{
           {"/* never closed", "A comment has no end"},
           {".file 1 \"never closed", "A string has no end"},
           {".global .f32 x = 1.5e3x;", "Parsing error near"},
           {".global .b32 x = 1 / 0;", "Division by zero"},
           {".global .b32 x[1] = {1, 2};", "Too many initial values"},
           {".global .b32 x = " + std::string(deep, '(') + "1;", "An expression is nested too deeply"},
           {".global .b32 x = " + std::string(deep, '~') + "1;", "An expression is nested too deeply"},
           {body(std::string(deep, '{')), "Blocks are nested too deeply"},
           {body("bra nowhere;"), "Unknown label 'nowhere'"},
           {body("here: here: ret;"), "Duplicate definition of label"},
           {body("add.u32 a, a, b;"), "Unknown symbol 'b'"},
           {body("add.u32 a, a;"), "Arguments mismatch"},
           {body("add.u32 {a, a, a}, a, a;"), "Arguments mismatch"},
           {body("mov.b32 a, {a, a, a, a, a, a, a, a, a};"), "Arguments mismatch"},
           {body("ld.v8.b128 {a, a, a, a, a, a, a, a, a, a, a, a, a, a, a, a}, [a];"), "Arguments mismatch"},
           {body("wgmma.mma_async.sync.aligned.m64n8k2147483664.f16.f16.f16 {a, a}, {a, a}, a, 1, 1, 1, 0;"),
            "Arguments mismatch"},
           {body("bar.sync 0, 32, 1;"), "Arguments mismatch"},
           {body(".local .b8 t[4000000000];"), "The function uses too much local memory"}}) {
    CAPTURE(line.substr(0, 60));
    CHECK_THAT(cudaxx::Module::load(gpu.stream.context(), ".version 7.0\n.target sm_75\n" + line),
               fails_with(Errc::compilation_failed, "line 3; fatal   : " + why));
  }
  CHECK_THAT(cudaxx::Module::load(gpu.stream.context(), ".version 7.0\n.target sm_75\n" + std::string(64 << 20, ' ')),
             fails_with(Errc::compilation_failed, "longer than 64 MiB"));
}

TEST_CASE("a decimal literal is read as a number", "[ptx]") {
  const Gpu gpu;
  const auto code = REQUIRE_OK(cudaxx::Module::load(
      gpu.stream.context(),
      ".version 7.0\n.target sm_75\n.address_size 64\n.visible .global .f64 x[2] = {1.5e3, 0.25};"));
  CHECK_THAT(REQUIRE_OK(code.global<double>("x")), holds(gpu.stream, {1500.0, 0.25}));
}
