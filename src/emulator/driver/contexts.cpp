// Contexts and each thread's stack of them.
#include "emulator/model/contexts.hpp"

#include <bit>

#include "emulator/driver/forms.hpp"
#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

void require_context_handle(CUcontext handle) {
  for (int device = 0; device < state().settings.device_count; ++device) {
    if (handle == primary_handle(device)) return;
  }
  require(handle != nullptr, CUDA_ERROR_INVALID_CONTEXT);
  lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
}

std::shared_ptr<Context> given_or_current(CUcontext handle) {
  return handle != nullptr ? lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT) : current_context();
}

void check_context_flags(unsigned flags) {
  require(flags <= CU_CTX_FLAGS_MASK && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
  require_covered((flags & CU_CTX_SYNC_MEMOPS) == 0, "the flag that makes every copy and fill synchronous");
}

void push_new_context(CUcontext* result, unsigned flags, CUdevice device, bool has_parameters = false) {
  require(result != nullptr);
  check_context_flags(flags);
  require_covered(!has_parameters, "contexts that have a part of a device");
  context_stack().push(*result = create_context(device, false));
  current_context()->flags = flags;
}

void synchronize_context(CUcontext handle) {
  const auto context = given_or_current(handle);
  require(!ruin_captures(*context), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  wait_for(*context);
}

std::size_t& limit_of(Context& context, CUlimit limit) {
  constexpr std::array<std::size_t, 7> defaults{0, 1 << 20, 8 << 20, 2, 2048, 64, 0};
  require(limit < defaults.size());
  require(limit != CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH || state().settings.architecture < 90, CUDA_ERROR_UNSUPPORTED_LIMIT);
  if (limit == CU_LIMIT_STACK_SIZE) return context.stack_limit;
  return context.other_limits.try_emplace(limit, defaults[limit]).first->second;
}

}  // namespace
}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuDevicePrimaryCtxRetain(CUcontext* result, CUdevice device) {
  return enter_creating(__func__, result, [&] {
    require(result != nullptr);
    retain_primary_context(device);
    *result = primary_handle(device);
  });
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device) {
  return enter(__func__, [&] { release_primary_context(device); }, OnFault::take_effect);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device) {
  const auto reset = [&] {
    device_at(device).primary_flags = 0;
    if (const auto context = find_primary_context(device)) destroy_context(context);
  };
  return enter(__func__, reset, OnFault::take_effect);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* active) {
  return enter(__func__, [&] {
    out(flags) = device_at(device).primary_flags;
    out(active) = find_primary_context(device) != nullptr;
  });
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice device, unsigned flags) {
  return enter(__func__, [&] {
    check_context_flags(flags);
    device_at(device).primary_flags = flags;
  });
}

CUresult cuCtxCreate_v2(CUcontext* result, unsigned flags, CUdevice device) {
  return enter(__func__, [&] { push_new_context(result, flags, device); });
}

CUresult cuCtxCreate_v3(CUcontext* result, CUexecAffinityParam* /*parts*/, int count, unsigned flags, CUdevice device) {
  return enter(__func__, [&] { push_new_context(result, flags, device, count > 0); });
}

#if CUDA_VERSION >= 12050
CUresult cuCtxCreate_v4(CUcontext* result, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  const bool has_parameters = parameters && (parameters->numExecAffinityParams > 0 || parameters->cigParams);
  return enter(__func__, [&] { push_new_context(result, flags, device, has_parameters); });
}
#endif

CUresult cuCtxDestroy_v2(CUcontext handle) {
  const auto destroy = [&] {
    const auto context = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT);
    require(!context->primary, CUDA_ERROR_INVALID_CONTEXT);
    destroy_context(context);
    if (context_stack().top() == handle) --context_stack().depth;
  };
  return enter(__func__, destroy, OnFault::take_effect);
}

CUresult cuCtxGetCurrent(CUcontext* result) {
  return enter(__func__, [&] { out(result) = context_stack().top(); });
}

CUresult cuCtxSetCurrent(CUcontext handle) {
  return enter(__func__, [&] {
    if (handle) require_context_handle(handle);
    context_stack().replace_top(handle);
  });
}

CUresult cuCtxPushCurrent_v2(CUcontext handle) {
  return enter(__func__, [&] {
    require_context_handle(handle);
    context_stack().push(handle);
  });
}

CUresult cuCtxPopCurrent_v2(CUcontext* result) {
  const auto pop = [&] {
    require(context_stack().depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (result) *result = context_stack().top();
    --context_stack().depth;
  };
  return enter(__func__, pop, OnFault::take_effect);
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return enter(__func__, [&] { out(device) = current_context()->device; });
}

CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext handle) {
  return enter(__func__, [&] { out(device) = given_or_current(handle)->device; });
}

CUresult cuCtxGetFlags(unsigned* flags) {
  return enter(__func__, [&] {
    const auto context = current_context();
    out(flags) = context->primary ? device_at(context->device).primary_flags : context->flags;
  });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return enter(__func__, [&] { out(value) = limit_of(*healthy_context(), limit); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return enter(__func__, [&] {
    constexpr std::size_t largest_stack = 512 << 10;
    const auto context = healthy_context();
    require(limit != CU_LIMIT_STACK_SIZE || value <= largest_stack);
    run_queued_work(*context);  // It was launched under the old limit.
    limit_of(*context, limit) = value;
  });
}

CUresult cuCtxGetCacheConfig(CUfunc_cache* preference) {
  return enter(__func__, [&] { out(preference) = healthy_context()->cache_preference; });
}

CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
  return enter(__func__, [&] {
    require(preference <= CU_FUNC_CACHE_PREFER_EQUAL);
    healthy_context()->cache_preference = preference;
  });
}

CUresult cuCtxSynchronize() {
  return enter(__func__, [] { synchronize_context(nullptr); }, OnFault::take_effect);
}

CUresult cuCtxSynchronize_v2(CUcontext handle) {
  return enter(__func__, [&] { synchronize_context(handle); }, OnFault::take_effect);
}

CUresult cuCtxEnablePeerAccess(CUcontext handle, unsigned flags) {
  return enter(__func__, [&] {
    const auto context = healthy_context();
    const int peer = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT)->device;
    require(flags == 0);
    require(state().settings.peer_access && peer != context->device, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED);
    require(context->peers.insert(peer).second, CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED);
  });
}

CUresult cuCtxDisablePeerAccess(CUcontext handle) {
  const auto disable = [&] {
    const int peer = lookup<Context>(handle, CUDA_ERROR_INVALID_CONTEXT)->device;
    require(healthy_context()->peers.erase(peer) == 1, CUDA_ERROR_PEER_ACCESS_NOT_ENABLED);
  };
  return enter(__func__, disable, OnFault::take_effect);
}
