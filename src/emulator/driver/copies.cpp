// Copies.
#include "emulator/model/copy.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

Copy::End device_end(CUdeviceptr address) { return {CU_MEMORYTYPE_DEVICE, address}; }
Copy::End host_end(const void* pointer) { return {CU_MEMORYTYPE_HOST, address_of(pointer)}; }
Copy::End any_end(CUdeviceptr address) { return {CU_MEMORYTYPE_UNIFIED, address}; }

Copy::End peer_end(CUdeviceptr address, CUcontext context) {
  const int device = lookup<Context>(context, CUDA_ERROR_INVALID_CONTEXT)->device;
  if (const auto memory = allocation_at(address); memory && !memory->on_host() && memory->device != device) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           format("memory of device %d comes with a context of device %d", memory->device, device));
  }
  return device_end(address);
}

void copy_on(CUstream handle, const Copy& copy) {
  healthy_context();
  enqueue_copy(healthy_stream(handle), copy);
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return enter(__func__, [&] { copy_synchronously({any_end(to), any_end(from), size}); });
}

CUresult cuMemcpyHtoD_v2(CUdeviceptr to, const void* from, size_t size) {
  return enter(__func__, [&] { copy_synchronously({device_end(to), host_end(from), size}); });
}

CUresult cuMemcpyDtoH_v2(void* to, CUdeviceptr from, size_t size) {
  return enter(__func__, [&] { copy_synchronously({host_end(to), device_end(from), size}); });
}

CUresult cuMemcpyDtoD_v2(CUdeviceptr to, CUdeviceptr from, size_t size) {
  return enter(__func__, [&] { copy_synchronously({device_end(to), device_end(from), size}); });
}

CUresult cuMemcpyPeer(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size) {
  return enter(__func__, [&] { copy_synchronously({peer_end(to, to_context), peer_end(from, from_context), size}); });
}

CUresult cuMemcpy2D_v2(const CUDA_MEMCPY2D* description) {
  return enter(__func__, [&] { copy_synchronously(Copy::described_by(out(description))); });
}

CUresult cuMemcpy2DUnaligned_v2(const CUDA_MEMCPY2D* description) {
  return enter(__func__, [&] { copy_synchronously(Copy::described_by(out(description))); });
}

CUresult cuMemcpy3D_v2(const CUDA_MEMCPY3D* description) {
  return enter(__func__, [&] { copy_synchronously(Copy::described_by(out(description))); });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy_on(stream, {any_end(to), any_end(from), size}); });
}

CUresult cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void* from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy_on(stream, {device_end(to), host_end(from), size}); });
}

CUresult cuMemcpyDtoHAsync_v2(void* to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy_on(stream, {host_end(to), device_end(from), size}); });
}

CUresult cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream) {
  return enter(__func__, [&] { copy_on(stream, {device_end(to), device_end(from), size}); });
}

CUresult cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size,
                           CUstream stream) {
  return enter(__func__, [&] {
    const Copy copy{peer_end(to, to_context), peer_end(from, from_context), size};
    require_not_capturing(*find_stream(stream));
    copy_on(stream, copy);
  });
}

CUresult cuMemcpy2DAsync_v2(const CUDA_MEMCPY2D* description, CUstream stream) {
  return enter(__func__, [&] { copy_on(stream, Copy::described_by(out(description))); });
}

CUresult cuMemcpy3DAsync_v2(const CUDA_MEMCPY3D* description, CUstream stream) {
  return enter(__func__, [&] { copy_on(stream, Copy::described_by(out(description))); });
}
