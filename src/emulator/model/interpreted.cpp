#include "emulator/model/interpreted.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "emulator/model/coverage.hpp"
#include "emulator/model/launcher.hpp"
#include "emulator/ptx/names.hpp"
#include "emulator/ptx/scheduler/run.hpp"

namespace cudaxx::emulator {
namespace {

/// The emulator's memory, as one launch may reach it.
class ReachableMemory : public ptx::DeviceMemory {
 public:
  ReachableMemory(const MemoryView& view, const Context& context, const std::vector<Touched>& previous)
      : view_(view), context_(context), previous_(previous) {}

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

  bool conflicts_with_previous(const ptx::Segment& segment, ptx::Range offsets, ptx::Effect effect) override {
    const auto& allocation = found_[segment.address];
    return std::ranges::any_of(previous_, [&](const Touched& theirs) {
      if (theirs.allocation != allocation) return false;
      const ptx::Range bytes{allocation->address + offsets.begin, allocation->address + offsets.end};
      const auto ranges = std::make_shared<const std::vector<ptx::Range>>(1, bytes);
      return conflict({Region::bytes(bytes.begin, bytes.end - bytes.begin), effect, ranges}, theirs.reach);
    });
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
  const std::vector<Touched>& previous_;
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

std::string_view word_for(ptx::Report::Kind kind) {
  constexpr std::array<std::string_view, 6> words{"out_of_bounds", "misaligned", "race",
                                                  "uninitialized", "deadlock",   "trap"};
  return words[static_cast<std::size_t>(kind)];
}

/// It lasts as long as the process, since what a kernel did may be remembered after its module has gone.
const std::string& kernel_name(const std::string& symbol) {
  static auto* const names = new std::map<std::string, std::string>;
  const auto found = names->find(symbol);
  return found != names->end() ? found->second : names->emplace(symbol, ptx::readable_name(symbol)).first->second;
}

/// With no launcher to show it, a fault is printed, since the program sees only a lost context.
void publish_outcome(const ptx::Outcome& outcome) {
  constexpr std::size_t most_reports = 256;
  std::fwrite(outcome.printed.data(), 1, outcome.printed.size(), stdout);
  if (!outcome.printed.empty()) std::fflush(stdout);
  add_to_coverage(outcome.lines);
  KernelLog& log = kernel_log();
  log.thread_instructions += outcome.thread_instructions;
  for (const ptx::Report& report : outcome.reports) {
    tell_launcher({word_for(report.kind), report.description, report.key, report.kernel, report.file, report.line});
    const auto is_same = [&](const ptx::Report& known) { return known.is_same_mistake(report); };
    if (log.reports.size() < most_reports && std::ranges::none_of(log.reports, is_same)) log.reports.push_back(report);
  }
  const CUresult status = status_of(outcome);
  if (status == CUDA_SUCCESS) return;
  if (!has_launcher()) complain(outcome.reports.back().description);
  last_refusal() = outcome.reports.back().description;
  throw Failure{status};
}

}  // namespace

KernelLog& kernel_log() {
  static auto* const instance = new KernelLog;
  return *instance;
}

Work interpreted_work(const Function& function, const LaunchShape& shape, LaunchOptions options, void** arguments) {
  if (!function.needs.unsupported.empty()) {
    refuse(CUDA_ERROR_NOT_SUPPORTED,
           "kernel " + kernel_name(function.name) + " uses " + function.needs.unsupported +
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
  const auto threads = static_cast<int>(shape.block[0] * shape.block[1] * shape.block[2]);
  const int resident_blocks =
      limits::multiprocessors * std::max(active_blocks(function, threads, shape.shared_bytes), 1);
  const std::size_t stack_limit = module->context->stack_limit;
  const auto interpret = [=](const MemoryView& view, const std::vector<Touched>& previous) mutable {
    const Settings& settings = state().settings;
    ReachableMemory memory(view, *module->context, previous);
    const auto barrier = options.is_cooperative ? make_grid_barrier(module->context) : nullptr;
    const ptx::Launch launch{
        .program = *module->program,
        .kernel = kernel,
        .grid = shape.grid,
        .block = shape.block,
        .dynamic_shared_bytes = shape.shared_bytes,
        .parameters = parameters,
        .overlaps_previous = options.overlaps_previous && !previous.empty(),
        .seed = settings.schedule_seed,
        .step_budget = settings.step_budget,
        .grid_barrier = barrier ? barrier->address : 0,
        .warps_per_multiprocessor = static_cast<unsigned>(multiprocessor().threads / limits::warp_size),
        .resident_blocks = static_cast<std::size_t>(resident_blocks),
        .stack_limit = stack_limit,
        .cluster = options.cluster,
        .line_map = module->line_map ? &*module->line_map : nullptr};
    ptx::Outcome outcome = ptx::run(launch, memory);
    if (barrier) withdraw(*barrier);
    publish_outcome(outcome);
    for (const auto& [handle, value] : outcome.conditions) set_condition(handle, static_cast<unsigned>(value));
    return memory.touched(std::move(outcome.footprints));
  };
  return {.code = module, .interpret = interpret, .kernel = kernel_name(function.name)};
}

}  // namespace cudaxx::emulator
