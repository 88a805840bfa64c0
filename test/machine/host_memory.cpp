// The emulator in a process with little address space left, as under `ulimit -v`.

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <cudaxx/cudaxx.hpp>
#include <cudaxx/testing/emulator.hpp>

#include <filesystem>
#include <fstream>

#include "machine/child.hpp"
#include "support/common.hpp"
#include "support/scale_kernel.hpp"

namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool has_shadow_memory = true;
#elif defined(__has_feature)
constexpr bool has_shadow_memory = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool has_shadow_memory = false;
#endif

constexpr std::size_t mebibyte = std::size_t{1} << 20U;

/// While it lives, the process can map only `room` more bytes.
class AddressLimit {
 public:
  explicit AddressLimit(std::size_t room) {
    std::size_t pages = 0;
    REQUIRE(std::ifstream("/proc/self/statm") >> pages);
    REQUIRE(getrlimit(RLIMIT_AS, &before_) == 0);
    const rlimit lower{pages * static_cast<std::size_t>(getpagesize()) + room, before_.rlim_max};
    REQUIRE(setrlimit(RLIMIT_AS, &lower) == 0);
  }
  AddressLimit(const AddressLimit&) = delete;
  AddressLimit& operator=(const AddressLimit&) = delete;
  ~AddressLimit() { setrlimit(RLIMIT_AS, &before_); }

 private:
  rlimit before_{};
};

/// The child must print each of `complaints`, and nothing else.
bool in_limited_child(const std::vector<std::string>& complaints = {}) {
  skip_unless_emulator();
  if (has_shadow_memory) SKIP("a sanitizer cannot run under a limit on the address space");
  std::string printed;
  for (const std::string& line : complaints) printed += "cudaxx emulator: " + line + '\n';
  return in_child_process({}, printed);
}

const std::string lost_at_wait = "cuStreamSynchronize: the host has no memory for queued work; the context is lost";

}  // namespace

TEST_CASE("the emulator's cuBLAS starts no thread, and leaves the thread's processors as they were",
          "[machine][child]") {
  skip_unless_emulator();
  if (!in_child_process({"OPENBLAS_NUM_THREADS=4"})) return;
  const auto threads = [] { return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/task")); };
  const auto before = threads();
  cpu_set_t allowed{};
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);

  const Gpu gpu;

  CHECK(threads() == before);
  cpu_set_t after{};
  REQUIRE(sched_getaffinity(0, sizeof after, &after) == 0);
  CHECK(CPU_EQUAL(&after, &allowed));
}

TEST_CASE("with no room for OpenBLAS, a cuBLAS context is out of memory until there is", "[machine][child]") {
  if (!in_limited_child({2, "cublasCreate_v2: the host is out of memory"})) return;
  const auto stream = REQUIRE_OK(cudaxx::Stream::create(cudaxx::Device()));
  // No room for its code, and then none for its buffer.
  for (const std::size_t room : {8 * mebibyte, 100 * mebibyte}) {
    const AddressLimit limit(room);
    CHECK_THAT(cublas::Context::create(stream), fails_with(Errc::out_of_memory));
  }
  CHECK_OK(cublas::Context::create(stream));
}

TEST_CASE("once there is a cuBLAS context, a product needs little more room than its operands", "[machine][child]") {
  if (!in_limited_child()) return;
  constexpr int order = 300;
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  const auto ones = gpu.upload(std::vector<float>(std::size_t{order} * order, 1));
  auto product = gpu.upload(std::vector<float>(ones.size()));
  const auto a = cublas::as_matrix(ones, order, order).value();
  const AddressLimit limit(16 * mebibyte);

  REQUIRE_OK(cublas::gemm(gpu.blas, 1, a, a, 0, cublas::as_matrix(product, order, order).value()));

  CHECK_THAT(product.subspan(7, 1).value(), holds(gpu.stream, {order}));
}

TEST_CASE("a long thin product with no room for its scratch is out of memory", "[machine][child]") {
  if (!in_limited_child({lost_at_wait})) return;
  constexpr int length = 1'000'000;
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  auto zeros = REQUIRE_OK(cudaxx::DeviceBuffer<double>::zeros(gpu.stream, length));
  auto sum = gpu.upload<double>({0});
  REQUIRE_OK(gpu.stream.synchronize());
  const AddressLimit limit(2 * mebibyte);

  REQUIRE_OK(cublas::gemm(gpu.blas, 1, cublas::as_matrix(zeros, 1, length).value(),
                          cublas::as_matrix(zeros, length, 1).value(), 0, cublas::as_matrix(sum, 1, 1).value()));

  CHECK_THAT(gpu.stream.synchronize(), fails_with(Errc::out_of_memory));
  REQUIRE_OK(cudaxx::testing::emulator::reset());
}

TEST_CASE("device memory that the host cannot back is out of memory, in every call until reset", "[machine][child]") {
  if (!in_limited_child({lost_at_wait})) return;
  Gpu gpu;
  REQUIRE_OK(gpu.blas.set_engine(cublas::Engine::vendor));
  auto small = gpu.upload<float>({3, 4});
  auto large = REQUIRE_OK(cudaxx::DeviceBuffer<float>::allocate(gpu.stream, 64 * mebibyte));
  const AddressLimit limit(32 * mebibyte);

  REQUIRE_OK(cublas::scal(gpu.blas, 2, large));

  CHECK_THAT(gpu.stream.synchronize(), fails_with(Errc::out_of_memory));
  CHECK_THAT(cublas::scal(gpu.blas, 2, small), fails_with(Errc::out_of_memory));
  CHECK_THAT(cublas::dot(gpu.blas, small, small), fails_with(Errc::out_of_memory));
  REQUIRE_OK(cudaxx::testing::emulator::reset());
  CHECK(cublas::dot(gpu.blas, small, small).value() == 25);
}

TEST_CASE("a kernel whose checks the host cannot hold is out of memory", "[machine][child]") {
  if (!in_limited_child({lost_at_wait})) return;
  constexpr const char* mark_ptx = R"(
    .version 7.0
    .target sm_75
    .address_size 64
    .visible .entry mark(.param .u64 x) {
      .reg .b32 %r;
      .reg .b64 %rd;
      ld.param.u64 %rd, [x];
      mov.u32 %r, %ctaid.x;
      mad.wide.u32 %rd, %r, 256, %rd;
      st.u8 [%rd], %r;
      ret;
    })";
  constexpr unsigned blocks = 1U << 16U;
  const Gpu gpu;
  const auto mark = REQUIRE_OK(REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), mark_ptx)).kernel("mark"));
  auto x = REQUIRE_OK(cudaxx::DeviceBuffer<char>::zeros(gpu.stream, std::size_t{blocks} * 256));
  REQUIRE_OK(gpu.stream.synchronize());
  const AddressLimit limit(32 * mebibyte);

  REQUIRE_OK(cudaxx::launch(gpu.stream, mark, {.grid = {blocks}}, x));

  CHECK_THAT(gpu.stream.synchronize(), fails_with(Errc::out_of_memory));
  REQUIRE_OK(cudaxx::testing::emulator::reset());
}

TEST_CASE("a stand-in whose memory the host cannot back is out of memory", "[machine][child]") {
  if (!in_limited_child({lost_at_wait})) return;
  using cudaxx::testing::emulator::Launch;
  const Gpu gpu;
  REQUIRE_OK(cudaxx::testing::emulator::register_kernel("scale", [](const Launch&, int, float, std::span<float>) {}));
  const auto scale = REQUIRE_OK(load_scale_kernel(gpu.stream.context()));
  auto x = REQUIRE_OK(cudaxx::DeviceBuffer<float>::allocate(gpu.stream, 64 * mebibyte));
  const AddressLimit limit(32 * mebibyte);

  REQUIRE_OK(cudaxx::launch(gpu.stream, scale, {}, 1, 2.F, x));

  CHECK_THAT(gpu.stream.synchronize(), fails_with(Errc::out_of_memory));
  REQUIRE_OK(cudaxx::testing::emulator::reset());
}

TEST_CASE("memory that the host cannot give at the call loses nothing", "[machine][child]") {
  if (!in_limited_child({"cuMemHostAlloc: the host is out of memory", "cuMemSetAccess: the host is out of memory"}))
    return;
  const Gpu gpu;
  auto x = REQUIRE_OK(cudaxx::GrowableBuffer<int>::reserve(gpu.stream, 64 * mebibyte));
  REQUIRE_OK(x.resize(2));
  REQUIRE_OK(x.span().copy_from(gpu.stream, std::vector{5, 6}));
  REQUIRE_OK(gpu.stream.synchronize());
  const AddressLimit limit(32 * mebibyte);

  CHECK_THAT(cudaxx::PinnedBuffer<int>::allocate(gpu.stream.context(), 64 * mebibyte), fails_with(Errc::out_of_memory));
  CHECK_THAT(x.resize(64 * mebibyte), fails_with(Errc::out_of_memory));

  CHECK_THAT(x.span(), holds(gpu.stream, {5, 6}));
}
