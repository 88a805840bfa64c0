// Exactly the marked lines must draw the warning about a temporary owner.

#include <cudaxx/cublas.hpp>

namespace cublas = cudaxx::cublas;

template <class... T>
void use(const T&...);

void views_of_temporaries(const cudaxx::Stream& stream, const cudaxx::DeviceContext& context) {
  use(cudaxx::to_device(stream, {1.F})->span());                        // dangles
  use(cudaxx::to_device(stream, {1.F})->subspan(0, 1));                 // dangles
  use(cudaxx::to_device(stream, {1.F})->at(0));                         // dangles
  use(cudaxx::to_device(stream, {1.F})->data());                        // dangles
  use(cudaxx::DeviceScalar<int>::create(stream)->ref());                // dangles
  use(cublas::Matrix<int>::zeros(stream, 1, 1)->view());                // dangles
  use(cudaxx::PinnedBuffer<int>::allocate(context, 1)->span());         // dangles
  use(cudaxx::ManagedBuffer<int>::allocate(context, 1)->host());        // dangles
  use(cudaxx::Module::load(context, "")->global<int>("table"));         // dangles
  use(cudaxx::Module::load(context, "").value().global<int>("table"));  // dangles
}

void sound_uses(const cudaxx::Stream& stream, const cudaxx::DeviceContext& context) {
  auto named = cudaxx::to_device(stream, {1.F});
  use(named->span(), named->at(0));
  use(cudaxx::to_device(stream, {1.F})->to_vector(), cudaxx::to_device(stream, {1.F})->size());
  use(cudaxx::DeviceScalar<int>::create(stream)->read());
  use(cudaxx::Module::load(context, "")->kernel("scale"));
  use(cublas::as_matrix(*named, 1, 1)->at(0, 0), named->subspan(0, 1)->data());
}
