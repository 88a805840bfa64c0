// Takes the place of this folder's other files in a build without the feature. No `Communicator` can exist there.

#include <cudaxx/nccl.hpp>

#include "core/message.hpp"

namespace cudaxx::nccl {
namespace {

unexpected<Error> built_without_nccl(const char* routine) {
  return cudaxx::detail::failure(Errc::unavailable, routine,
                                 {"cudaxx was built without NCCL; build it with -Dnccl=enabled"});
}

}  // namespace

Result<UniqueId> UniqueId::create() { return built_without_nccl("UniqueId::create"); }

Result<Communicator> Communicator::create(const Stream&, const UniqueId&, int, int, const CommunicatorOptions&) {
  return built_without_nccl("Communicator::create");
}
Result<std::vector<Communicator>> Communicator::create_all(std::span<const Stream>, const CommunicatorOptions&) {
  return built_without_nccl("Communicator::create_all");
}
int Communicator::rank() const noexcept { return 0; }
int Communicator::size() const noexcept { return 0; }
Stream Communicator::stream() const noexcept { return cudaxx::detail::Access::make<Stream>(nullptr); }
ncclComm* Communicator::native_handle() const { return nullptr; }
Result<void> Communicator::synchronize() const { return built_without_nccl("synchronize"); }

Result<void> detail::submit(Communicator&, const Transfer&) { return built_without_nccl("nccl"); }
Result<void> detail::submit_together(cudaxx::detail::Recorder) { return built_without_nccl("group"); }

}  // namespace cudaxx::nccl
