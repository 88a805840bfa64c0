#pragma once

// The fault sweep. To add an operation, write one line in a file of this folder:
//
//   SWEEP("axpy") { return cublas::axpy(s.blas, 2, s.x, s.y); }
//
// The body may take several steps with CUDAXX_TRY. It must be repeatable, so it makes whatever it consumes.

#include <cstddef>
#include <optional>

#include "support/common.hpp"

/// What an operation works on, as `s`. It is made afresh for each fault; its members make no vendor call.
class Scene {
 public:
  static constexpr std::size_t slots = 8;
  static constexpr std::size_t slot_bytes = 256;

  /// Scratch area number `index`, from 0 to 7. Its bytes are those of floats equal to 1.
  template <class T>
  cudaxx::DeviceSpan<T> slot(std::size_t index) {
    const auto floats = memory_.span().subspan(index * slot_floats, slot_floats).value();
    return cudaxx::DeviceSpan<T>::from_raw_unchecked(reinterpret_cast<T*>(floats.data()), slot_bytes / sizeof(T),
                                                     device);
  }
  /// 4 elements of a slot.
  template <class T>
  cublas::VectorView<T> vector(std::size_t index) {
    return cublas::as_vector(slot<T>(index), 4).value();
  }
  /// 4 x 4 elements of a slot.
  template <class T>
  cublas::MatrixView<T> matrix(std::size_t index, cublas::Layout layout = cublas::Layout::column_major) {
    return cublas::as_matrix(slot<T>(index), 4, 4, layout).value();
  }
  /// One element of a slot.
  template <class T>
  cudaxx::DeviceRef<T> scalar(std::size_t index) {
    return slot<T>(index).at(0).value();
  }
  /// A device whose context is not yet up. On a GPU it skips the test.
  [[nodiscard]] static cudaxx::Device unopened_device();

  cudaxx::Device device;
  cudaxx::DeviceContext context = cudaxx::DeviceContext::create(device).value();
  cudaxx::Stream stream = cudaxx::Stream::create(context).value();
  cublas::Context blas = cublas::Context::create(stream).value();

 private:
  static constexpr std::size_t slot_floats = slot_bytes / sizeof(float);
  cudaxx::DeviceBuffer<float> memory_ = cudaxx::to_device(stream, std::vector(slots* slot_floats, 1.F)).value();

 public:
  cublas::VectorView<float> x = vector<float>(0);
  cublas::VectorView<float> y = vector<float>(1);
  cublas::MatrixView<float> a = matrix<float>(2);
  cublas::MatrixView<float> b = matrix<float>(3);
  cublas::MatrixView<float> c = matrix<float>(4);
  cudaxx::DeviceRef<float> alpha = scalar<float>(5);
  cudaxx::DeviceRef<float> result = scalar<float>(6);
};

/// How an operation ended. Any `Result` converts to it; the value is dropped while faults can still hit.
struct Outcome {
  Outcome() = default;
  Outcome(cudaxx::unexpected<cudaxx::Error> failure) : error(std::move(failure).error()) {}
  template <class T>
  Outcome(const Result<T>& result) {
    if (!result) error = result.error();
  }

  std::optional<cudaxx::Error> error;
};

enum class InLostContext { fails, succeeds };
enum class FailedCalls { all, first_of_each_name };

/// On the emulator, fails each vendor call of `operation` in turn, with and without memory pools, whichever context is
/// current and in both pointer modes. Each fault must come out as an `Error` or a destructor's report, must leak
/// nothing and leave the thread and the scene as they were, and the operation must then succeed. In a lost context it
/// must do as `expected`, and a failure must be `Errc::context_lost`. On a GPU, the operation runs once.
void sweep(Outcome (*operation)(Scene&), InLostContext expected, FailedCalls which);

#define SWEEP(name) SWEEP_NUMBERED(name, __COUNTER__, fails, all)
/// For an operation that a lost context does not hinder, such as a question about the device.
#define SWEEP_BESIDE_CONTEXT(name) SWEEP_NUMBERED(name, __COUNTER__, succeeds, all)
/// For one that loads or runs much PTX, which makes each trial slow. It has only the first surroundings, too.
#define SWEEP_BRIEFLY(name) SWEEP_NUMBERED(name, __COUNTER__, fails, first_of_each_name)
#define SWEEP_NUMBERED(name, number, when_lost, which) SWEEP_DEFINE(name, number, when_lost, which)
#define SWEEP_DEFINE(name, number, when_lost, which)                     \
  static Outcome swept_##number(Scene&);                                 \
  TEST_CASE(name " survives every fault", "[faults]") {                  \
    sweep(swept_##number, InLostContext::when_lost, FailedCalls::which); \
  }                                                                      \
  static Outcome swept_##number([[maybe_unused]] Scene& s)
