#include "emulator/model/stand_in.hpp"

#include <cstring>

namespace cudaxx::emulator {
namespace {

/// A launch as it was enqueued.
struct Launch {
  LaunchShape shape;
  std::shared_ptr<StandIn> stand_in;
  std::shared_ptr<Function> function;
  std::shared_ptr<Module> module;
  std::vector<std::vector<std::byte>> values{};
  std::vector<Use> pointers{};
};

/// As `allocation_at`, but a pointer may also be just past the end.
std::shared_ptr<Allocation> allocation_around(Address address) {
  auto allocation = allocation_at(address);
  return allocation ? allocation : allocation_at(address - 1);
}

std::span<std::byte> rest_of(Allocation& allocation, Address address) {
  const std::size_t offset = address - allocation.address;
  allocation.mark_written(Region::bytes(address, allocation.size - offset));  // It may write any of it.
  return {allocation.bytes(Region::bytes(allocation.address, allocation.size)) + offset, allocation.size - offset};
}

/// A launch while its stand-in runs.
class Running final : public RunningLaunch {
 public:
  explicit Running(Launch& launch) : launch_(launch) {
    shape = launch.shape;
    for (auto& value : launch.values) arguments.push_back(value.data());
  }

  void run() {
    launch_.stand_in->run(*this);
    require(!has_faulted_, CUDA_ERROR_ILLEGAL_ADDRESS);
  }

  std::span<std::byte> memory(const void* pointer) override {
    if (!pointer) return {};
    const Address address = address_from_kernel(address_of(pointer));
    auto allocation = allocation_around(address);
    // An argument stays valid although a free may have been enqueued behind the launch.
    for (const Use& argument : launch_.pointers) {
      if (address - argument.allocation->address <= argument.allocation->size) allocation = argument.allocation;
    }
    if (!allocation) return illegal_address(format("%p is not live memory that a device can reach", pointer));
    if (!is_reachable(*allocation, *launch_.module->context)) {
      return illegal_address(format("%p is on device %d, to which device %d has no peer access", pointer,
                                    allocation->device, launch_.module->device));
    }
    return rest_of(*allocation, address);
  }

  std::span<std::byte> global(const char* name) override {
    const auto& globals = launch_.module->globals;
    const auto found = globals.find(name);
    if (found == globals.end()) return illegal_address(format("its module has no variable %s", name));
    return rest_of(*found->second, found->second->address);
  }

  void fault() noexcept override { has_faulted_ = true; }

 private:
  std::span<std::byte> illegal_address(const std::string& problem) {
    complain(format("kernel %s: %s", launch_.function->name.c_str(), problem.c_str()));
    fault();
    return {};
  }

  const Launch& launch_;
  bool has_faulted_ = false;
};

std::shared_ptr<StandIn> stand_in_for(const Function& function) {
  const auto found = stand_ins().find(function.name);
  if (found == stand_ins().end()) {
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "kernel " + function.name +
               " has no PTX for this device, and machine code does not run here; compile it with NVRTC or "
               "cudaxx-embed, load its PTX, or give it a stand-in with register_kernel");
  }
  if (function.code == nullptr) return found->second;
  const auto& declared = function.code->signature.arguments;
  const auto& given = found->second->parameters;
  if (declared.size() != given.size()) {
    refuse(CUDA_ERROR_INVALID_VALUE, format("kernel %s has %zu parameters but its stand-in has %zu",
                                            function.name.c_str(), declared.size(), given.size()));
  }
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (declared[i].size == given[i].size) continue;
    refuse(CUDA_ERROR_INVALID_VALUE, format("parameter %zu of kernel %s has %zu bytes but its stand-in's has %zu", i,
                                            function.name.c_str(), std::size_t{declared[i].size}, given[i].size));
  }
  return found->second;
}

/// How far a kernel reaches from a pointer is unknown, so only the first byte takes part in race detection.
void read_arguments(Launch& launch, void* const* arguments) {
  for (const KernelParameter& parameter : launch.stand_in->parameters) {
    const auto* value = &out(static_cast<const std::byte*>(out(arguments)));
    ++arguments;
    launch.values.emplace_back(value, value + parameter.size);
    if (!parameter.is_pointer) continue;
    Address address = 0;
    std::memcpy(&address, value, sizeof address);
    address = address_from_kernel(address);
    if (auto allocation = allocation_around(address)) {
      if (parameter.writes && allocation->read_only) {
        refuse(CUDA_ERROR_INVALID_VALUE,
               format("kernel %s writes memory that is registered read-only", launch.function->name.c_str()));
      }
      launch.pointers.push_back({std::move(allocation), Region::bytes(address, 1), parameter.writes});
    }
  }
}

}  // namespace

std::map<std::string, std::shared_ptr<StandIn>>& stand_ins() {
  static auto* const instance = new std::map<std::string, std::shared_ptr<StandIn>>;
  return *instance;
}

Work stand_in_work(const std::shared_ptr<Function>& function, const LaunchShape& shape, void** arguments) {
  const auto launch =
      std::make_shared<Launch>(Launch{shape, stand_in_for(*function), function, function->module.lock()});
  read_arguments(*launch, arguments);
  return {.uses = launch->pointers, .run = [launch] { Running(*launch).run(); }, .code = launch->module};
}

}  // namespace cudaxx::emulator
