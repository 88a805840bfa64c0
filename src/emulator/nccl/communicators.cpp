// Communicators. All are non-blocking, and all their ranks are in this process.
#include <unistd.h>

#include <cstring>

#include "emulator/model/current_context.hpp"
#include "emulator/nccl/call.hpp"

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

/// Why a rank cannot take that place; empty if it can.
std::string objection(const Clique& clique, int number, int size, int device) {
  if (size != std::ssize(clique.ranks))
    return format("rank %d counts %d ranks, but another counts %zu", number, size, clique.ranks.size());
  if (clique.ranks[static_cast<std::size_t>(number)] != Clique::Presence::awaited)
    return format("rank %d joins twice", number);
  return clique.devices.contains(device) ? format("rank %d is on device %d, which another rank has", number, device)
                                         : "";
}

}  // namespace
}  // namespace cudaxx::emulator::nccl

using namespace cudaxx::emulator;
using nccl::enter_nccl;

ncclResult_t ncclGetVersion(int* version) {
  return enter_nccl(__func__, ncclSuccess, [&] { out(version) = NCCL_VERSION_CODE; });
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
  return enter_nccl(__func__, ncclSuccess, [&] {
    const nccl::Id id{new_handle(), getpid()};
    std::memcpy(&(out(result) = {}), &id, sizeof id);
  });
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t* result, int size, ncclUniqueId id, int number, ncclConfig_t* config) {
  return enter_nccl(__func__, ncclInProgress, [&] {
    const auto context = healthy_context();
    require(result != nullptr && number >= 0 && number < size && size <= 4096);
    if (config == nullptr || config->blocking != 0)
      refuse(CUDA_ERROR_INVALID_VALUE, "the emulator has only non-blocking communicators");
    const auto clique = nccl::clique_for(id, size);
    const auto rank = create<Rank>("communicator", context);
    rank->clique = clique;
    rank->number = number;
    *result = rank->as<ncclComm_t>();
    if (clique->dispute.empty()) clique->dispute = nccl::objection(*clique, number, size, context->device);
    if (!clique->dispute.empty()) return;
    clique->ranks[static_cast<std::size_t>(number)] = Clique::Presence::present;
    clique->devices.insert(context->device);
  });
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t handle, ncclResult_t* status) {
  return enter_nccl(__func__, ncclSuccess, [&] {
    const auto rank = lookup<Rank>(handle);
    out(status) = rank->has_company() ? ncclSuccess : ncclInProgress;
    if (rank->trouble != Rank::Trouble::none)
      *status = rank->trouble == Rank::Trouble::lost_peer ? ncclRemoteError : ncclInvalidUsage;
    nccl::last_error() = rank->account;
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t handle) {
  return enter_nccl(__func__, ncclInProgress, [&] { lookup<Rank>(handle); });
}

ncclResult_t ncclCommDestroy(ncclComm_t handle) {
  return enter_nccl(__func__, ncclSuccess, [&] { lookup<Rank>(handle)->leave(); }, OnFault::take_effect);
}

ncclResult_t ncclCommAbort(ncclComm_t handle) {
  return enter_nccl(__func__, ncclSuccess, [&] { lookup<Rank>(handle)->leave(); }, OnFault::take_effect);
}
