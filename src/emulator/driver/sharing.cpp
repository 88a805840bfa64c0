// Memory handles between processes. A GPU refuses a process's own handle; the emulator takes no other.
#include <unistd.h>

#include <cstring>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

struct ExportedAddress {
  Address address;
  std::int64_t process;
};

struct OpenHandle : Object {
  Address address = 0;
};

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuIpcGetMemHandle(CUipcMemHandle* result, CUdeviceptr address) {
  return enter(__func__, [&] {
    healthy_context();
    const auto memory = allocation_at(address);
    require(memory && memory->kind == MemoryKind::device && memory->address == address);
    const ExportedAddress exported{address, getpid()};
    std::memcpy(&(out(result) = {}), &exported, sizeof exported);
  });
}

CUresult cuIpcOpenMemHandle_v2(CUdeviceptr* result, CUipcMemHandle handle, unsigned flags) {
  return enter(__func__, [&] {
    const auto context = healthy_context();
    require(result != nullptr && flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS);
    ExportedAddress exported{};
    std::memcpy(&exported, &handle, sizeof exported);
    if (exported.process != getpid())
      refuse(CUDA_ERROR_NOT_SUPPORTED, "emulated memory is not shared between processes");
    const auto memory = allocation_at(exported.address);
    require(memory && memory->address == exported.address, CUDA_ERROR_INVALID_HANDLE);
    require(is_reachable(*memory, *context), CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    *result = create<OpenHandle>("imported memory", context)->address = exported.address;
  });
}

CUresult cuIpcCloseMemHandle(CUdeviceptr address) {
  const auto release = [&] {
    for (const auto& open : all<OpenHandle>()) {
      if (open->address != address) continue;
      remove_object(*open);
      if (!allocation_at(address))
        refuse(CUDA_ERROR_INVALID_VALUE, "the owner freed the memory while it was still open");
      return;
    }
    require(false);
  };
  return enter(__func__, release, OnFault::take_effect);
}
