// Rare ways to name an operand, and the carry flag between unlike instructions.

#include "ptx/form.hpp"
#include "ptx/interpreted.hpp"

namespace {

/// Runs `body` in one warp, with the address of `values` in `%x`, and gives what it leaves there.
template <class T>
std::vector<T> run_body(const Gpu& gpu, const std::string& header, const std::string& body,
                        const std::vector<T>& values, unsigned threads = 1) {
  const std::string text = header + R"(
.address_size 64
.visible .entry body(.param .u64 x) {
  .reg .b64 %x; .reg .b32 %r<4>; .reg .f32 %f<4>; .reg .pred %p;
  ld.param.u64 %x, [x];
)" + body + "\nret;\n}\n";
  const auto code = REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), text));
  auto x = gpu.upload(values);
  REQUIRE_OK(cudaxx::launch(gpu.stream, REQUIRE_OK(code.kernel("body")), {.block = {threads}}, x));
  return REQUIRE_OK(x.to_vector());
}

const std::string for_any_gpu = ".version 7.0\n.target sm_75";

}  // namespace

TEST_CASE_METHOD(Gpu, "after a subtraction the carry flag means that nothing was borrowed", "[ptx]") {
  const auto chain = [&](const std::string& first, const std::string& second, int a, int b) {
    const std::string body = "ld.v2.u32 {%r0, %r1}, [%x]; " + first + ".cc.u32 %r2, %r0, %r1; " + second +
                             ".u32 %r2, 0, 0; st.u32 [%x], %r2;";
    return run_body<int>(*this, for_any_gpu, body, {a, b}).front();
  };
  CHECK(chain("sub", "addc", 0, 1) == 0);
  CHECK(chain("sub", "addc", 1, 0) == 1);
  CHECK(chain("add", "subc", 1, 1) == -1);
  CHECK(chain("add", "subc", -1, 1) == 0);
}

TEST_CASE_METHOD(Gpu, "a generic address may name a local or shared variable", "[ptx]") {
  const std::string body = R"(.local .u32 own[2]; .shared .u32 tile[2];
    ld.v2.u32 {%r0, %r1}, [%x]; st.u32 [own+4], %r0; st.u32 [tile+4], %r1;
    ld.shared.u32 %r2, [tile+4]; ld.u32 %r3, [own+4]; st.v2.u32 [%x], {%r2, %r3};)";
  CHECK(run_body<int>(*this, for_any_gpu, body, {1, 2}) == std::vector{2, 1});
}

TEST_CASE_METHOD(Gpu, "a vector register is used whole or by its elements", "[ptx]") {
  const std::string body = R"(.reg .v4 .u32 %v, %w;
    ld.v4.u32 %v, [%x]; mov.v4.u32 %w, %v; mov.u32 %r0, %v.x; mov.u32 %r1, %v.a; add.u32 %r0, %r0, %r1; mov.u32 %w.y, %r0;
    st.v4.u32 [%x], %w;)";
  CHECK(run_body<int>(*this, for_any_gpu, body, {1, 2, 3, 40}) == std::vector{1, 41, 3, 40});
}

TEST_CASE_METHOD(Gpu, "an atomic adds to each element of a vector", "[ptx]") {
  ptx_test::require_hopper(*this);
  const std::string body = R"(ld.global.v4.f32 {%f0, %f1, %f2, %f3}, [%x+16];
    atom.global.v4.f32.add {%f3, %f2, %f1, %f0}, [%x], {%f0, %f1, %f2, %f3};
    red.global.v2.f32.add [%x+16], {%f0, %f1};)";
  CHECK(run_body<float>(*this, ".version 8.1\n.target sm_90", body, {1, 2, 3, 4, 10, 20, 30, 40}) ==
        std::vector<float>{11, 22, 33, 44, 14, 23, 30, 40});
}

TEST_CASE_METHOD(Gpu, "a vote or a shuffle with no .sync takes the lanes that are there", "[ptx]") {
  skip_unless_emulator();
  const std::string body = R"(mov.u32 %r0, %tid.x; setp.gt.u32 %p, %r0, 5; @%p bra done;
    setp.ne.u32 %p, %r0, 1; vote.ballot.b32 %r1, %p; shfl.idx.b32 %r2, %r0, 4, 31; st.v2.u32 [%x], {%r1, %r2};
    done: bar.sync 0;)";
  CHECK(run_body<int>(*this, ".version 6.0\n.target sm_60", body, {0, 0}, 32) == std::vector{0b111101, 4});
}
