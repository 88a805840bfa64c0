// What happens to the whole process: exit, fork and a faulting kernel.

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>
#include <cudaxx/testing/emulator.hpp>

#include <cstdlib>
#include <iostream>
#include <optional>

#include "machine/child.hpp"
#include "machine/everything.hpp"
#include "support/destructor_errors.hpp"

namespace emulator = cudaxx::testing::emulator;
using cudaxx::Device;
using cudaxx::Stream;

namespace {

/// Runs `body` in a fork of this process, and says whether it returned true.
template <class Body>
bool holds_in_fork(Body body) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) _exit(body() ? 0 : 1);
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

Result<float> square_on_device(float value) {
  const auto stream = CUDAXX_TRY(Stream::create(Device()));
  auto blas = CUDAXX_TRY(cublas::Context::create(stream));
  const auto x = CUDAXX_TRY(cudaxx::to_device(stream, std::vector{value}));
  return cublas::dot(blas, x, x);
}

/// For where Catch2 cannot assert: what goes to stderr fails the test.
template <class T>
bool expect_unavailable(const char* what, const Result<T>& result, const char* text) {
  if (fails_with(Errc::unavailable, text).match(result)) return true;
  std::cerr << what << ": " << (result ? "succeeded" : result.error().message()) << '\n';
  return false;
}

/// Made before `main`, and so destroyed after the driver has shut down.
std::optional<Everything> global_objects;

struct UsedAtExit {
  std::optional<Everything> objects;
  ~UsedAtExit() {
    if (!objects) return;
    expect_unavailable("to_vector", objects->buffer.to_vector(), "CUDA_ERROR_DEINITIALIZED");
    expect_unavailable("dot", cublas::dot(objects->blas, objects->buffer, objects->buffer), "CUDA_ERROR_DEINITIALIZED");
    expect_unavailable("a new stream", Stream::create(Device()), "CUDA_ERROR_DEINITIALIZED");
  }
} used_at_exit;

Result<cudaxx::Kernel> load_faulting_kernel(const Stream& stream) {
  constexpr const char* ptx = R"(
.version 7.0
.target sm_75
.address_size 64

.visible .entry store(.param .u64 address)
{
  .reg .b64 %rd;
  ld.param.u64 %rd, [address];
  st.global.u64 [%rd], %rd;
  ret;
}
)";
  if (emulator::active()) {
    CUDAXX_TRY(
        emulator::register_kernel("store", [](const emulator::Launch& launch, std::uint64_t) { launch.fault(); }));
  }
  return CUDAXX_TRY(cudaxx::Module::load(stream.context(), ptx)).kernel("store");
}

}  // namespace

TEST_CASE("globals that outlive the driver go silently", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  global_objects.emplace();
  CHECK_OK(global_objects->enqueue_work());
}

TEST_CASE("a call after the driver has shut down is an error", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  used_at_exit.objects.emplace();
  CHECK_OK(used_at_exit.objects->enqueue_work());
}

TEST_CASE("statics made after every library go silently", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  static Everything objects;
  CHECK_OK(objects.enqueue_work());
}

TEST_CASE("a static stream that is older than cuBLAS goes silently", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  // It holds an idle cuBLAS handle, and goes after cuBLAS's own statics but before the driver's.
  static const Stream stream = Stream::create(Device()).value();
  CHECK(square_on_device(3).value() == 9);
}

TEST_CASE("after a fork the child gets errors that name it, and the parent goes on", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  std::optional<Everything> objects(std::in_place);
  REQUIRE_OK(objects->enqueue_work());
  CHECK(holds_in_fork([&] {
    const bool refused = expect_unavailable("num_devices", Device::num_devices(), "fork") &&
                         expect_unavailable("a context", cudaxx::DeviceContext::create(Device()), "fork") &&
                         expect_unavailable("a stream", Stream::create(Device()), "fork") &&
                         expect_unavailable("to_vector", objects->buffer.to_vector(), "fork") &&
                         expect_unavailable("scal", cublas::scal(objects->blas, 2, objects->buffer), "fork") &&
                         expect_unavailable("a graph", objects->graph.launch(objects->stream), "fork");
    objects.reset();
    return refused;
  }));
  CHECK(cublas::dot(objects->blas, objects->buffer, objects->buffer).value() == Everything::dot_after_work);
}

TEST_CASE("the error names the fork when other code initialised the driver", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  REQUIRE(RAW(driver, cuInit)(0) == CUDA_SUCCESS);
  CHECK(holds_in_fork([] { return expect_unavailable("a stream", Stream::create(Device()), "fork"); }));
}

TEST_CASE("a fork before the first call leaves both processes free to use the device", "[machine][child]") {
  if (!in_child_with_gpu()) return;
  CHECK(holds_in_fork([] { return square_on_device(2).value() == 4; }));
  CHECK(square_on_device(3).value() == 9);
}

TEST_CASE("after a kernel faults, every call says that the process must restart", "[machine][child]") {
  enum class Witness { stream, event, vendor_dot, default_dot };
  for (const Witness first : {Witness::stream, Witness::event, Witness::vendor_dot, Witness::default_dot}) {
    if (!in_child_with_gpu()) continue;
    const auto is_lost = fails_with(Errc::context_lost, "must restart");
    {
      Everything all;
      const auto dot = [&] { return cublas::dot(all.blas, all.buffer, all.buffer); };
      if (first == Witness::vendor_dot) REQUIRE_OK(all.blas.set_engine(cublas::Engine::vendor));
      REQUIRE_OK(dot());
      const auto kernel = REQUIRE_OK(load_faulting_kernel(all.stream));
      REQUIRE_OK(cudaxx::launch(all.stream, kernel, {}, std::uint64_t{8}));
      if (first == Witness::stream) CHECK_THAT(all.stream.synchronize(), is_lost);
      if (first == Witness::event)
        CHECK_THAT(all.event.record(all.stream).and_then([&] { return all.event.synchronize(); }), is_lost);

      CHECK_THAT(dot(), is_lost);
      CHECK_THAT(cublas::scal(all.blas, 2, all.buffer), is_lost);
      CHECK_THAT(cublas::Context::create(all.stream), is_lost);
      CHECK_THAT(all.buffer.to_vector(), is_lost);
      CHECK_THAT(cudaxx::DeviceBuffer<float>::zeros(all.stream, 1), is_lost);
      CHECK_THAT(all.graph.launch(all.stream), is_lost);
      CHECK_THAT(load_scale_kernel(all.stream.context()), is_lost);
      CHECK(Device::num_devices().value() > 0);
    }
    CHECK_THAT(square_on_device(2), is_lost);
  }
}

TEST_CASE("a destructor's failure goes to the handler, which can be replaced and restored", "[machine]") {
  skip_unless_emulator();
  const Gpu gpu;
  const auto default_handler = cudaxx::set_destructor_error_handler(nullptr);
  {
    DestructorErrors reports;
    REQUIRE_OK(emulator::fail_call("cuMemFreeAsync", CUDA_ERROR_INVALID_VALUE));
    CHECK(gpu.upload<float>({1}).size() == 1);
    const auto errors = reports.take();
    REQUIRE(errors.size() == 1);
    CHECK_THAT(errors[0], fails_with(Errc::invalid_argument, "dropping a buffer: cuMemFreeAsync"));
  }
  const auto custom = +[](const cudaxx::Error&) {};
  CHECK((cudaxx::set_destructor_error_handler(custom) == default_handler));
  CHECK((cudaxx::set_destructor_error_handler(nullptr) == custom));
  CHECK((cudaxx::set_destructor_error_handler(nullptr) == default_handler));
}

TEST_CASE("the default handler prints one line on stderr", "[machine][child]") {
  skip_unless_emulator();
  if (!in_child_process({}, "cudaxx: dropping a stream: cuStreamDestroy_v2: driver status 998\n")) return;
  REQUIRE_OK(emulator::fail_call("cuStreamDestroy", 998));
  CHECK_OK(Stream::create(Device()));
}
