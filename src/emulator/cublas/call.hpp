// One cuBLAS call: its handle, its checked operands, and the work that it enqueues.
#pragma once

// These come first so that their classes stay hidden.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#pragma GCC visibility push(default)
#include <cublas_v2.h>
#pragma GCC visibility pop

#include <complex>
#include <functional>
#include <initializer_list>
#include <type_traits>
#include <vector>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {

using Complex = std::complex<float>;
using DoubleComplex = std::complex<double>;

template <class T>
using Real = decltype(std::real(T{}));

template <class T>
constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

template <class T>
T conjugate(T value) {
  if constexpr (is_complex<T>) return std::conj(value);
  return value;
}

/// Ends the current call with a cuBLAS status.
struct BlasFailure {
  cublasStatus_t status;
};

struct BlasHandle : Object {
  std::shared_ptr<Context> home;  ///< Not `context`: the handle must be destroyed even if this goes first.
  CUstream stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  int math_mode = CUBLAS_DEFAULT_MATH;
  cublasAtomicsMode_t atomics_mode = CUBLAS_ATOMICS_NOT_ALLOWED;
  int multiprocessor_target = 0;
  bool has_workspace = false;
  Address workspace = 0;
  std::size_t workspace_size = 0;
  bool is_workspace_stuck = false;  ///< A routine never gave its part back.

  bool allows_tf32() const {
    return (math_mode & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION) == CUBLAS_TF32_TENSOR_OP_MATH;
  }
};

/// A vector while work runs, in BLAS's order: with a negative increment, element 0 is the last in memory.
template <class T>
struct Strided {
  T* first;
  Index inc;
  T& operator[](Index i) const { return first[i * inc]; }
};

/// An array that was checked when the call was made, and is reached when its work runs.
template <class T>
struct Operand {
  Use use{};        ///< No allocation if the array is empty.
  Index first = 0;  ///< Where element 0 of member 0 is, from the lowest address.
  Index inc = 0;
  Index stride = 0;

  T* data(Index member = 0) const {
    return use.allocation ? reinterpret_cast<T*>(use.bytes()) + first + member * stride : nullptr;
  }
  Strided<T> elements(Index member = 0) const { return {data(member), inc}; }
};

/// An input that is copied from the host when the call is made, or read on the device when its work runs.
template <class T>
struct Scalar {
  T value{};
  Operand<const T> on_device{};

  bool is_on_device() const { return on_device.use.allocation != nullptr; }
  T operator*() const { return is_on_device() ? *on_device.data() : value; }
};

/// Whether a product is rounded to its result's type before it is added to that. cuBLAS does so from compute capability
/// 9.0 on, for a `beta` of 1 on the host.
template <class T>
bool adds_in_place(const Scalar<T>& beta) {
  return state().settings.architecture >= 90 && !beta.is_on_device() && beta.value == T{1};
}

/// An output on either side.
template <class T>
struct Output {
  T* on_host = nullptr;
  Operand<T> on_device{};

  T* data() const { return on_host ? on_host : on_device.data(); }
  T& operator*() const { return *data(); }
};

struct Batch {
  Index count = 1;
  Index stride = 0;
};

inline Region triangle_of(Index n, Index ld, cublasFillMode_t fill, cublasDiagType_t diagonal) {
  Region shape{.rows = n, .cols = n, .ld = ld};
  (fill == CUBLAS_FILL_MODE_UPPER ? shape.below : shape.above) = diagonal == CUBLAS_DIAG_UNIT ? -1 : 0;
  return shape;
}

/// The matrices behind a batch's pointers, which are known only when its work runs.
class Members {
 public:
  Members(const MemoryView& memory, const Context& context) : memory_(memory), context_(context) {}

  /// The host's copy of a member, which is written if its type is not const. A bad pointer loses the context.
  template <class T>
  T* at(const char* name, T* pointer, Region shape) {
    shape.address = address_of(pointer);
    shape.item = sizeof(T);
    return reinterpret_cast<T*>(reach(name, shape, !std::is_const_v<T>));
  }
  void note(const Use& operand);

  std::vector<Touched> touched;

 private:
  std::byte* reach(const char* name, const Region& region, bool writes);

  const MemoryView& memory_;
  const Context& context_;
};

/// Operands are written if their type is not const. What a GPU would let pass or crash on fails here with
/// `CUBLAS_STATUS_EXECUTION_FAILED`, so that a test cannot mistake it for an argument check.
class Call {
 public:
  explicit Call(cublasHandle_t handle);
  /// For cuBLASLt, which takes neither from the handle.
  Call(cublasHandle_t handle, CUstream stream, cublasPointerMode_t pointer_mode);

  const BlasHandle& handle() const { return *handle_; }
  void keep_workspace() { handle_->is_workspace_stuck = handle_->has_workspace; }

  struct Rule {
    bool holds;
    int parameter;  ///< Its number in reference BLAS.
  };

  /// Fails at the first rule that does not hold, and prints its parameter's number on stdout as cuBLAS does.
  void check(std::initializer_list<Rule> rules) const;

  /// `shape` leaves out the address and the element size. Any count in it may be 0.
  template <class T>
  Operand<T> array(const char* name, T* pointer, Region shape, Batch batch = {}) {
    const Index first = batch.stride < 0 ? (1 - batch.count) * batch.stride : 0;
    shape.item = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
    shape.address = address_of(pointer) - static_cast<Address>(first * shape.item);
    shape.batch = batch.count;
    shape.stride = std::abs(batch.stride);
    return {add_array(name, shape, !std::is_const_v<T>), first, 1, batch.stride};
  }

  template <class T>
  Operand<T> matrix(const char* name, T* pointer, Index rows, Index cols, Index ld, Batch batch = {}) {
    return array(name, pointer, {.rows = rows, .cols = cols, .ld = ld}, batch);
  }

  template <class T>
  Operand<T> triangle(const char* name, T* pointer, Index n, Index ld, cublasFillMode_t fill,
                      cublasDiagType_t diagonal = CUBLAS_DIAG_NON_UNIT) {
    return array(name, pointer, triangle_of(n, ld, fill, diagonal));
  }

  template <class T>
  Operand<T> vector(const char* name, T* pointer, Index n, Index inc, Batch batch = {}) {
    const bool packed = std::abs(inc) == 1;
    auto operand = packed ? matrix(name, pointer, n, 1, 0, batch) : matrix(name, pointer, 1, n, std::abs(inc), batch);
    if (inc < 0) operand.first += (1 - n) * inc;
    operand.inc = inc;
    return operand;
  }

  template <class T>
  Scalar<T> scalar(const char* name, const T* pointer) {
    if (Use memory = add_scalar(name, pointer, sizeof(T), 1, false); memory.allocation)
      return {{}, {std::move(memory)}};
    return {*pointer};
  }

  /// If it is on the host, the call waits for the stream.
  template <class T>
  Output<T> output(const char* name, T* pointer, Index count = 1) {
    if (Use memory = add_scalar(name, pointer, sizeof(T), count, true); memory.allocation) {
      return {nullptr, {std::move(memory)}};
    }
    return {pointer};
  }

  /// An output may be the very same array as an input. Any other overlap is always refused.
  void allow_in_place() { in_place_ = true; }

  /// The routine writes to the handle's workspace, if the caller gave one.
  void use_workspace();

  /// Enqueues what cuBLAS does to clear a few bytes on the device: a copy from pageable memory.
  void copy_zeros(Address to, std::size_t bytes);
  /// Does that to the result of an empty sum, and gives true, if it is on the device.
  template <class T>
  bool clear_on_device(const Output<T>& result) {
    if (result.on_host == nullptr) copy_zeros(result.on_device.use.region.address, sizeof(T));
    return result.on_host == nullptr;
  }
  /// In device pointer mode, cuBLAS makes complex numbers of real factors in the workspace, and so clears them first.
  void widen_real_factors(std::size_t bytes);

  void enqueue(std::function<void()> run);
  void enqueue_on_members(std::function<void(Members&)> run);

  /// As `array`, with no type.
  Use add_array(const char* name, const Region& region, bool writes);

 private:
  Call(cublasHandle_t handle, const BlasHandle& settings);
  Use add_scalar(const char* name, const void* pointer, Index item, Index count, bool writes);
  Use reach(const char* name, const Region& region, bool writes);

  std::shared_ptr<BlasHandle> handle_;
  cublasPointerMode_t pointer_mode_;
  StreamPtr stream_;
  std::vector<Use> uses_;
  std::vector<std::pair<const char*, Use>> arrays_;
  bool in_place_ = false;
  bool waits_ = false;
};

std::shared_ptr<BlasHandle> find_blas_handle(cublasHandle_t handle);

/// cuBLAS gives a thread a context as the runtime does. That is refused in a program that uses only the driver, where
/// it is rarely what was meant.
void bind_context_for_blas();

/// Runs one cuBLAS call. A failure of the driver beneath it becomes `otherwise`, unless it is a lack of memory or of
/// support.
cublasStatus_t enter_blas(const char* name, Body body, cublasStatus_t otherwise = CUBLAS_STATUS_EXECUTION_FAILED,
                          OnFault on_fault = OnFault::skip) noexcept;

}  // namespace cudaxx::emulator
