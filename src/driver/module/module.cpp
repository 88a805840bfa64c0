#include <cudaxx/module.hpp>

#include "core/text.hpp"
#include "driver/call.hpp"
#include "driver/module/image.hpp"
#include "driver/module/module_state.hpp"
#include "loader/open.hpp"
#include "loader/status.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <fstream>
#include <sstream>

namespace cudaxx {

using detail::ModuleState;
using detail::state_of;

namespace {

constexpr const char* how_to_link =
    "cudaxx links neither other files nor the device runtime, which a kernel needs in order to launch another; link "
    "the code with nvJitLink or nvcc -dlink, and libcudadevrt.a, before loading it";

Result<detail::LaunchLimits> launch_limits(Device device) {
  using enum DeviceAttribute;
  constexpr std::array grid{max_grid_dim_x, max_grid_dim_y, max_grid_dim_z};
  constexpr std::array block{max_block_dim_x, max_block_dim_y, max_block_dim_z};
  detail::LaunchLimits limits;
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    limits.grid[axis] = static_cast<unsigned>(CUDAXX_TRY(device.get_attribute(grid[axis])));
    limits.block[axis] = static_cast<unsigned>(CUDAXX_TRY(device.get_attribute(block[axis])));
  }
  limits.takes_host_pointers = CUDAXX_TRY(device.get_attribute(can_use_host_pointer_for_registered_mem)) != 0;
  limits.has_clusters = CUDAXX_TRY(device.get_attribute(cluster_launch)) != 0;
  limits.has_cooperative_launch = CUDAXX_TRY(device.get_attribute(cooperative_launch)) != 0;
  return limits;
}

Result<Module> load_image(const std::string& routine, const DeviceContext& context, std::span<const std::byte> image) {
  CUDAXX_TRY(state_of(routine.c_str(), context));
  image = std::as_bytes(std::span(detail::without_byte_order_mark(detail::as_text(image))));
  if (const auto defect = detail::find_image_defect(image)) return detail::refusal(routine, {*defect});
  auto state = detail::make_shared_state<ModuleState>(detail::Access::state(context));
  state->limits = CUDAXX_TRY(launch_limits(context.device()));

  state->is_relocatable = detail::is_relocatable_cubin(image);
  if (const auto twins = detail::twins_of(image); !twins.empty() && CUDAXX_TRY(loader::hooks())->runs_ptx)
    image = twins;

  auto aligned = CUDAXX_TRY(detail::host_vector<std::byte>(routine.c_str(), image.size()));
  std::copy_n(image.data(), image.size(), aligned.data());
  std::string log(std::size_t{16} << 10U, '\0');
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void*, options.size()> values{log.data(), reinterpret_cast<void*>(log.size())};
  const auto loaded = detail::in_context({routine}, *state->context, [&] {
    return api::cuModuleLoadDataEx.create(&state->handle, aligned.data(), options.size(), options.data(),
                                          values.data());
  });
  if (loaded) return detail::Access::make<Module>(std::move(state));
  log.resize(log.find('\0'));
  const Error rejected(loaded.error().code(), loaded.error().message() + (log.empty() ? "" : "\n") + log);
  if (log.find("Unresolved extern") == std::string::npos) return unexpected(rejected);
  return detail::with_advice(rejected, {how_to_link});
}

/// Text with the zero byte that follows it.
std::span<const std::byte> terminated(const std::string& text) {
  return std::as_bytes(std::span(text.c_str(), text.size() + 1));
}

/// The driver gives no count, so parameters are asked for until one is refused.
Result<void> find_parameters(detail::KernelState& kernel, std::size_t most) {
  std::vector<std::size_t> sizes;
  while (sizes.size() < most) {
    std::size_t offset = 0;
    std::size_t size = 0;
    auto found = api::cuFuncGetParamInfo(kernel.handle, sizes.size(), &offset, &size);
    if (loader::failed_with(found, CUDA_ERROR_INVALID_VALUE)) break;
    if (!found) return found.error().code() == Errc::not_supported ? Result<void>() : found;
    sizes.push_back(size);
  }
  kernel.parameter_sizes = std::move(sizes);
  kernel.parameter_kinds = CUDAXX_TRY(loader::hooks())->parameter_kinds(kernel.handle);
  return {};
}

Result<std::string> symbol_name(const char* routine, std::string_view name) {
  if (name.empty()) return detail::refusal(routine, {"the name is empty"});
  if (name.find('\0') != std::string_view::npos) return detail::refusal(routine, {"the name holds a zero byte"});
  return std::string(name);
}

/// Stands for a module's variable, so that work which is given it holds the module up.
struct GlobalVariable final : detail::HeldMemory {
  explicit GlobalVariable(const std::shared_ptr<ModuleState>& owner) noexcept
      : HeldMemory(owner->context->device), module(owner) {}
  [[nodiscard]] std::shared_ptr<void> container() const noexcept override { return module.lock(); }

  std::weak_ptr<ModuleState> module;
};

void publish_global(const std::shared_ptr<ModuleState>& module, CUdeviceptr address, std::size_t bytes) {
  const std::scoped_lock lock(module->globals_mutex);
  detail::HeldMemory::Owner& variable = module->globals[address];
  if (variable) return;
  variable.reset(new GlobalVariable(module));
  variable->data = reinterpret_cast<void*>(address);
  variable->publish(bytes);
}

}  // namespace

ModuleState::~ModuleState() {
  globals.clear();
  if (handle != nullptr) release("a module", *context, [&] { return api::cuModuleUnload(handle); });
}

Result<Module> Module::load(const DeviceContext& context, std::span<const std::byte> image) {
  return load_image("Module::load", context, image);
}

Result<Module> Module::load(const DeviceContext& context, std::string_view ptx) {
  if (const auto bytes = std::as_bytes(std::span(ptx)); detail::is_binary_image(bytes)) return load(context, bytes);
  return load(context, terminated(std::string(ptx)));
}

Result<Module> Module::load_file(const DeviceContext& context, const std::string& path) {
  const std::string routine = "Module::load_file: " + path;
  std::ifstream file(path, std::ios::binary);
  std::ostringstream contents;
  if (file.peek() != std::ifstream::traits_type::eof()) contents << file.rdbuf();
  if (file.fail()) {
    const std::error_code cause(errno, std::generic_category());
    const bool missing = cause == std::errc::no_such_file_or_directory;
    return detail::failure(missing ? Errc::not_found : Errc::invalid_argument, routine, {cause.message()});
  }
  if (contents.fail()) return detail::failure(Errc::out_of_memory, routine, {"the host has no room for the file"});
  const std::string text = std::move(contents).str();
  const auto image = terminated(text);
  return load_image(routine, context, detail::is_binary_image(image) ? image.first(text.size()) : image);
}

Result<Kernel> detail::find_kernel(const Module& code, std::string_view name, std::size_t most_parameters) {
  const ModuleState* module = CUDAXX_TRY(state_of("kernel", "the module", code));
  auto kernel = std::make_shared<KernelState>();
  kernel->module = Access::state(code);
  kernel->name = CUDAXX_TRY(symbol_name("kernel", name));
  const auto look_up = [&]() -> Result<void> {
    CUDAXX_TRY(api::cuModuleGetFunction(&kernel->handle, module->handle, kernel->name.c_str()));
    int threads = 0;
    CUDAXX_TRY(api::cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->handle));
    kernel->max_threads = static_cast<unsigned>(threads);
    int architecture = 0;
    CUDAXX_TRY(api::cuFuncGetAttribute(&architecture, CU_FUNC_ATTRIBUTE_PTX_VERSION, kernel->handle));
    kernel->can_overlap = architecture >= 90;
    return find_parameters(*kernel, most_parameters);
  };
  const auto found = in_context({"kernel \"", name, "\""}, *module->context, look_up);
  if (found) return Access::make<Kernel>(std::move(kernel));
  if (!loader::failed_with(found, CUDA_ERROR_NOT_FOUND)) return unexpected(found.error());
  const std::string hint =
      module->is_relocatable
          ? concat({"in relocatable code, a kernel that calls outside its module is missing too: ", how_to_link})
          : "names are mangled unless extern \"C\"";
  const std::string message = concat({"kernel \"", name, "\" (", hint, "): the module has no such kernel"});
  return unexpected(Error(found.error().code(), message));
}

Result<Kernel> Module::kernel(std::string_view name) const { return detail::find_kernel(*this, name, SIZE_MAX); }

Result<Kernel> Module::kernel_taking(std::string_view name,
                                     std::initializer_list<detail::ParameterInfo> parameters) const {
  Kernel found = CUDAXX_TRY(kernel(name));
  const detail::KernelState& state = *detail::Access::state(found);
  if (!state.parameter_sizes) return found;
  const std::vector<std::size_t>& sizes = *state.parameter_sizes;
  const std::string routine = detail::concat({found});
  if (sizes.size() != parameters.size()) {
    return detail::refusal(routine,
                           {"it has ", sizes.size(), " parameters, but ", parameters.size(), " types were stated"});
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto [size, kind] = std::data(parameters)[i];
    if (size != sizes[i]) {
      return detail::refusal(routine, {"parameter ", i, " has ", sizes[i], " bytes, but the stated type has ", size});
    }
    if (const char* declared = detail::confused_number(state, i, kind)) {
      return detail::refusal(routine, {"parameter ", i, " is ", declared});
    }
  }
  return found;
}

Result<DeviceSpan<std::byte>> Module::find_global(std::string_view name, std::size_t element_size,
                                                  std::size_t alignment) const {
  const ModuleState* module = CUDAXX_TRY(state_of("global", "the module", *this));
  const std::string symbol = CUDAXX_TRY(symbol_name("global", name));
  const std::string routine = detail::concat({"global \"", name, "\""});
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  CUDAXX_TRY(detail::in_context({routine}, *module->context, [&] {
    return api::cuModuleGetGlobal_v2(&address, &bytes, module->handle, symbol.c_str());
  }));
  if (bytes % element_size != 0) {
    return detail::refusal(routine,
                           {"its ", bytes, " bytes are not a whole number of ", element_size, "-byte elements"});
  }
  if (address % alignment != 0) return detail::refusal(routine, {"it is not aligned to ", alignment, " bytes"});
  publish_global(state_, address, bytes);
  return DeviceSpan<std::byte>::from_raw_unchecked(reinterpret_cast<std::byte*>(address), bytes,
                                                   module->context->device);
}

DeviceContext Module::context() const noexcept {
  return detail::Access::make<DeviceContext>(state_ ? state_->context : nullptr);
}

CUmodule Module::native_handle() const noexcept { return state_ ? state_->handle : nullptr; }

}  // namespace cudaxx
