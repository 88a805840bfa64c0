#include "emulator/cublas/call.hpp"

#include <algorithm>
#include <cctype>
#include <cstdio>
#include <string_view>

#include "emulator/model/contexts.hpp"
#include "emulator/model/copy.hpp"
#include "emulator/model/launcher.hpp"

namespace cudaxx::emulator {

std::shared_ptr<BlasHandle> find_blas_handle(cublasHandle_t handle) {
  auto found = std::dynamic_pointer_cast<BlasHandle>(find_object(handle));
  if (found) return found;
  if (handle) complain("the handle was destroyed, or never made");
  throw BlasFailure{CUBLAS_STATUS_NOT_INITIALIZED};
}

void bind_context_for_blas() {
  if (find_current_context()) return;
  if (!state().has_runtime && !has_launcher()) refuse(CUDA_ERROR_INVALID_CONTEXT, "no context is current");
  state().has_runtime = true;
  initialize_driver();
  bind_runtime_context();
}

cublasStatus_t enter_blas(const char* name, Body body, cublasStatus_t otherwise, OnFault on_fault) noexcept {
  try {
    return static_cast<cublasStatus_t>(run_call(Api::cublas, name, on_fault, body));
  } catch (const BlasFailure& failure) {
    return failure.status;
  } catch (const Failure& failure) {
    if (otherwise == CUBLAS_STATUS_SUCCESS) return otherwise;
    if (failure.status == CUDA_ERROR_NOT_SUPPORTED) return CUBLAS_STATUS_NOT_SUPPORTED;
    return failure.status == CUDA_ERROR_OUT_OF_MEMORY ? CUBLAS_STATUS_ALLOC_FAILED : otherwise;
  }
}

Call::Call(cublasHandle_t handle) : Call(handle, *find_blas_handle(handle)) {}

Call::Call(cublasHandle_t handle, const BlasHandle& settings) : Call(handle, settings.stream, settings.pointer_mode) {}

Call::Call(cublasHandle_t handle, CUstream stream, cublasPointerMode_t pointer_mode)
    : handle_(find_blas_handle(handle)), pointer_mode_(pointer_mode) {
  if (!handle_->home->alive) refuse(CUDA_ERROR_CONTEXT_IS_DESTROYED, "the handle's context was destroyed");
  if (state().has_runtime) bind_context_for_blas();
  if (find_current_context() != handle_->home)
    refuse(CUDA_ERROR_INVALID_CONTEXT, "the handle's context is not current");
  stream_ = find_stream(stream);
  if (stream_->context != handle_->home) refuse(CUDA_ERROR_INVALID_HANDLE, "the stream belongs to another context");
}

void Call::check(std::initializer_list<Rule> rules) const {
  const Rule* broken = std::ranges::find(rules, false, &Rule::holds);
  if (broken == rules.end()) return;
  std::string routine(std::string_view(current_call()).substr(sizeof "cublas" - 1));
  routine.resize(std::min(routine.find('_'), routine.size()));
  for (char& letter : routine) letter = static_cast<char>(std::toupper(letter));
  std::printf(" ** On entry to %-6s parameter number %d had an illegal value\n", routine.c_str(), broken->parameter);
  throw BlasFailure{CUBLAS_STATUS_INVALID_VALUE};
}

Use Call::reach(const char* name, const Region& region, bool writes) {
  if (region.address % static_cast<Address>(region.item) != 0) {
    refuse(CUDA_ERROR_MISALIGNED_ADDRESS, format("%s is not aligned to %d bytes", name, static_cast<int>(region.item)));
  }
  const Use& operand = uses_.emplace_back(use(name, region, writes));
  require_reachable(name, operand, *handle_->home);
  return operand;
}

Use Call::add_array(const char* name, const Region& region, bool writes) {
  if (region.rows <= 0 || region.cols <= 0 || region.batch <= 0) return {};
  return arrays_.emplace_back(name, reach(name, region, writes)).second;
}

Use Call::add_scalar(const char* name, const void* pointer, Index item, Index count, bool writes) {
  if (!pointer) throw BlasFailure{CUBLAS_STATUS_INVALID_VALUE};
  const Address address = address_of(pointer);
  if (pointer_mode_ == CUBLAS_POINTER_MODE_DEVICE) {
    if (!is_device_address(address) && !allocation_at(address)) {
      refuse(CUDA_ERROR_ILLEGAL_ADDRESS, format("%s is on the host but the pointer mode is device", name));
    }
    return reach(name, {.address = address, .item = item, .rows = count}, writes);
  }
  if (is_device_address(address)) {
    refuse(CUDA_ERROR_ILLEGAL_ADDRESS, format("%s is on the device but the pointer mode is host", name));
  }
  if (address % static_cast<Address>(item) != 0) {
    refuse(CUDA_ERROR_MISALIGNED_ADDRESS, format("%s is not aligned to %d bytes", name, static_cast<int>(item)));
  }
  waits_ |= writes;
  return {};
}

void Call::use_workspace() {
  if (!handle_->has_workspace) return;
  if (handle_->workspace_size > 0) {
    reach("the workspace", Region::bytes(handle_->workspace, handle_->workspace_size), true);
  } else if (waits_) {
    throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
  }
}

void Call::copy_zeros(Address to, std::size_t bytes) {
  static constexpr std::array<std::byte, 32> zeros{};
  require_healthy(stream_->device);
  emulator::enqueue(
      stream_, copy_work({{CU_MEMORYTYPE_DEVICE, to}, {CU_MEMORYTYPE_HOST, address_of(zeros.data())}, bytes}, false));
}

void Call::widen_real_factors(std::size_t bytes) {
  if (pointer_mode_ == CUBLAS_POINTER_MODE_DEVICE && handle_->has_workspace && handle_->workspace_size >= bytes)
    copy_zeros(handle_->workspace, bytes);
}

std::byte* Members::reach(const char* name, const Region& region, bool writes) {
  const auto allocation = memory_.at(region.address);
  if (!allocation || !is_reachable(*allocation, context_) || region.address % static_cast<Address>(region.item) != 0 ||
      region.extent() > allocation->size - (region.address - allocation->address)) {
    refuse(CUDA_ERROR_ILLEGAL_ADDRESS, format("a member of %s is misaligned, or not within an allocation", name));
  }
  note({allocation, region, writes});
  return Use{allocation, region, writes}.bytes();
}

void Members::note(const Use& operand) {
  touched.push_back({operand.allocation, {operand.region, operand.writes ? ptx::Effect::writes : ptx::Effect::reads}});
}

void Call::enqueue_on_members(std::function<void(Members&)> run) {
  require_healthy(stream_->device);
  const auto interpret = [uses = uses_, home = handle_->home, run = std::move(run)](const MemoryView& memory,
                                                                                    const auto&) {
    Members members(memory, *home);
    for (const Use& operand : uses) members.note(operand);
    run(members);
    return std::move(members.touched);
  };
  emulator::enqueue(stream_, {.uses = std::move(uses_), .interpret = interpret});
}

void Call::enqueue(std::function<void()> run) {
  for (const auto& [name, output] : arrays_) {
    for (const auto& [other_name, other] : arrays_) {
      if (!output.writes || &other == &output || other.allocation != output.allocation) continue;
      if ((in_place_ && other.region == output.region) || !overlap(output.region, other.region)) continue;
      refuse(CUDA_ERROR_INVALID_VALUE, format("%s is written but overlaps %s", name, other_name));
    }
  }
  // An H100 gives these two statuses in a lost context.
  const CUresult fault = device_at(stream_->device).fault;
  if (waits_ && fault != CUDA_SUCCESS && fault != CUDA_ERROR_OUT_OF_MEMORY)
    throw BlasFailure{CUBLAS_STATUS_NOT_SUPPORTED};
  require_healthy(stream_->device);
  if (waits_ && stream_->capture) {
    stream_->capture->invalidated = true;
    throw BlasFailure{CUBLAS_STATUS_INTERNAL_ERROR};
  }
  if (waits_) require_capture_safe();
  emulator::enqueue(stream_, {.uses = std::move(uses_), .run = std::move(run)});
  if (waits_) wait_for(stream_);
}

}  // namespace cudaxx::emulator
