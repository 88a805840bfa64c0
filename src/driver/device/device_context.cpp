#include <cudaxx/device_context.hpp>

#include "core/immortal.hpp"
#include "driver/call.hpp"
#include "driver/device/initialize.hpp"
#include "driver/host_call.hpp"
#include "loader/status.hpp"

#include <limits>
#include <ostream>

namespace cudaxx {

using detail::ContextState;
using detail::in_context;
using detail::location_of;
using detail::state_of;

namespace {

/// The pool is cudaxx's own, so that making it keep its memory changes nothing for other users of the device.
Result<void> create_pool(ContextState& state) {
  if (CUDAXX_TRY(state.device.get_attribute(DeviceAttribute::memory_pools_supported)) == 0) return {};
  CUmemPoolProps properties{};
  properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location = location_of(state.device);
  return detail::with_current(state.handle, [&]() -> Result<void> {
    CUDAXX_TRY(api::cuMemPoolCreate.create(&state.pool, &properties));
    cuuint64_t keep_all = std::numeric_limits<cuuint64_t>::max();
    return api::cuMemPoolSetAttribute(state.pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keep_all);
  });
}

/// Gives all handles on one driver context the same state, and so the same pool.
class Registry {
 public:
  Result<std::shared_ptr<ContextState>> primary(Device device) {
    return find_or_create(primaries_, device, device, true, [&](CUcontext& handle) {
      return api::cuDevicePrimaryCtxRetain.create(&handle, device.native_handle());
    });
  }

  Result<std::shared_ptr<ContextState>> foreign(Device device, CUcontext borrowed) {
    return find_or_create(foreign_, borrowed, device, false, [&](CUcontext& handle) {
      handle = borrowed;
      return Result<void>();
    });
  }

 private:
  template <class Key>
  using States = std::map<Key, std::weak_ptr<ContextState>>;

  template <class Key, class Acquire>
  Result<std::shared_ptr<ContextState>> find_or_create(States<Key>& states, Key key, Device device, bool is_primary,
                                                       Acquire acquire) {
    const std::scoped_lock lock(mutex_);
    if (auto known = states[key].lock()) return known;
    std::erase_if(states, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<ContextState> state(new ContextState(device, is_primary), detail::retire_context);
    CUDAXX_TRY(
        detail::beside_captures([&] { return acquire(state->handle).and_then([&] { return create_pool(*state); }); }));
    states[key] = state;
    return state;
  }

  std::mutex mutex_;
  States<Device> primaries_;
  States<CUcontext> foreign_;
};

Result<std::shared_ptr<ContextState>> find_borrowed(CUcontext handle) {
  CUDAXX_TRY(detail::initialize());
  CUdevice id = 0;
  CUDAXX_TRY(detail::with_current(handle, [&] { return api::cuCtxGetDevice(&id); }));
  const auto device = detail::Access::make<Device>(id);

  // Retaining an inactive primary context only to compare it would start it.
  unsigned flags = 0;
  int active = 0;
  CUDAXX_TRY(api::cuDevicePrimaryCtxGetState(id, &flags, &active));
  auto& registry = detail::immortal<Registry>();
  if (active != 0) {
    auto primary = registry.primary(device);
    if (!primary || (*primary)->handle == handle) return primary;
  }
  return registry.foreign(device, handle);
}

Result<void> set_peer_access(const char* routine, const DeviceContext& context, const DeviceContext& peer,
                             bool enabled) {
  ContextState* own = CUDAXX_TRY(state_of(routine, context));
  ContextState* other = CUDAXX_TRY(state_of(routine, "the peer", peer));
  if (own->device == other->device) return detail::refusal(routine, {"both contexts are on ", own->device});
  if (!CUDAXX_TRY(own->device.can_access_peer(other->device))) {
    return detail::failure(Errc::not_supported, routine, {own->device, " cannot reach the memory of ", other->device});
  }
  return in_context({routine}, *own, [&]() -> Result<void> {
    auto changed = enabled ? api::cuCtxEnablePeerAccess(other->handle, 0) : api::cuCtxDisablePeerAccess(other->handle);
    const int already = enabled ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
    if (!changed && !loader::failed_with(changed, already)) return changed;
    // Pooled memory ignores the context's setting.
    if (other->pool != nullptr) {
      const CUmemAccessDesc access{location_of(own->device),
                                   enabled ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE : CU_MEM_ACCESS_FLAGS_PROT_NONE};
      CUDAXX_TRY(api::cuMemPoolSetAccess(other->pool, &access, 1));
    }
    const std::scoped_lock lock(own->mutex);
    own->peers.erase(other->device);
    if (enabled) own->peers.emplace(other->device, detail::Access::state(peer));
    return {};
  });
}

/// The end of each stream's work.
std::vector<detail::Position> positions_in(ContextState& context) {
  std::unique_lock lock(context.mutex);
  const auto timelines = context.timelines;
  lock.unlock();
  std::vector<detail::Position> ends;
  for (const auto& known : timelines) {
    if (const auto timeline = known.lock()) detail::take_position(timeline, ends.emplace_back());
  }
  return ends;
}

}  // namespace

ContextState::~ContextState() {
  has_alarms = false;
  attachments.clear();
  if (pool != nullptr) release("a memory pool", *this, [&] { return api::cuMemPoolDestroy(pool); });
  if (is_primary && handle != nullptr) {
    report_release("a context", api::cuDevicePrimaryCtxRelease_v2(device.native_handle()));
  }
}

Result<DeviceContext> DeviceContext::create(Device device) {
  auto state = detail::initialize().and_then([&] { return detail::immortal<Registry>().primary(device); });
  if (!state) return detail::prefixed({"opening ", device}, state.error());
  return DeviceContext(*std::move(state));
}

Result<DeviceContext> DeviceContext::borrow(CUcontext handle) {
  if (handle == nullptr) return detail::refusal("DeviceContext::borrow", {"the handle is null"});
  auto state = find_borrowed(handle);
  if (!state) return detail::prefixed({"DeviceContext::borrow"}, state.error());
  return DeviceContext(*std::move(state));
}

Device DeviceContext::device() const noexcept { return state_ ? state_->device : detail::no_device(); }

CUcontext DeviceContext::native_handle() const noexcept { return state_ ? state_->handle : nullptr; }

Result<CurrentContext> DeviceContext::make_current() const {
  CUDAXX_TRY(api::cuCtxPushCurrent_v2(CUDAXX_TRY(state_of("make_current", *this))->handle));
  return CurrentContext(*this);
}

CurrentContext::~CurrentContext() {
  if (context_.native_handle() != nullptr) detail::report_release("a current context", detail::pop_context());
}

Result<void> DeviceContext::synchronize() const {
  ContextState* state = CUDAXX_TRY(state_of("synchronize", *this));
  std::shared_lock no_new_capture(state->whole_waits);
  if (state->captures > 0) return detail::refusal("synchronize", {"a stream of this context is in graph capture"});
  const std::vector<detail::Position> ends = positions_in(*state);
  const detail::Concerns concerns = detail::concerns_in(*state);
  auto waited = in_context({"synchronize"}, *state, [] { return api::cuCtxSynchronize(); });
  no_new_capture.unlock();
  if (waited) {
    for (const detail::Position& end : ends) detail::note_awaited(end);
    if (const Result<void> heard = detail::hear(concerns); !heard)
      waited = detail::prefixed({"synchronize"}, heard.error());
  }
  detail::drop_finished_calls(*state);
  return waited;
}

Result<PriorityRange> DeviceContext::stream_priorities() const {
  const ContextState* state = CUDAXX_TRY(state_of("stream_priorities", *this));
  PriorityRange range;
  CUDAXX_TRY(in_context({"stream_priorities"}, *state,
                        [&] { return api::cuCtxGetStreamPriorityRange(&range.lowest, &range.highest); }));
  return range;
}

Result<MemoryInfo> DeviceContext::memory_info() const {
  const ContextState* state = CUDAXX_TRY(state_of("memory_info", *this));
  MemoryInfo info;
  CUDAXX_TRY(in_context({"memory_info"}, *state, [&] { return api::cuMemGetInfo_v2(&info.free, &info.total); }));
  return info;
}

Result<PoolStatistics> DeviceContext::pool_statistics() const {
  const ContextState* state = CUDAXX_TRY(state_of("pool_statistics", *this));
  if (state->pool == nullptr) {
    return detail::failure(Errc::not_supported, "pool_statistics", {state->device, " has no memory pools"});
  }
  static_assert(sizeof(std::size_t) == sizeof(cuuint64_t));
  return in_context({"pool_statistics"}, *state, [&]() -> Result<PoolStatistics> {
    PoolStatistics bytes;
    CUDAXX_TRY(api::cuMemPoolGetAttribute(state->pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT, &bytes.used));
    CUDAXX_TRY(api::cuMemPoolGetAttribute(state->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT, &bytes.reserved));
    CUDAXX_TRY(api::cuMemPoolGetAttribute(state->pool, CU_MEMPOOL_ATTR_USED_MEM_HIGH, &bytes.peak_used));
    CUDAXX_TRY(api::cuMemPoolGetAttribute(state->pool, CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, &bytes.peak_reserved));
    return bytes;
  });
}

Result<void> DeviceContext::trim_pool(std::size_t bytes_to_keep) const {
  const ContextState* state = CUDAXX_TRY(state_of("trim_pool", *this));
  if (state->pool == nullptr) return {};
  return in_context({"trim_pool"}, *state, [&] { return api::cuMemPoolTrimTo(state->pool, bytes_to_keep); });
}

Result<void> DeviceContext::enable_peer_access(const DeviceContext& peer) const {
  return set_peer_access("enable_peer_access", *this, peer, true);
}

Result<void> DeviceContext::disable_peer_access(const DeviceContext& peer) const {
  return set_peer_access("disable_peer_access", *this, peer, false);
}

std::ostream& operator<<(std::ostream& out, const DeviceContext& context) {
  return out << "context " << static_cast<const void*>(context.native_handle()) << " on " << context.device();
}

void detail::release_idle_resources(const DeviceContext& context) {
  const auto& state = Access::state(context);
  if (!state) return;
  std::vector<std::shared_ptr<void>> idle;  // It outlives the lock.
  const std::scoped_lock lock(state->mutex);
  for (auto& [type, attachment] : state->attachments) {
    if (attachment.use_count() == 1) idle.push_back(std::move(attachment));
  }
}

long detail::count_owners(const DeviceContext& context) noexcept { return Access::state(context).use_count(); }

}  // namespace cudaxx
