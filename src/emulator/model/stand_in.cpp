#include "emulator/model/stand_in.hpp"

#include <cstring>

namespace cudaxx::emulator {
namespace {

/// A launch as it was enqueued.
struct Launch {
  CudaxxEmulatorLaunch shape;
  std::shared_ptr<StandIn> stand_in;
  std::shared_ptr<Function> function;
  std::shared_ptr<Module> module;
  std::vector<std::vector<std::byte>> values{};
  std::vector<Use> pointers{};
};

/// A launch while its stand-in runs.
struct Running : CudaxxEmulatorLaunch {
  const Launch& launch;
  CUresult status = CUDA_SUCCESS;

  static Running& of(CudaxxEmulatorLaunch* base) { return *static_cast<Running*>(base); }

  void* illegal_address(const std::string& problem) {
    complain(format("kernel %s: %s", launch.function->name.c_str(), problem.c_str()));
    status = CUDA_ERROR_ILLEGAL_ADDRESS;
    return nullptr;
  }

  void* rest_of(Allocation& allocation, Address address, std::size_t* size) {
    *size = allocation.address + allocation.size - address;
    allocation.mark_written(Region::bytes(address, *size));  // It may write any of it.
    return allocation.bytes(Region::bytes(allocation.address, allocation.size)) + (address - allocation.address);
  }
};

/// As `allocation_at`, but a pointer may also be just past the end.
std::shared_ptr<Allocation> allocation_around(Address address) {
  auto allocation = allocation_at(address);
  return allocation ? allocation : allocation_at(address - 1);
}

void* memory(CudaxxEmulatorLaunch* base, const void* pointer, std::size_t* size) {
  Running& running = Running::of(base);
  const Address address = address_from_kernel(address_of(pointer));
  *size = 0;
  if (!pointer) return nullptr;
  auto allocation = allocation_around(address);
  // An argument stays valid although a free may have been enqueued behind the launch.
  for (const Use& argument : running.launch.pointers) {
    if (address - argument.allocation->address <= argument.allocation->size) allocation = argument.allocation;
  }
  if (!allocation) return running.illegal_address(format("%p is not live memory that a device can reach", pointer));
  try {
    require_reachable("an argument", {allocation, {}}, *running.launch.module->context);
    return running.rest_of(*allocation, address, size);
  } catch (const Failure&) {
    running.status = CUDA_ERROR_ILLEGAL_ADDRESS;
    return nullptr;
  }
}

void* global(CudaxxEmulatorLaunch* base, const char* name, std::size_t* size) {
  Running& running = Running::of(base);
  const auto& globals = running.launch.module->globals;
  const auto found = globals.find(name);
  *size = 0;
  if (found == globals.end()) return running.illegal_address(format("its module has no variable %s", name));
  return running.rest_of(*found->second, found->second->address, size);
}

void run(Launch& launch) {
  std::vector<void*> arguments;
  arguments.reserve(launch.values.size());
  for (auto& value : launch.values) arguments.push_back(value.data());
  Running running{launch.shape, launch};
  running.arguments = arguments.data();
  running.memory = memory;
  running.global = global;
  running.fault = [](CudaxxEmulatorLaunch* base, int status) {
    Running::of(base).status = static_cast<CUresult>(status);
  };
  launch.stand_in->run(launch.stand_in->closure.get(), &running);
  require(running.status == CUDA_SUCCESS, running.status);
}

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
  for (const CudaxxEmulatorParameter& parameter : launch.stand_in->parameters) {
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

Work stand_in_work(const std::shared_ptr<Function>& function, const CudaxxEmulatorLaunch& shape, void** arguments) {
  const auto launch =
      std::make_shared<Launch>(Launch{shape, stand_in_for(*function), function, function->module.lock()});
  read_arguments(*launch, arguments);
  return {.uses = launch->pointers, .run = [launch] { run(*launch); }, .code = launch->module};
}

}  // namespace cudaxx::emulator
