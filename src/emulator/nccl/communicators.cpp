// Communicators. All their ranks are in this process.
#include <unistd.h>

#include <cstring>

#include "emulator/model/current_context.hpp"
#include "emulator/nccl/group.hpp"
#include "emulator/nccl/settings.hpp"

namespace cudaxx::emulator::nccl {
namespace {

struct Id {
  Handle number;
  std::int64_t process;
};

std::shared_ptr<Clique> clique_for(const ncclUniqueId& bytes, int size) {
  static auto& forming = *new std::map<Handle, std::weak_ptr<Clique>>;
  Id id{};
  std::memcpy(&id, &bytes, sizeof id);
  if (id.process != getpid())
    refuse(CUDA_ERROR_INVALID_VALUE, "the id is not this process's; emulated ranks are threads");
  std::erase_if(forming, [](const auto& entry) { return entry.second.expired(); });
  auto clique = forming[id.number].lock();
  if (clique) return clique;
  forming[id.number] = clique = std::make_shared<Clique>();
  clique->ranks.resize(static_cast<std::size_t>(size));
  return clique;
}

}  // namespace
}  // namespace cudaxx::emulator::nccl

using namespace cudaxx::emulator;
using nccl::enter_nccl;

ncclResult_t ncclGetVersion(int* version) {
  return enter_nccl(__func__, [&] { out(version) = nccl::played_version(); });
}

const char* ncclGetErrorString(ncclResult_t status) {
  constexpr std::array texts{"no error",         "a CUDA call failed", "a system call failed", "internal error",
                             "invalid argument", "invalid usage",      "a peer failed",        "in progress"};
  unsigned number = 0;  // Callers pass numbers that the enumeration cannot hold.
  std::memcpy(&number, &status, sizeof number);
  return number < texts.size() ? texts[number] : "unknown status";
}

const char* ncclGetLastError(ncclComm_t /*unused*/) { return nccl::last_error().c_str(); }

ncclResult_t ncclGetUniqueId(ncclUniqueId* result) {
  return enter_nccl(__func__, [&] {
    nccl::read_configuration_file();
    const nccl::Id id{new_handle(), getpid()};
    std::memcpy(&(out(result) = {}), &id, sizeof id);
  });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* result, int size, ncclUniqueId id, int number, ncclConfig_t* config) {
  nccl::Group& group = nccl::Group::of_this_thread();
  return group.enter(__func__, [&] {
    nccl::read_configuration_file();
    const auto context = healthy_context();
    require(result != nullptr && number >= 0 && number < size && size <= 4096);
    const auto clique = nccl::clique_for(id, size);
    const auto rank = create<Rank>("communicator", context);
    rank->clique = clique;
    rank->number = number;
    rank->asked_to_block = config == nullptr || config->blocking != 0;
    rank->blocks = rank->asked_to_block || nccl::is_made_to_block();
    *result = rank->as<ncclComm_t>();
    group.add(rank, size);
  });
}

ncclResult_t ncclCommInitRank(ncclComm_t* result, int size, ncclUniqueId id, int number) {
  // That starts the runtime's current device, if nothing has yet.
  return cudaFree(nullptr) == cudaSuccess ? ncclCommInitRankConfig(result, size, id, number, nullptr)
                                          : ncclUnhandledCudaError;
}

ncclResult_t ncclCommInitAll(ncclComm_t* results, int size, const int* devices) {
  if (results == nullptr || size < 1) return ncclInvalidArgument;
  ncclUniqueId id{};
  int before = 0;
  if (cudaGetDevice(&before) != cudaSuccess) return ncclUnhandledCudaError;
  ncclResult_t status = ncclGetUniqueId(&id);
  if (status == ncclSuccess) status = ncclGroupStart();
  if (status != ncclSuccess) return status;
  for (int i = 0; i < size; ++i) {
    // With no place for its result, the call fails, and so spoils the group.
    const bool has_device = cudaSetDevice(devices != nullptr ? devices[i] : i) == cudaSuccess;
    ncclCommInitRank(has_device ? &results[i] : nullptr, size, id, i);
  }
  status = ncclGroupEnd();
  cudaSetDevice(before);
  return status;
}

ncclResult_t ncclCommCount(ncclComm_t handle, int* count) {
  return enter_nccl(__func__, [&] { out(count) = static_cast<int>(lookup<Rank>(handle)->clique->ranks.size()); });
}

ncclResult_t ncclCommUserRank(ncclComm_t handle, int* number) {
  return enter_nccl(__func__, [&] { out(number) = lookup<Rank>(handle)->number; });
}

ncclResult_t ncclCommCuDevice(ncclComm_t handle, int* device) {
  return enter_nccl(__func__, [&] { out(device) = lookup<Rank>(handle)->context->device; });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t* status) {
  return enter_nccl(__func__, [&] {
    const auto rank = lookup<Rank>(handle);
    out(status) = rank->has_company() ? ncclSuccess : ncclInProgress;
    if (rank->trouble != Rank::Trouble::none)
      *status = rank->trouble == Rank::Trouble::lost_peer ? ncclRemoteError : ncclInvalidUsage;
    nccl::last_error() = rank->account;
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t handle) {
  nccl::Group& group = nccl::Group::of_this_thread();
  return group.enter(__func__, [&] { group.note(*lookup<Rank>(handle)); });
}

ncclResult_t ncclCommDestroy(ncclComm_t handle) {
  return enter_nccl(__func__, [&] { lookup<Rank>(handle)->leave(); }, OnFault::take_effect);
}

ncclResult_t ncclCommAbort(ncclComm_t handle) {
  return enter_nccl(__func__, [&] { lookup<Rank>(handle)->leave(); }, OnFault::take_effect);
}
