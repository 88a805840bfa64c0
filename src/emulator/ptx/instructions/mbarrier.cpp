#include "emulator/ptx/instructions/mbarrier.hpp"

#include <cstring>
#include <set>

#include "emulator/ptx/access.hpp"
#include "emulator/ptx/instructions/asynchronous.hpp"
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

/// The eight bytes of an `mbarrier`, and also the state that an arrival returns.
struct BarrierState {
  static constexpr std::int64_t largest_count = (1 << 20) - 1;

  static BarrierState at(const std::byte* data) {
    BarrierState state{};
    std::memcpy(&state, data, sizeof state);
    return state;
  }

  /// Those that are expected, less those that `complete_tx` has counted. It may be negative.
  std::int64_t bytes() const {
    return std::bit_cast<std::int64_t>(Type{Type::Kind::signed_integer, 23}.extend(byte_count));
  }

  std::uint64_t expected : 20;
  std::uint64_t pending : 20;
  std::uint64_t parity : 1;
  std::uint64_t byte_count : 23;
};

enum class BarrierStep : std::uint8_t { init, inval, arrive, arrive_drop, test_wait, try_wait, expect_tx, complete_tx };

/// Its input is a count of arrivals or of bytes, or what a test waits for.
struct BarrierUse {
  BarrierStep step;
  AddressOperand address{};
  bool by_parity = false;      ///< A test's input is a phase's parity, and not a state.
  bool expects_bytes = false;  ///< An arrival's input counts bytes, and it arrives once.
  bool after_copies = false;   ///< An arrival waits for the thread's `cp.async`s.
  bool counts = true;          ///< An arrival lowers the pending count.
};

std::int64_t bytes_under_way(const Block& block, Address barrier) {
  std::uint64_t bytes = 0;
  if (const auto found = block.deliveries.find(barrier); found != block.deliveries.end()) {
    for (const Delivery& delivery : found->second) bytes += delivery.bytes;
  }
  return static_cast<std::int64_t>(bytes);
}

/// One lane's use of a barrier.
class LaneAtBarrier {
 public:
  LaneAtBarrier(const Access& access, unsigned lane)
      : access_(access), lane_(lane), address_(access.addresses.of_lane[lane]), place_(access.place(lane)) {
    access.require(Area::Kind::shared);
  }

  BarrierState state() const {
    if (!place_.is_written(sizeof(BarrierState))) fail("is not initialised");
    return BarrierState::at(place_.data);
  }

  void initialise(Bits count) const {
    if (count == 0 || count > BarrierState::largest_count) fail("cannot expect " + std::to_string(count) + " arrivals");
    store({count & BarrierState::largest_count, count & BarrierState::largest_count, 0, 0});
    access_.owner->deliveries.erase(address_);
  }

  void invalidate() const {
    state();
    place_.set_written(sizeof(BarrierState), false);
  }

  void expect(std::int64_t bytes) const {
    BarrierState now = state();
    const std::int64_t total = now.bytes() + bytes;
    if (std::abs(total) > BarrierState::largest_count) fail("cannot count " + std::to_string(total) + " bytes");
    now.byte_count = static_cast<Bits>(total) & ((1U << 23U) - 1);
    store(now);
    if (now.bytes() == 0) complete_if_due();
  }

  void arrive(Bits count, bool drops) const {
    BarrierState now = state();
    if (count > 0 && now.pending == 0) fail("has all its arrivals for a phase that nothing has yet waited for");
    if (count > now.pending)
      fail("expects " + std::to_string(now.pending) + " more arrivals, and not " + std::to_string(count));
    if (drops) now.expected = (now.expected - count) & BarrierState::largest_count;
    now.pending = (now.pending - count) & BarrierState::largest_count;
    store(now);
    if (now.bytes() == 0) complete_if_due();
  }

  /// Whether the phase of that parity is over.
  bool test(Bits parity) const {
    if ((parity ^ state().parity) % 2 == 0) complete_if_due();
    const bool is_over = (parity ^ state().parity) % 2 == 1;
    if (!is_over) access_.warp.failed_test = {&access_.instruction, lane_, address_, place_.data};
    return is_over;
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const {
    const Warp& warp = access_.warp;
    warp.fail(Report::Kind::trap, access_.instruction, lane_,
              "uses an mbarrier that " + problem + " (" + warp.grid.shared.describe(address_) + ')');
  }

  void store(BarrierState state) const {
    std::memcpy(place_.data, &state, sizeof state);
    place_.set_written(sizeof state, true);
  }

  void complete_if_due() const {
    const BarrierState now = state();
    if (now.pending != 0) return;
    Block& owner = *access_.owner;
    const std::int64_t bytes = bytes_under_way(owner, address_);
    const auto deliveries = owner.deliveries.find(address_);
    if (bytes > std::max<std::int64_t>(now.bytes(), 0)) {
      fail("expects " + std::to_string(now.bytes()) + " bytes in this phase, but copies bring " +
           std::to_string(bytes) + ", the last from " +
           origin_of(access_.warp.grid.program, *deliveries->second.back().instruction).text);
    }
    if (bytes != now.bytes()) return;
    store({now.expected, now.expected, now.parity == 0 ? 1U : 0U, 0});
    if (deliveries == owner.deliveries.end()) return;
    for (const Delivery& delivery : deliveries->second) {
      for (const Operation operation : delivery.operations)
        access_.warp.grid.tell(&Observer::delivered, owner, address_, operation);
    }
    owner.deliveries.erase(deliveries);
  }

  const Access& access_;
  const unsigned lane_;
  const Address address_;
  const Place place_;
};

constexpr Manner barrier_manner{Purpose::barrier, Effect::updates, sizeof(BarrierState)};

Bits take_step(const LaneAtBarrier& barrier, const BarrierUse& use, Bits input) {
  const Bits count = u32.truncate(input);
  switch (use.step) {
    case BarrierStep::init: barrier.initialise(count); return 0;
    case BarrierStep::inval: barrier.invalidate(); return 0;
    case BarrierStep::expect_tx: barrier.expect(static_cast<std::int64_t>(count)); return 0;
    case BarrierStep::complete_tx: barrier.expect(-static_cast<std::int64_t>(count)); return 0;
    case BarrierStep::test_wait:
    case BarrierStep::try_wait:
      return Bits{barrier.test(use.by_parity ? input : std::bit_cast<BarrierState>(input).parity)};
    case BarrierStep::arrive:
    case BarrierStep::arrive_drop: break;
  }
  if (use.expects_bytes) barrier.expect(static_cast<std::int64_t>(count));
  const auto before = std::bit_cast<Bits>(barrier.state());
  barrier.arrive(!use.counts ? 0 : use.expects_bytes ? 1 : count, use.step == BarrierStep::arrive_drop);
  return before;
}

void use_barrier(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& use = instruction.details_as<BarrierUse>();
  const bool tests = use.step == BarrierStep::test_wait || use.step == BarrierStep::try_wait;
  warp.decide(instruction, use.address.base, lanes, "an address");
  const Addresses addresses = addresses_of(warp, use.address);
  if (use.after_copies) finish_all_copies(warp, lanes);
  if (tests) warp.failed_test.reset();
  Row& results = warp.out(instruction.out(0));
  Manner manner = barrier_manner;
  if (use.step == BarrierStep::init) manner.effect = Effect::writes;
  access_memory(warp, instruction, lanes, addresses, manner, [&](const Access& access) {
    for_each_lane(access.lanes, [&](unsigned lane) {
      const Bits input = instruction.inputs.empty() ? 1 : warp.in(instruction.in(0))[lane];
      results[lane] = take_step(LaneAtBarrier(access, lane), use, input);
    });
  });
  warp.mark(instruction.out(0), lanes, 0);
  if (use.step == BarrierStep::arrive || use.step == BarrierStep::arrive_drop)
    warp.grid.tell(&Observer::arrived, warp, lanes, addresses.of_lane, Arrival::releases);
  if (!tests) return;
  warp.grid.tell(&Observer::passed, warp, lanes_where(lanes, [&](unsigned lane) { return results[lane]; }),
                 addresses.of_lane);
  warp.activity.polled = true;
}

}  // namespace

void deliver(Warp& warp, unsigned lane, Address barrier, Delivery delivery) {
  Manner manner = barrier_manner;
  manner.operation = delivery.operations.back();
  access_address(warp, *delivery.instruction, lane, barrier, manner, [&](const Access& access) {
    LaneAtBarrier(access, lane).state();
    access.owner->deliveries[barrier].push_back(std::move(delivery));
  });
}

std::string describe_failed_tests(const Cluster& cluster) {
  constexpr std::size_t most_described = 3;
  std::set<Address> seen;
  std::deque<std::string> sentences;
  for (const Block& block : cluster.blocks) {
    for (const Warp& warp : block.warps) {
      if (!warp.failed_test || !has(warp.alive, warp.failed_test->lane)) continue;
      const auto& [instruction, lane, barrier, data] = *warp.failed_test;
      if (!seen.insert(barrier % layout::shared_per_block).second) continue;
      const auto state = BarrierState::at(data);
      const std::int64_t bytes = state.bytes() - bytes_under_way(block, barrier);
      // One that lacks only bytes is the likeliest cause.
      sentences.insert(state.pending == 0 ? sentences.begin() : sentences.end(),
                       ". The mbarrier at " + warp.grid.shared.describe(barrier) + " lacks " +
                           std::to_string(state.pending) + " arrivals and " + std::to_string(bytes) +
                           " bytes in its phase of parity " + std::to_string(state.parity) + ", for which " +
                           warp.describe(*instruction, lane) + " waits");
    }
  }
  std::string text;
  for (std::size_t i = 0; i < std::min(sentences.size(), most_described); ++i) text += sentences[i];
  return text;
}

Handler decode_mbarrier(Decoder& d) {
  const bool after_copies = d.name == "cp" && d.take("mbarrier") && d.take("async");
  if (d.name != "mbarrier" && !after_copies) return nullptr;
  if (d.take("pending_count")) {
    d.take_type();
    return computes(d, [](Form, Bits state) { return Bits{std::bit_cast<BarrierState>(state).pending}; });
  }
  BarrierUse use{.step = d.choose<BarrierStep>(
                     {"init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait", "expect_tx", "complete_tx"}),
                 .by_parity = d.take("parity"),
                 .expects_bytes = d.take("expect_tx"),
                 .after_copies = after_copies,
                 .counts = !after_copies || d.take("noinc")};
  const Space space = take_shared_space(d);
  d.take_any({"release", "acquire", "relaxed"});
  for (const char* harmless : {"cta", "cluster", "noComplete", "b64"}) d.take(harmless);
  const std::size_t address = d.argument(0).is_address ? 0 : 1;
  if (address == 1) d.add_outputs(d.argument(0));
  use.address = d.address(d.argument(address), space);
  d.take_inputs(address + 1, 2);
  d.instruction.details = use;
  return use_barrier;
}

}  // namespace cudaxx::emulator::ptx
