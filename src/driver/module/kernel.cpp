#include <cudaxx/kernel.hpp>

#include "driver/call.hpp"
#include "driver/module/module_state.hpp"

#include <ostream>

namespace cudaxx {
namespace {

using detail::KernelState;

/// Runs `body(handle)` in the kernel's context.
template <class Body>
std::invoke_result_t<Body&, CUfunction> with_kernel(const char* routine, const Kernel& kernel, Body body) {
  const KernelState* state = CUDAXX_TRY(detail::state_of(routine, "the kernel", kernel));
  return detail::in_context({routine}, *state->module->context, [&] { return body(state->handle); });
}

template <class Number>
Result<void> read(CUfunction function, CUfunction_attribute attribute, Number& into) {
  int value = 0;
  CUDAXX_TRY(api::cuFuncGetAttribute(&value, attribute, function));
  into = static_cast<Number>(value);
  return {};
}

}  // namespace

std::string_view Kernel::name() const& noexcept { return state_ ? std::string_view(state_->name) : std::string_view(); }

CUfunction Kernel::native_handle() const noexcept { return state_ ? state_->handle : nullptr; }

Result<KernelAttributes> Kernel::attributes() const {
  return with_kernel("attributes", *this, [](CUfunction function) -> Result<KernelAttributes> {
    KernelAttributes all;
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, all.max_threads_per_block));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_NUM_REGS, all.registers_per_thread));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, all.static_shared_memory));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, all.max_dynamic_shared_memory));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES, all.constant_memory));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, all.local_memory_per_thread));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_PTX_VERSION, all.ptx_version));
    CUDAXX_TRY(read(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION, all.binary_version));
    return all;
  });
}

Result<std::size_t> detail::dynamic_shared_room(const Kernel& kernel) {
  const std::size_t fixed = CUDAXX_TRY(kernel.attributes()).static_shared_memory;
  const Device device = Access::state(kernel)->module->context->device;
  const int most = CUDAXX_TRY(device.get_attribute(DeviceAttribute::max_shared_memory_per_block_optin));
  return static_cast<std::size_t>(most) - fixed;
}

Result<void> Kernel::set_max_dynamic_shared_memory(std::size_t bytes) const {
  constexpr const char* routine = "set_max_dynamic_shared_memory";
  const std::size_t room = CUDAXX_TRY(detail::dynamic_shared_room(*this));
  if (bytes > room)
    return detail::refusal(routine, {bytes, " bytes are more than the ", room, " that ", *this, " can have"});
  state_->known_shared_memory = 0;
  return with_kernel(routine, *this, [&](CUfunction function) {
    return api::cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
  });
}

Result<int> Kernel::blocks_per_compute_unit(unsigned block_size, std::size_t shared_memory) const {
  constexpr const char* routine = "blocks_per_compute_unit";
  if (state_ && (block_size == 0 || block_size > state_->max_threads)) {
    return detail::refusal(routine, {"the block size ", block_size, " is outside 1 to ", state_->max_threads});
  }
  int blocks = 0;
  CUDAXX_TRY(with_kernel(routine, *this, [&](CUfunction function) {
    return api::cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, static_cast<int>(block_size),
                                                            shared_memory);
  }));
  return blocks;
}

Result<SuggestedLaunch> Kernel::suggest_launch(std::size_t shared_memory) const {
  int grid = 0;
  int block = 0;
  CUDAXX_TRY(with_kernel("suggest_launch", *this, [&](CUfunction function) {
    return api::cuOccupancyMaxPotentialBlockSize(&grid, &block, function, nullptr, shared_memory, 0);
  }));
  if (block == 0)
    return detail::refusal("suggest_launch", {*this, " cannot run with ", shared_memory, " bytes of shared memory"});
  return SuggestedLaunch{static_cast<unsigned>(grid), static_cast<unsigned>(block)};
}

std::ostream& operator<<(std::ostream& out, const Kernel& kernel) { return out << "kernel \"" << kernel.name() << '"'; }

}  // namespace cudaxx
