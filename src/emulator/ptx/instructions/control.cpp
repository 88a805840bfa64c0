#include "emulator/ptx/instructions/control.hpp"

#include "emulator/ptx/instructions/asynchronous.hpp"
#include "emulator/ptx/instructions/built_ins.hpp"
#include "emulator/ptx/instructions/cluster.hpp"
#include "emulator/ptx/instructions/collective.hpp"
#include "emulator/ptx/instructions/decoder.hpp"
#include "emulator/ptx/names.hpp"

namespace cudaxx::emulator::ptx {
namespace {

using Carried = std::vector<CarriedByte>;

std::uint32_t frame_base(const Thread& thread) { return thread.frames.empty() ? 0 : thread.frames.back().base; }

void append_number(Carried& bytes, Bits value, std::size_t size, bool is_written) {
  for (std::size_t i = 0; i < size; ++i, value >>= 8U) bytes.push_back({static_cast<std::byte>(value), is_written});
}

/// The bytes of slots of the lane's innermost function, one after another. `like` gives their sizes.
Carried read_slots(Warp& warp, unsigned lane, std::span<const Slot> slots, std::span<const Slot> like) {
  const Thread& thread = warp.threads[lane];
  Carried bytes;
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const Slot& slot = slots[i];
    if (slot.operand) {
      append_number(bytes, warp.in(*slot.operand)[lane], like[i].size, !has(warp.unwritten(*slot.operand), lane));
      continue;
    }
    const Place place = warp.stacks.place(lane, frame_base(thread) + slot.offset, like[i].size);
    for (unsigned byte = 0; byte < like[i].size; ++byte) bytes.push_back(place.after(byte).get());
  }
  return bytes;
}

/// The reverse.
void write_slots(Warp& warp, unsigned lane, std::span<const Slot> slots, std::span<const Slot> like,
                 std::span<const CarriedByte> bytes) {
  const Thread& thread = warp.threads[lane];
  for (std::size_t i = 0; i < slots.size(); bytes = bytes.subspan(like[i++].size)) {
    const Slot& slot = slots[i];
    const auto own = bytes.first(like[i].size);
    if (slot.operand) {
      warp.out(*slot.operand)[lane] = number_in(own);
      warp.mark(*slot.operand, only(lane), std::ranges::none_of(own, &CarriedByte::is_written) ? all_lanes : 0);
      continue;
    }
    const Place place = warp.stacks.place(lane, frame_base(thread) + slot.offset, like[i].size);
    for (unsigned byte = 0; byte < own.size(); ++byte) place.after(byte).put(own[byte]);
  }
}

const Function& callee_at(Warp& warp, const Instruction& call, unsigned lane, Address address) {
  const auto& functions = warp.grid.program.functions;
  if (address - layout::functions >= functions.size() || functions[address - layout::functions].is_kernel) {
    warp.fail(Report::Kind::out_of_bounds, call, lane, "calls through a pointer that is no function's");
  }
  const Function& callee = functions[address - layout::functions];
  const auto& given = call.details_as<Signature>();
  if (given.arguments.size() != callee.signature.arguments.size() ||
      given.results.size() > callee.signature.results.size()) {
    warp.fail(Report::Kind::trap, call, lane,
              "calls " + readable_name(callee.name) + " with the wrong number of arguments");
  }
  if (!callee.is_defined && !is_built_in(callee))
    warp.fail(Report::Kind::trap, call, lane,
              "calls " + readable_name(callee.name) + ", which the module does not define");
  return callee;
}

void run_built_in(Warp& warp, const Instruction& call, unsigned lane, const Function& callee,
                  std::span<const CarriedByte> bytes) {
  std::vector<Bits> arguments;
  for (const Slot& slot : callee.signature.arguments) {
    arguments.push_back(number_in(bytes.first(slot.size)));
    bytes = bytes.subspan(slot.size);
  }
  const Bits result = call_built_in(warp, call, lane, callee, std::move(arguments));
  Carried results;
  for (const Slot& slot : callee.signature.results) append_number(results, result, slot.size, true);
  write_slots(warp, lane, call.details_as<Signature>().results, callee.signature.results, results);
}

/// The driver makes room for the frames that it can size in advance, so only those of a recursion count against the
/// context's limit. A GPU's frame holds at least the local variables and where to return to.
std::size_t recursion_bytes_after(const Warp& warp, const Instruction& call, unsigned lane, const Function& callee,
                                  bool recurses) {
  const auto& frames = warp.threads[lane].frames;
  const std::size_t bytes =
      (frames.empty() ? 0 : frames.back().recursion_bytes) + (recurses ? callee.local_bytes + sizeof(Address) : 0);
  if (bytes <= warp.grid.launch.stack_limit) return bytes;
  warp.fail(Report::Kind::out_of_bounds, call, lane,
            "overflows its stack of " + std::to_string(warp.grid.launch.stack_limit) + " bytes, " +
                std::to_string(frames.size() + 1) +
                " calls deep; cudaLimitStackSize or CU_LIMIT_STACK_SIZE raises that");
}

void push_frame(Warp& warp, const Instruction& call, unsigned lane, std::uint32_t function) {
  constexpr std::size_t deepest = 4096;
  constexpr std::uint32_t alignment = 64;  // One word of the map of written bytes.
  const auto& functions = warp.grid.program.functions;
  Thread& thread = warp.threads[lane];
  const auto end_of = [&](std::uint32_t base, std::uint32_t of) {
    return static_cast<std::uint32_t>(base + functions[of].frame.size() + alignment - 1) / alignment * alignment;
  };
  const bool recurses = std::ranges::find(thread.frames, function, &Thread::Frame::function) != thread.frames.end();
  Thread::Frame frame{&call,
                      function,
                      end_of(frame_base(thread), call.function),
                      recursion_bytes_after(warp, call, lane, functions[function], recurses),
                      {}};
  const std::uint32_t end = end_of(frame.base, function);
  if (thread.frames.size() == deepest || end > layout::stack_bytes)
    warp.fail(Report::Kind::out_of_bounds, call, lane,
              "overflows its stack, which on the emulator holds 4096 calls and 512 KiB at most");
  warp.stacks.forget(lane, frame.base, end);

  warp.enter(function);
  if (recurses) {
    for (std::uint32_t row = 0; row < functions[function].register_count; ++row) {
      frame.outer_registers.emplace_back(warp.current->rows[row][lane], has(warp.current->unwritten[row], lane));
    }
  }
  warp.out(frame_register)[lane] = layout::local + frame.base;
  thread.frames.push_back(std::move(frame));
  warp.jump(lane, functions[function].entry);
}

void end_threads(Warp& warp, const Instruction& instruction, Lanes lanes) {
  finish_all_copies(warp, lanes);
  warp.alive &= ~lanes;
  warp.grid.tell(&Observer::ended, warp, instruction, lanes);
  stop_waiting_for_ended(warp);
  open_if_complete(warp.grid, warp.block.cluster);
}

void return_from_function(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Function& function = warp.grid.program.functions[instruction.function];
  if (function.is_kernel) return end_threads(warp, instruction, lanes);
  for_each_lane(lanes, [&](unsigned lane) {
    Thread& thread = warp.threads[lane];
    warp.enter(instruction.function);
    const Carried results = read_slots(warp, lane, function.signature.results, function.signature.results);
    const Thread::Frame frame = std::move(thread.frames.back());
    thread.frames.pop_back();
    for (std::uint32_t row = 0; const auto& [value, is_unwritten] : frame.outer_registers) {
      warp.current->rows[row][lane] = value;
      warp.mark({row++, false}, only(lane), is_unwritten ? all_lanes : 0);
    }
    warp.enter(frame.call->function);
    write_slots(warp, lane, frame.call->details_as<Signature>().results, function.signature.results, results);
    warp.jump(lane, warp.grid.number_of(*frame.call) + 1);
  });
}

/// A loop that polls memory and changes none waits for another thread, so that must run. One that does change memory
/// may be waiting too, and gives way now and then.
void yield_if_waiting(Warp& warp, Lanes lanes) {
  constexpr unsigned busy_polls_a_turn = 64;
  Warp::Activity& activity = warp.activity;
  if (activity.polled && (!activity.changed || ++activity.busy_polls % busy_polls_a_turn == 0)) warp.yielding |= lanes;
  activity.polled = activity.changed = false;
}

void go_to(Warp& warp, const Instruction& from, Lanes lanes, std::uint32_t target) {
  const Warp::Position position = (warp.positions[first_of(lanes)] & ~low_mask(32)) | target;
  for_each_lane(lanes, [&](unsigned lane) { warp.positions[lane] = position; });
  if (target <= warp.grid.number_of(from)) yield_if_waiting(warp, lanes);
}

}  // namespace

void branch(Warp& warp, const Instruction& instruction, Lanes lanes) {
  go_to(warp, instruction, lanes, instruction.details_as<Branch>().target);
}

void branch_by_table(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& table = warp.grid.program.jump_tables[instruction.details_as<TableBranch>().table];
  warp.decide(instruction, instruction.in(0), lanes, "a branch");
  for_each_lane(lanes, [&](unsigned lane) {
    const Bits index = u32.truncate(warp.in(instruction.in(0))[lane]);
    if (index >= table.size())
      warp.fail(Report::Kind::out_of_bounds, instruction, lane, "jumps past the end of a table of branches");
    go_to(warp, instruction, only(lane), table[index]);
  });
}

void call_function(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const Program& program = warp.grid.program;
  warp.decide(instruction, instruction.in(0), lanes, "a call");
  for_each_lane(lanes, [&](unsigned lane) {
    warp.enter(instruction.function);
    const Function& callee = callee_at(warp, instruction, lane, warp.in(instruction.in(0))[lane]);
    const auto& formals = callee.signature.arguments;
    const Carried arguments = read_slots(warp, lane, instruction.details_as<Signature>().arguments, formals);
    if (is_built_in(callee)) return run_built_in(warp, instruction, lane, callee, arguments);
    push_frame(warp, instruction, lane, static_cast<std::uint32_t>(&callee - program.functions.data()));
    write_slots(warp, lane, formals, formals, arguments);
  });
}

void refuse_instruction(Warp& warp, const Instruction& instruction, Lanes lanes) {
  warp.fail(Report::Kind::trap, instruction, first_of(lanes),
            "is in a function that cannot run here: it uses " +
                warp.grid.program.functions[instruction.function].unsupported);
}

Handler decode_control(Decoder& d) {
  if (d.is({"ret", "exit"})) {
    d.take("uni");
    d.instruction.transfers_control = true;
    return d.name == "ret" ? return_from_function : end_threads;
  }
  if (d.is({"trap", "brkpt"})) {
    d.instruction.transfers_control = true;
    return [](Warp& warp, const Instruction& instruction, Lanes lanes) {
      warp.fail(Report::Kind::trap, instruction, first_of(lanes), "traps");
    };
  }
  if (d.name == "nanosleep") {
    d.take_type();
    d.take_inputs(0, 1);
    return [](Warp& warp, const Instruction& instruction, Lanes lanes) {
      warp.grid.clock += u32.truncate(warp.in(instruction.in(0))[first_of(lanes)]);
      warp.activity.polled = true;
    };
  }
  if (d.name == "griddepcontrol") {
    // The previous kernel has always ended, so there is nothing to let start early, or to wait for.
    if (d.choose({"launch_dependents", "wait"}) == 0) return do_nothing;
    return [](Warp& warp, const Instruction&, Lanes lanes) {
      warp.grid.tell(&Observer::awaited_previous_kernel, warp, lanes);
    };
  }
  if (!d.is({"prefetch", "prefetchu", "applypriority", "createpolicy", "pmevent"})) return nullptr;
  // These only advise the caches or the profiler.
  d.ignore_cache_hints();
  while (d.take_any({"global", "local", "fractional", "range", "cvt", "mask", "b64", "tensormap", "const", "param"}))
    continue;
  return do_nothing;
}

}  // namespace cudaxx::emulator::ptx
