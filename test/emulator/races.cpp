#include <random>
#include <set>

#include "fixture.hpp"

using namespace raw;

namespace {

struct TwoStreams : Emulated {
  CUstream other = new_stream();
  float* x = upload(Floats(64, 0));

  void write(CUstream on, std::size_t offset = 0) { ok(RAW(cuMemsetD32Async)(address(x + offset), 0, 1, on)); }
  void read(CUstream on) { ok(RAW(cuMemcpyDtoDAsync_v2)(address(allocate(1)), address(x), sizeof *x, on)); }
  cublasHandle_t blas_on(CUstream on) {
    ok(RAW(cublasSetStream_v2)(handle, on));
    return handle;
  }
  static std::size_t races() { return emulator::take_races().size(); }
};

}  // namespace

TEST_CASE_METHOD(TwoStreams, "a race names both operations, once", "[emulator]") {
  write(stream);
  read(other);
  read(other);
  const auto found = emulator::take_races();
  REQUIRE(found.size() == 1);
  CHECK(found[0].first == "cuMemsetD32Async");
  CHECK(found[0].second == "cuMemcpyDtoDAsync_v2");
  CHECK(found[0].description.find("cuMemsetD32Async writes") != std::string::npos);
  CHECK(races() == 0);
}

TEST_CASE_METHOD(TwoStreams, "reads do not race with each other, but do with a later write", "[emulator]") {
  read(stream);
  read(other);
  CHECK(races() == 0);
  write(other);
  CHECK(races() == 1);
}

TEST_CASE_METHOD(TwoStreams, "any chain of waits orders two streams", "[emulator]") {
  write(stream);
  SECTION("an event") { order(other, stream); }
  SECTION("events through a third stream") {
    CUstream middle = new_stream();
    order(middle, stream);
    order(other, middle);
  }
  SECTION("the host waits for the stream") { ok(RAW(cuStreamSynchronize)(stream)); }
  SECTION("the host waits for an event") { ok(RAW(cuEventSynchronize)(record(stream))); }
  SECTION("the host waits for the context") { ok(RAW(cuCtxSynchronize)()); }
  write(other);
  CHECK(races() == 0);
}

TEST_CASE_METHOD(TwoStreams, "a wait that comes too early, or the wrong way round, orders nothing", "[emulator]") {
  order(other, stream);
  write(stream);
  order(stream, other);
  write(other);
  CHECK(races() == 1);
}

TEST_CASE_METHOD(TwoStreams, "destroying a stream is no wait for it", "[emulator]") {
  CUstream doomed = nullptr;
  ok(RAW(cuStreamCreate)(&doomed, CU_STREAM_NON_BLOCKING));
  write(doomed, 0);
  write(doomed, 1);
  ok(RAW(cuStreamDestroy_v2)(doomed));
  write(stream, 0);
  CHECK(races() == 1);
  ok(RAW(cuCtxSynchronize)());
  write(stream, 1);
  CHECK(races() == 0);
}

TEST_CASE_METHOD(TwoStreams, "the legacy stream is ordered with blocking streams only", "[emulator]") {
  write(new_stream(CU_STREAM_DEFAULT));
  write(nullptr);
  write(new_stream(CU_STREAM_DEFAULT));
  CHECK(races() == 0);
  write(other);
  CHECK(races() == 1);
}

TEST_CASE_METHOD(TwoStreams, "stream-ordered allocation and freeing count as writes", "[emulator]") {
  CUdeviceptr memory = 0;
  ok(RAW(cuMemAllocAsync)(&memory, 16, stream));
  ok(RAW(cuMemsetD8Async)(memory, 0, 16, other));
  ok(RAW(cuMemFreeAsync)(memory, stream));
  const auto found = emulator::take_races();
  REQUIRE(found.size() == 2);
  CHECK(found[0].first == "cuMemAllocAsync");
  CHECK(found[1].second == "cuMemFreeAsync");
}

TEST_CASE_METHOD(TwoStreams, "the branches of a graph can race", "[emulator]") {
  const auto branches = [&] {
    order(other, stream);
    write(other);
    write(stream);
    order(stream, other);
  };
  ok(capture(CU_STREAM_CAPTURE_MODE_GLOBAL, branches, 1));
  CHECK(races() == 1);
}

TEST_CASE_METHOD(TwoStreams, "two triangles of a matrix race only on the diagonal", "[emulator]") {
  const float* v = upload(Floats(4, 1));
  ok(RAW(cublasSsyr_v2_64)(blas_on(stream), CUBLAS_FILL_MODE_LOWER, 4, &one, v, 1, x, 4));
  const auto apply_upper = [&](cublasDiagType_t diagonal) {
    ok(RAW(cublasStrmv_v2_64)(blas_on(other), CUBLAS_FILL_MODE_UPPER, CUBLAS_OP_N, diagonal, 4, x, 4, x + 32, 1));
    return races();
  };
  CHECK(apply_upper(CUBLAS_DIAG_UNIT) == 0);
  CHECK(apply_upper(CUBLAS_DIAG_NON_UNIT) == 1);
}

TEST_CASE_METHOD(TwoStreams, "random blocks race exactly when they share an element", "[emulator]") {
  const float* v = upload(Floats(4, 1));
  std::mt19937 random(1);
  const auto draw = [&](int least, int most) { return std::uniform_int_distribution(least, most)(random); };
  const auto write_block = [&](CUstream on) {
    const int rows = draw(1, 3);
    const int cols = draw(1, 4);
    const int ld = draw(rows, 9);
    const int offset = draw(0, 20);
    ok(RAW(cublasSger_v2_64)(blas_on(on), rows, cols, &one, v, 1, v, 1, x + offset, ld));
    std::set<int> elements;
    for (int i = 0; i < rows * cols; ++i) elements.insert(offset + i % rows + i / rows * ld);
    return elements;
  };
  std::set<bool> outcomes;
  for (int trial = 0; trial < 500; ++trial) {
    std::set<int> first = write_block(stream);
    std::set<int> shared = write_block(other);
    first.merge(shared);  // What stays behind is in both.
    CAPTURE(trial, shared);
    CHECK(races() == (shared.empty() ? 0 : 1));
    outcomes.insert(shared.empty());
    ok(RAW(cuCtxSynchronize)());
  }
  CHECK(outcomes.size() == 2);
}
