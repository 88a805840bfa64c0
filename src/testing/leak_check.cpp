#include <cudaxx/library.hpp>
#include <cudaxx/testing/emulator.hpp>
#include <cudaxx/testing/leak_check.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

namespace cudaxx::testing {
namespace {

/// This thread's contexts, the current one first. The driver shows only the top, so they are popped and pushed back.
Result<std::vector<CUctx_st*>> context_stack() {
  const auto pop =
      reinterpret_cast<int (*)(CUctx_st**)>(CUDAXX_TRY(find_symbol(Library::driver, "cuCtxPopCurrent_v2")));
  const auto push =
      reinterpret_cast<int (*)(CUctx_st*)>(CUDAXX_TRY(find_symbol(Library::driver, "cuCtxPushCurrent_v2")));
  std::vector<CUctx_st*> stack;
  for (CUctx_st* top = nullptr; pop(&top) == 0 && top != nullptr;) stack.push_back(top);
  std::for_each(stack.rbegin(), stack.rend(), push);
  return stack;
}

/// The runtime gives a thread its first context by itself, and `cudaSetDevice` replaces the current one.
bool is_left_changed(const std::vector<CUctx_st*>& before, const std::vector<CUctx_st*>& after) {
  const bool has_runtime = dlsym(RTLD_DEFAULT, "cudaSetDevice") != nullptr;
  const bool may_be_its_doing = has_runtime && before.size() <= 1 && after.size() == 1;
  return before != after && !may_be_its_doing;
}

void keep_up(const DeviceContext& context) {
  static std::mutex mutex;
  static auto& kept = *new std::map<Device, DeviceContext>;
  const std::scoped_lock lock(mutex);
  kept.emplace(context.device(), context);
}

/// 0 where the device has no pool, or the context is lost.
std::size_t pooled_bytes(const DeviceContext& context) {
  return context.synchronize().and_then([&] { return context.pool_statistics(); }).value_or({}).used;
}

}  // namespace

struct LeakCheck::Snapshot {
  DeviceContext context;
  std::vector<CUctx_st*> stack;
  std::vector<emulator::Resource> resources;
  std::size_t pooled_bytes;
  long owners;
};

Result<LeakCheck> LeakCheck::begin(Device device) {
  auto context = CUDAXX_TRY(DeviceContext::create(device));
  if (!emulator::active()) keep_up(context);
  auto stack = CUDAXX_TRY(context_stack());
  static_cast<void>(emulator::take_races());
  static_cast<void>(emulator::take_kernel_faults());
  const std::size_t bytes = pooled_bytes(context);
  const long owners = cudaxx::detail::count_owners(context);
  return LeakCheck(std::make_shared<Snapshot>(
      Snapshot{std::move(context), std::move(stack), emulator::live_resources(), bytes, owners}));
}

std::vector<std::string> LeakCheck::finish() && {
  if (!before_) return {"this LeakCheck has already finished"};
  const bool emulated = emulator::active();
  if (emulated) static_cast<void>(emulator::cancel_faults());
  const Snapshot& before = *before_;
  std::vector<std::string> problems;

  if (is_left_changed(before.stack, context_stack().value_or(before.stack)))
    problems.emplace_back("the thread's context stack was left changed");
  // The driver lets go of what another library's graph kept a moment after that is destroyed, on a thread of its own.
  for (int tries = 0; !emulated && tries < 100; ++tries) {
    if (pooled_bytes(before.context) <= before.pooled_bytes &&
        cudaxx::detail::count_owners(before.context) <= before.owners)
      break;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  if (const std::size_t bytes = pooled_bytes(before.context); bytes > before.pooled_bytes) {
    problems.push_back("leaked " + std::to_string(bytes - before.pooled_bytes) + " bytes of device buffers");
  }
  if (cudaxx::detail::count_owners(before.context) > before.owners) {
    problems.emplace_back("leaked a cudaxx object that holds the device's context");
  }
  if (emulated) cudaxx::detail::release_idle_resources(before.context);
  for (const auto& resource : emulator::live_resources()) {
    if (std::ranges::find(before.resources, resource) == before.resources.end())
      problems.push_back("leaked " + resource.description);
  }
  for (const auto& race : emulator::take_races()) problems.push_back(race.description);
  for (const auto& fault : emulator::take_kernel_faults()) problems.push_back(fault.description);

  before_.reset();
  if (emulated) {
    if (const auto reset = emulator::reset(); !reset) problems.push_back(reset.error().message());
  }
  return problems;
}

}  // namespace cudaxx::testing
