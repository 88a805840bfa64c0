// This compiles without a warning. With -DMISUSE, every WRONG line must be refused; the line above it is its control.

#include <cudaxx/cublas.hpp>
#include <cudaxx/formula.hpp>
#include <cudaxx/nccl.hpp>

#include <complex>
#include <string>
#include <utility>
#include <vector>

#ifdef MISUSE
#define WRONG(...) __VA_ARGS__
#else
#define WRONG(...)
#endif

namespace cublas = cudaxx::cublas;
using cudaxx::DeviceBuffer;
using cudaxx::Result;

template <class T>
T temporary();
template <class T>
void take(T);

extern cudaxx::Stream stream;
extern cudaxx::Kernel kernel;
extern cublas::Context blas;
extern DeviceBuffer<float> x;
extern const DeviceBuffer<float> constant;
extern DeviceBuffer<double> doubles;
extern DeviceBuffer<int> integers;
extern cudaxx::DeviceScalar<float> scalar;
extern cudaxx::PinnedBuffer<float> pinned;
extern std::vector<float> host;
extern cublas::MatrixView<float> a;
extern cublas::MatrixView<const float> constant_matrix;

void ignoring_an_error() {
  static_cast<void>(stream.synchronize());
  WRONG(stream.synchronize());
  take<int>(cudaxx::Device::num_devices().value());
  WRONG(take<int>(cudaxx::Device::num_devices()));
}

void copying_an_owner() {
  take<DeviceBuffer<float>>(std::move(x));
  WRONG(take<DeviceBuffer<float>>(x));
  take<cublas::Context>(std::move(blas));
  WRONG(take<cublas::Context>(blas));
  take(std::move(blas).destroy());
  WRONG(take(blas.destroy()));
}

void viewing_a_temporary() {
  take<cudaxx::DeviceSpan<const float>>(x);
  WRONG(take<cudaxx::DeviceSpan<const float>>(temporary<DeviceBuffer<float>>()));
  take(x.at(0));
  WRONG(take(temporary<DeviceBuffer<float>>().at(0)));
  take(x.subspan(0, 1));
  WRONG(take(temporary<DeviceBuffer<float>>().subspan(0, 1)));
  take(cublas::as_vector(x, 1));
  WRONG(take(cublas::as_vector(temporary<DeviceBuffer<float>>(), 1)));
  take(cublas::axpy(blas, 2, constant, x));
  WRONG(take(cublas::axpy(blas, 2, temporary<DeviceBuffer<float>>(), x)));
  take(cublas::scal(blas, scalar, x));
  WRONG(take(cublas::scal(blas, temporary<cudaxx::DeviceScalar<float>>(), x)));
  take(cudaxx::launch(stream, kernel, {}, x));
  WRONG(take(cudaxx::launch(stream, kernel, {}, temporary<DeviceBuffer<float>>())));
  take(x.copy_to_async(pinned));
  WRONG(take(x.copy_to_async(temporary<cudaxx::PinnedBuffer<float>>())));
}

void mixing_host_and_device() {
  take(x.span().at(0));
  WRONG(take(x.span()[0]));
  take(cublas::copy(blas, constant, x));
  WRONG(take(cublas::copy(blas, host, x)));
  take(x.copy_from(host));
  WRONG(take(x.copy_from_async(host)));
  take(cublas::nrm2_into(blas, x, scalar));
  WRONG(take(cublas::nrm2_into(blas, x, host.data())));
  take(cudaxx::launch(stream, kernel, {}, pinned));
  WRONG(take(cudaxx::launch(stream, kernel, {}, host)));
  take(DeviceBuffer<char>::allocate(stream, 1));
  WRONG(take(DeviceBuffer<std::string>::allocate(stream, 1)));
}

void writing_what_is_read_only() {
  take(cublas::scal(blas, 2, x));
  WRONG(take(cublas::scal(blas, 2, constant)));
  take(x.at(0)->write(stream, 0));
  WRONG(take(constant.at(0)->write(stream, 0)));
  take(x.span().fill(stream, 0));
  WRONG(take(constant.span().fill(stream, 0)));
  take(cublas::gemm(blas, 1, constant_matrix, a.adjoint(), 0, a));
  WRONG(take(cublas::gemm(blas, 1, a, a, 0, constant_matrix)));
  WRONG(take(cublas::gemm(blas, 1, a, a, 0, a.adjoint())));
  take(a.transposed().row(0));
  WRONG(take(a.adjoint().row(0)));
}

void mixing_types() {
  take(cublas::dot(blas, x, constant));
  WRONG(take(cublas::dot(blas, x, doubles)));
  take(cublas::asum(blas, doubles));
  WRONG(take(cublas::asum(blas, integers)));
  take(cublas::scal(blas, 2.0, x));
  WRONG(take(cublas::scal(blas, std::complex<float>(0, 1), x)));
  take(cublas::scal(blas, scalar, x));
  WRONG(take(cublas::scal(blas, scalar, doubles)));
  take(x.copy_from(constant));
  WRONG(take(x.copy_from(doubles)));
  take(cudaxx::Stream::create(cudaxx::Device()));
  WRONG(take(cudaxx::Stream::create(0)));
}

extern cublas::TriangularView<float> triangular;
extern cublas::TriangularView<float, cublas::Storage::band> triangular_band;
extern cublas::SymmetricView<float> symmetric;
extern cublas::SymmetricView<const float> constant_symmetric;
extern cublas::MatrixBatch<float> batch;
extern cublas::MatrixBatch<const float> constant_batch;

void mistaking_a_structure() {
  take(cublas::trsv(blas, triangular, x));
  WRONG(take(cublas::trsv(blas, a, x)));
  take(cublas::tbsv(blas, triangular_band, x));
  WRONG(take(cublas::trsv(blas, triangular_band, x)));
  take(cublas::symv(blas, 1, symmetric, constant, 0, x));
  WRONG(take(cublas::symv(blas, 1, triangular, constant, 0, x)));
  take(cublas::syrk(blas, 1, a, 0, symmetric));
  WRONG(take(cublas::syrk(blas, 1, a, 0, constant_symmetric)));
  take(cublas::gemm_batched(blas, 1, constant_batch, a, 0, batch));
  WRONG(take(cublas::gemm_batched(blas, 1, batch, a, 0, constant_batch)));
  take(cublas::gemm_batched(blas, 1, batch.adjoint(), a, 0, batch));
  WRONG(take(cublas::gemm_batched(blas, 1, batch, batch, 0, a)));
  take(cublas::as_packed(x, 1));
  WRONG(take(cublas::as_packed(temporary<DeviceBuffer<float>>(), 1)));
}

extern cublas::Matrix<float> owner;

void mistaking_a_matrix() {
  take(owner.view());
  WRONG(take(temporary<cublas::Matrix<float>>().view()));
  take(cublas::gemm(blas, 1, std::as_const(owner), a, 0, owner));
  WRONG(take(cublas::gemm(blas, 1, a, a, 0, std::as_const(owner))));
  take(cublas::matmul(blas, owner, a, owner));
  WRONG(take(cublas::matmul(blas, a, a, temporary<cublas::Matrix<float>>())));
  take(cublas::as_triangular(owner, cublas::Triangle::lower));
  WRONG(take(cublas::as_triangular(temporary<cublas::Matrix<float>>(), cublas::Triangle::lower)));
  take(cudaxx::formula::sum("s", cublas::per_row(x)));
  WRONG(take(cudaxx::formula::sum("s", cublas::per_row(constant))));
  WRONG(take(cudaxx::formula::out("y", cublas::per_row(x))));
  take(cudaxx::formula::out("y", owner));
  WRONG(take(cudaxx::formula::out("y", std::as_const(owner))));
  WRONG(take(cudaxx::formula::largest("m", cublas::per_row(x), integers)));
  take(cublas::copy(blas, constant_matrix, a));
  WRONG(take(cublas::copy(blas, a, constant_matrix)));
  take(cublas::fill(blas, 0, x));
  WRONG(take(cublas::fill(blas, 0, constant)));
  take(cublas::as_matrix(constant));
  WRONG(take(cublas::as_matrix(temporary<DeviceBuffer<float>>())));
  take(cublas::axpy(blas, 1, constant_matrix.row(0), a.row(0)));
  WRONG(take(cublas::axpy(blas, 1, a.row(0), constant_matrix.row(0))));
  take(&cublas::trsm<float>);
  WRONG(take(&cublas::trsm<int>));
}

void mistaking_an_operand_of_a_formula() {
  take(cudaxx::formula::in("x", constant));
  WRONG(take(cudaxx::formula::out("x", constant)));
  take(cudaxx::formula::in("x", x));
  WRONG(take(cudaxx::formula::in("x", temporary<DeviceBuffer<float>>())));
  take(cudaxx::formula::in("x", 1));
  WRONG(take(cudaxx::formula::inout("x", 1)));
  take(cudaxx::formula::sum("x", scalar));
  WRONG(take(cudaxx::formula::sum("x", x)));
  take(cudaxx::formula::in("x", integers));
  WRONG(take(cudaxx::formula::in("x", host)));
}

void mistaking_an_argument_of_a_typed_kernel(const cudaxx::TypedKernel<int, float*>& writing,
                                             const cudaxx::TypedKernel<const void*>& reading) {
  take(cudaxx::launch(stream, writing, {}, x.size(), x));
  WRONG(take(cudaxx::launch(stream, writing, {}, x)));
  WRONG(take(cudaxx::launch(stream, writing, {}, x, x)));
  WRONG(take(cudaxx::launch(stream, writing, {}, 1, doubles)));
  WRONG(take(cudaxx::launch(stream, writing, {}, 1, temporary<DeviceBuffer<float>>())));
  take(cudaxx::launch(stream, reading, {}, constant));
  WRONG(take(cudaxx::launch(stream, writing, {}, 1, constant)));
  take(cudaxx::launch(stream, writing, {}, 1, cudaxx::as_device_pointer(x.data())));
  WRONG(take(cudaxx::launch(stream, writing, {}, 1, host.data())));
  take(cudaxx::launch(stream, writing, {}, 1, cudaxx::as_device_pointer(a)));
  WRONG(take(cudaxx::launch(stream, writing, {}, 1, a)));
  WRONG(take(cudaxx::launch(stream, writing, {}, 1, cudaxx::as_device_pointer(constant_matrix))));
}

void mistaking_a_status() {
  take(cudaxx::status_to_result(cudaxx::Library::driver, 1, "a call"));
  WRONG(take(cudaxx::status_to_result(1)));
}

void mistaking_an_operand_of_nccl(cudaxx::nccl::Communicator& world) {
  take(cudaxx::nccl::all_reduce(world, constant, x));
  WRONG(take(cudaxx::nccl::all_reduce(world, x, constant)));
  WRONG(take(cudaxx::nccl::all_reduce(world, x, doubles)));
  WRONG(take(cudaxx::nccl::all_reduce(world, temporary<DeviceBuffer<float>>(), x)));
  take(cudaxx::nccl::send(world, integers, 0).and_then([&] { return cudaxx::nccl::receive(world, scalar, 0); }));
  WRONG(take(cudaxx::nccl::send(world, temporary<cudaxx::DeviceSpan<short>>(), 0)));
}
