// An operator for PyTorch, as a shared library. rms_norm.py calls it.

#include <cudaxx/formula.hpp>
#include <cudaxx/interop/dlpack.hpp>

#include <map>

namespace cublas = cudaxx::cublas;
using namespace cudaxx::formula;
using cudaxx::DlpackView;

static cudaxx::Result<void> normalize(CUstream_st* handle, const DLTensor& x, const DLTensor& gain, const DLTensor& y) {
  thread_local std::map<std::pair<int, CUstream_st*>, cublas::Context> contexts;
  const std::pair key(x.device.device_id, handle);
  if (!contexts.contains(key))
    contexts.emplace(key, CUDAXX_TRY(cudaxx::Stream::borrow(handle).and_then(cublas::Context::create)));
  cublas::Context& blas = contexts.at(key);

  const auto a = CUDAXX_TRY(CUDAXX_TRY(DlpackView<const float>::borrow(blas.stream(), x)).matrix());
  const auto g = CUDAXX_TRY(DlpackView<const float>::borrow(blas.stream(), gain)).vector();
  const auto c = CUDAXX_TRY(DlpackView<float>::borrow(blas.stream(), y)).matrix();
  return evaluate(blas, "y = x * rsqrtf(row_sum(x * x) / n + 1e-5f) * g;", in("x", a), in("n", a.cols()),
                  in("g", cublas::per_column(g)), out("y", c));
}

// Gives null, or the error's message.
extern "C" const char* rms_norm(CUstream_st* stream, DLManagedTensor* x, DLManagedTensor* gain, DLManagedTensor* y) {
  thread_local std::string message;
  const auto done = normalize(stream, x->dl_tensor, gain->dl_tensor, y->dl_tensor);
  return done ? nullptr : (message = done.error().message()).c_str();
}
