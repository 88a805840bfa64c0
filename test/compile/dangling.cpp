// Exactly the marked lines must fail to compile.

#include <cudaxx/cublas.hpp>
#include <cudaxx/framework.hpp>
#include <cudaxx/interop/dlpack.hpp>
#include <cudaxx/nvrtc.hpp>

namespace cublas = cudaxx::cublas;

template <class... T>
void use(const T&...);

cudaxx::DlpackTensor tensor();

cudaxx::Result<void> views_of_temporaries(const cudaxx::Stream& stream, const cudaxx::DeviceContext& context) {
  use(cudaxx::to_device(stream, {1.F})->span());                              // dangles
  use(cudaxx::to_device(stream, {1.F})->subspan(0, 1));                       // dangles
  use(cudaxx::to_device(stream, {1.F})->at(0));                               // dangles
  use(cudaxx::to_device(stream, {1.F})->data());                              // dangles
  use(CUDAXX_TRY(cudaxx::to_device(stream, {1.F})).data());                   // dangles
  use(cudaxx::DeviceScalar<int>::create(stream)->ref());                      // dangles
  use(cudaxx::DeviceScalar<int>::create(stream).value().data());              // dangles
  use(cublas::Matrix<int>::zeros(stream, 1, 1)->view());                      // dangles
  use(cublas::Matrix<int>::zeros(stream, 1, 1)->elements());                  // dangles
  use(cudaxx::PinnedBuffer<int>::allocate(context, 1)->span());               // dangles
  use(cudaxx::PinnedBuffer<int>::allocate(context, 1)->begin());              // dangles
  use(cudaxx::PinnedBuffer<int>::allocate(context, 1).value().end());         // dangles
  use(cudaxx::ManagedBuffer<int>::allocate(context, 1)->host());              // dangles
  use(cudaxx::ManagedBuffer<int>::allocate(context, 1).value().data());       // dangles
  use(cudaxx::GrowableBuffer<int>::reserve(stream, 1)->span());               // dangles
  use(cudaxx::ExportedBuffer<int>::allocate(stream, 1)->data());              // dangles
  use(cudaxx::Module::load(context, "")->global<int>("table"));               // dangles
  use(cudaxx::Module::load(context, "").value().global<int>("table"));        // dangles
  use(cudaxx::nvrtc::compile({9, 0}, "")->bytes());                           // dangles
  use(cudaxx::nvrtc::compile({9, 0}, "")->ptx());                             // dangles
  use(cudaxx::nvrtc::compile({9, 0}, "").value().log());                      // dangles
  use(cudaxx::DlpackBuffer<float>::adopt(stream, tensor())->vector());        // dangles
  use(cudaxx::DlpackBuffer<float>::adopt(stream, tensor()).value().shape());  // dangles
  use(cudaxx::Framework::create()->devices());                                // dangles
  return {};
}

void sound_uses(const cudaxx::Stream& stream, const cudaxx::DeviceContext& context) {
  auto named = cudaxx::to_device(stream, {1.F});
  use(named->span(), named->at(0), named->data());
  use(cudaxx::to_device(stream, {1.F})->to_vector(), cudaxx::to_device(stream, {1.F})->size());
  use(cudaxx::DeviceScalar<int>::create(stream)->read());
  use(cudaxx::Module::load(context, "")->kernel("scale"));
  use(cudaxx::Module::load(context, cudaxx::nvrtc::compile({9, 0}, "")));
  use(cublas::as_matrix(*named, 1, 1)->at(0, 0), named->subspan(0, 1)->data());
}
