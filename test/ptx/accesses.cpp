// A warp reaches memory at once, but each of its lanes is served and checked by itself.

#include "ptx/interpreted.hpp"

#include <numeric>

namespace {

constexpr std::string_view access_kernels = R"(.version 8.0
.target sm_90
.address_size 64
.entry through_three_spaces(.param .u64 x) {
  .shared .u32 tile[32]; .local .u32 own; .reg .b32 %v, %space; .reg .b64 %x, %at, %other; .reg .pred %p;
  ld.param.u64 %x, [x]; mad.wide.u32 %x, %tid.x, 4, %x; rem.u32 %space, %tid.x, 3;
  cvta.shared.u64 %other, tile; mad.wide.u32 %other, %tid.x, 4, %other;
  setp.eq.u32 %p, %space, 1; selp.b64 %at, %other, %x, %p;
  cvta.local.u64 %other, own;
  setp.eq.u32 %p, %space, 2; selp.b64 %at, %other, %at, %p;
  st.u32 [%at], %tid.x; ld.u32 %v, [%at]; st.u32 [%x], %v;
}
.entry store_at(.param .u64 x, .param .u64 offsets, .param .u32 step) {
  .reg .b32 %v, %offset; .reg .b64 %x, %own;
  ld.param.u64 %own, [offsets]; mad.wide.u32 %own, %tid.x, 4, %own; ld.u32 %offset, [%own];
  ld.param.u32 %v, [step]; mad.lo.u32 %v, %v, %tid.x, 1;
  ld.param.u64 %x, [x]; mad.wide.u32 %x, %offset, 1, %x; st.u32 [%x], %v;
}
.entry read_copy(.param .u64 x, .param .u32 which) {
  .shared .u32 tile[2]; .reg .b32 %v; .reg .b64 %x;
  ld.param.u64 %x, [x];
  cp.async.ca.shared.global [tile], [%x+4], 4; cp.async.commit_group;
  cp.async.ca.shared.global [tile+4], [%x+8], 4; cp.async.commit_group;
  cp.async.wait_group 1;
  ld.param.u32 %v, [which]; mad.lo.u32 %v, %v, 4, tile; ld.shared.u32 %v, [%v]; st.u32 [%x], %v;
}
.entry arrive_too_soon() { .shared .b64 gate; mbarrier.arrive.shared.b64 _, [gate]; }
)";

struct Accesses : ptx_test::Interpreted {
  Accesses() : Interpreted(access_kernels) {}

  /// Each lane stores `1 + step * lane` in its own element, but for `lane`, which stores at byte `offset`.
  void store_astray(cudaxx::DeviceBuffer<int>& x, std::size_t lane, int offset, int step = 1) const {
    std::vector<int> offsets(32);
    for (int next = 0; int& each : offsets) each = 4 * next++;
    offsets[lane] = offset;
    const auto table = upload(offsets);
    REQUIRE_OK(launch(stream, "store_at", {.block = {32}}, x, table, step));
  }

  void check_no_fault() const {
    REQUIRE_OK(stream.synchronize());
    CHECK(ptx_test::emulator::take_kernel_faults().empty());
  }
};

}  // namespace

TEST_CASE_METHOD(Accesses, "the lanes of one instruction may reach global, shared and local memory", "[ptx]") {
  auto x = upload(std::vector(32, -1));
  REQUIRE_OK(launch(stream, "through_three_spaces", {.block = {32}}, x));
  check_no_fault();
  std::vector<int> lanes(32);
  std::iota(lanes.begin(), lanes.end(), 0);
  CHECK(REQUIRE_OK(x.to_vector()) == lanes);
}

TEST_CASE_METHOD(Accesses, "one lane out of bounds is found among its warp", "[ptx]") {
  auto x = upload(std::vector<int>(32));
  store_astray(x, 20, 128);
  check_fault(Kind::out_of_bounds, "thread (20, 0, 0)");
}

TEST_CASE_METHOD(Accesses, "one misaligned lane is found among its warp", "[ptx]") {
  auto x = upload(std::vector<int>(32));
  store_astray(x, 5, 22);
  check_fault(Kind::misaligned, "thread (5, 0, 0)");
}

TEST_CASE_METHOD(Accesses, "two lanes of one store race only if their values differ", "[ptx]") {
  auto x = upload(std::vector<int>(32));
  store_astray(x, 9, 8, 0);
  check_no_fault();
  store_astray(x, 9, 8, 1);
  check_fault(Kind::race, "(byte 8 of a global allocation), and races with block (0, 0, 0), thread (2, 0, 0)");
}

TEST_CASE_METHOD(Accesses, "one lane that loads an unwritten value is found among its warp", "[ptx]") {
  auto x = upload(std::vector<int>(32));
  auto offsets = REQUIRE_OK(cudaxx::DeviceBuffer<int>::allocate(stream, 32));
  REQUIRE_OK(offsets.subspan(0, 31)->fill(stream, 0));
  REQUIRE_OK(launch(stream, "store_at", {.block = {31}}, x, offsets, 0));
  check_no_fault();

  REQUIRE_OK(launch(stream, "store_at", {.block = {32}}, x, offsets, 0));
  CHECK_FALSE(stream.synchronize().has_value());  // What the lane loaded is no good offset either.
  const auto faults = ptx_test::emulator::take_kernel_faults();
  REQUIRE(faults.size() == 2);
  CHECK(faults[0].kind == Kind::uninitialized);
  CHECK_THAT(faults[0].description, Catch::Matchers::ContainsSubstring("thread (31, 0, 0)"));
}

TEST_CASE_METHOD(Accesses, "a wait lands the older groups of copies, and leaves the latest in flight", "[ptx]") {
  auto x = upload<int>({0, 11, 22});
  REQUIRE_OK(launch(stream, "read_copy", {}, x, 0));
  check_no_fault();
  CHECK_THAT(x, holds({11, 11, 22}));

  REQUIRE_OK(launch(stream, "read_copy", {}, x, 1));
  check_fault(Kind::race, "starts to copy there and has not waited for the copy");
}

TEST_CASE_METHOD(Accesses, "an mbarrier must be initialised before a thread arrives on it", "[ptx]") {
  REQUIRE_OK(launch(stream, "arrive_too_soon", {}));
  check_fault(Kind::trap, "uses an mbarrier that is not initialised");
}
