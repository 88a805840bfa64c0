#include "survey.hpp"

#include <cudaxx/device_context.hpp>

#include "cublas/state/state.hpp"

#include <algorithm>

namespace info {
namespace {

using cudaxx::Library;

Result<LoadedLibrary> load(Library library) {
  auto path = CUDAXX_TRY(cudaxx::library_path(library));
  const auto version = CUDAXX_TRY(cudaxx::library_version(library));
  return LoadedLibrary{version, std::move(path)};
}

std::string table_in_use(const cudaxx::DeviceContext& context) {
  namespace cublas = cudaxx::cublas;
  auto blas = cudaxx::Stream::create(context).and_then(cublas::Context::create);
  const auto loaded = blas.and_then([](cublas::Context& made) { return made.set_engine(cublas::Engine::tuned); });
  if (!loaded) return "none: " + loaded.error().message();
  const cublas::detail::State& state = *cudaxx::detail::Access::state(*blas);
  if (state.table_file->wins) return state.table_file->path;
  const auto least = state.planner.table.least_win;
  const std::string table = !least                               ? "none, so cuBLAS serves"
                            : least == cublas::detail::Win::some ? "the built-in one of an H100"
                                                                 : "only the fivefold wins of an H100";
  return table + ": " + state.table_file->fault + "; cudaxx-tune makes one";
}

Result<UsableDevice> examine(cudaxx::Device device) {
  CUDAXX_TRY(cudaxx::detail::require_recent_driver());
  // A device that is full, or exclusive to another process, is listed but gives no context.
  const auto context = CUDAXX_TRY(cudaxx::DeviceContext::create(device));
  UsableDevice found{};
  found.name = CUDAXX_TRY(device.name());
  found.uuid = CUDAXX_TRY(device.uuid());
  found.capability = CUDAXX_TRY(device.compute_capability());
  found.total_memory = CUDAXX_TRY(device.total_memory());
  found.free_memory = CUDAXX_TRY(context.memory_info()).free;
  found.table = table_in_use(context);
  for (const auto attribute : cudaxx::device_attributes()) {
    if (const auto value = device.get_attribute(attribute)) found.attributes.emplace(attribute, *value);
  }
  return found;
}

Result<std::vector<Result<UsableDevice>>> examine_all() {
  std::vector<Result<UsableDevice>> all;
  for (const auto device : CUDAXX_TRY(cudaxx::Device::devices())) all.push_back(examine(device));
  if (!all.empty()) return all;
  return cudaxx::unexpected(cudaxx::Error(cudaxx::Errc::invalid_device,
                                          "the driver sees no device; check CUDA_VISIBLE_DEVICES and nvidia-smi"));
}

}  // namespace

bool Survey::has_usable_device() const {
  return devices && std::ranges::any_of(*devices, &Result<UsableDevice>::has_value);
}

Result<Survey> survey() {
  const auto backend = CUDAXX_TRY(cudaxx::backend());
  Survey found{backend, {}, examine_all()};
  for (const auto library :
       {Library::driver, Library::cublas, Library::cublas_lt, Library::nvrtc, Library::cudnn, Library::nccl}) {
    found.libraries.emplace(library, load(library));
  }
  return found;
}

}  // namespace info
