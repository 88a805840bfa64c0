#include "emulator/model/interpreted.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "emulator/ptx/scheduler/run.hpp"

namespace cudaxx::emulator {
namespace {

/// The emulator's memory, as one launch may reach it.
class ReachableMemory : public ptx::DeviceMemory {
 public:
  ReachableMemory(const MemoryView& view, const Context& context) : view_(view), context_(context) {}

  std::optional<ptx::Segment> find(Address pointer) override {
    const auto allocation = holder_of(pointer);
    if (!allocation || !is_reachable(*allocation, context_)) return {};
    const Address start = address_for_kernels(*allocation, allocation->address);
    found_[start] = allocation;
    std::byte* const data = allocation->bytes(Region::bytes(allocation->address, 1));
    return ptx::Segment{start, allocation->size, data, allocation->written(), allocation->read_only};
  }

  std::string explain(Address pointer) override {
    constexpr Address near = 4096;
    if (const auto allocation = holder_of(pointer)) {
      return format("which is on device %d, to which device %d has no peer access", allocation->device,
                    context_.device);
    }
    for (Address distance = 1; distance <= near; ++distance) {
      for (const auto& allocation : {holder_of(pointer - distance), holder_of(pointer + distance)}) {
        if (!allocation) continue;
        return format("at byte %" PRId64 " of an allocation, which has %zu bytes",
                      static_cast<std::int64_t>(pointer - address_for_kernels(*allocation, allocation->address)),
                      allocation->size);
      }
    }
    return is_device_address(pointer) ? "which was freed, or is far outside any allocation"
                                      : "which is not memory that a device can reach";
  }

  void prepare(const ptx::Segment& segment, std::size_t offset, std::size_t size) override {
    Allocation& allocation = *found_[segment.address];
    allocation.bytes(Region::bytes(allocation.address + offset, size));
  }

  std::vector<Touched> touched(std::vector<ptx::Footprint> footprints) {
    std::vector<Touched> all;
    for (auto& [start, of_effect] : footprints) {
      const auto& allocation = found_[start];
      for (std::size_t effect = 0; effect < of_effect.size(); ++effect) {
        std::vector<ptx::Range>& ranges = of_effect[effect];
        if (ranges.empty()) continue;
        for (ptx::Range& range : ranges)
          range = {range.begin - start + allocation->address, range.end - start + allocation->address};
        const Region hull = Region::bytes(ranges.front().begin, ranges.back().end - ranges.front().begin);
        all.push_back({allocation,
                       {hull, static_cast<ptx::Effect>(effect),
                        std::make_shared<const std::vector<ptx::Range>>(std::move(ranges))}});
      }
    }
    return all;
  }

 private:
  std::shared_ptr<Allocation> holder_of(Address pointer) const { return view_.at(address_from_kernel(pointer)); }

  const MemoryView& view_;
  const Context& context_;
  std::map<Address, std::shared_ptr<Allocation>> found_;
};

/// Memory that only one launch knows of.
std::shared_ptr<Allocation> make_grid_barrier(const std::shared_ptr<Context>& context) {
  constexpr std::size_t size = 8;
  auto barrier = allocate(MemoryKind::module_global, size, context);
  std::fill_n(use("the barrier", Region::bytes(barrier->address, size), true).bytes(), size, std::byte{0});
  return barrier;
}

CUresult status_of(const ptx::Outcome& outcome) {
  using Kind = ptx::Report::Kind;
  if (outcome.end == ptx::Outcome::End::finished) return CUDA_SUCCESS;
  if (outcome.end == ptx::Outcome::End::failed_assertion) return CUDA_ERROR_ASSERT;
  switch (outcome.reports.back().kind) {
    case Kind::out_of_bounds: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case Kind::misaligned: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case Kind::deadlock: return CUDA_ERROR_LAUNCH_TIMEOUT;
    default: return CUDA_ERROR_LAUNCH_FAILED;
  }
}

/// A fault is also printed, since the program sees only a lost context.
void publish_outcome(const ptx::Outcome& outcome) {
  constexpr std::size_t most_reports = 256;
  std::fwrite(outcome.printed.data(), 1, outcome.printed.size(), stdout);
  if (!outcome.printed.empty()) std::fflush(stdout);
  KernelLog& log = kernel_log();
  log.thread_instructions += outcome.thread_instructions;
  for (const ptx::Report& report : outcome.reports) {
    const bool is_new = std::ranges::count(log.reports, report.description, &ptx::Report::description) == 0;
    if (is_new && log.reports.size() < most_reports) log.reports.push_back(report);
  }
  if (const CUresult status = status_of(outcome); status != CUDA_SUCCESS)
    refuse(status, outcome.reports.back().description);
}

}  // namespace

KernelLog& kernel_log() {
  static auto* const instance = new KernelLog;
  return *instance;
}

Work interpreted_work(const Function& function, const LaunchShape& shape, LaunchOptions options, void** arguments) {
  if (!function.needs.unsupported.empty()) {
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "kernel " + function.name + " uses " + function.needs.unsupported +
               ", which the emulator lacks; run it on a GPU, or give it a stand-in with register_kernel");
  }
  std::vector<std::byte> parameters;
  for (const ptx::Slot& slot : function.code->signature.arguments) {
    parameters.resize(slot.offset + slot.size);
    std::copy_n(&out(static_cast<const std::byte*>(out(arguments))), slot.size, parameters.begin() + slot.offset);
    ++arguments;
  }
  const auto module = function.module.lock();
  const std::uint32_t kernel = module->program->kernels.at(function.name);
  const auto interpret = [=](const MemoryView& view) mutable {
    const Settings& settings = state().settings;
    ReachableMemory memory(view, *module->context);
    const auto barrier = options.is_cooperative ? make_grid_barrier(module->context) : nullptr;
    ptx::Outcome outcome =
        ptx::run({*module->program, kernel, shape.grid, shape.block, shape.shared_bytes, parameters,
                  options.overlaps_previous, settings.schedule_seed, settings.step_budget,
                  barrier ? barrier->address : 0, static_cast<unsigned>(multiprocessor().threads / limits::warp_size)},
                 memory);
    if (barrier) withdraw(*barrier);
    publish_outcome(outcome);
    for (const auto& [handle, value] : outcome.conditions) set_condition(handle, static_cast<unsigned>(value));
    return memory.touched(std::move(outcome.footprints));
  };
  return {.code = module, .interpret = interpret};
}

}  // namespace cudaxx::emulator
