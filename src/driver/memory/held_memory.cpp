#include "driver/memory/held_memory.hpp"

#include "core/immortal.hpp"
#include "driver/call.hpp"
#include "driver/memory/memory_list.hpp"
#include "driver/memory/visit.hpp"

#include <algorithm>

namespace cudaxx::detail {
namespace {

constexpr const char* what_memory = "a buffer";

Marks& guests_of(HeldMemory& memory) {
  if (!memory.guests) memory.guests = std::make_unique<Marks>();
  return *memory.guests;
}

Mark birth_of(const HeldMemory& memory) {
  return memory.born > 0 ? Mark{Access::state(memory.stream)->timeline, memory.born} : Mark();
}

void give_back(HeldMemory* memory) noexcept;

/// If `stream`, whose `capture_mutex` is held, is being captured, gives `memory` to that graph: a raw call may use it.
bool hand_over_if_captured(HeldMemory* memory, const StreamState& stream) {
  if (!seems_captured(what_memory, stream)) return false;
  keep_for_capture({memory, give_back}, &stream);
  return true;
}

/// Orders the free after every guest, and gives false if a capture has taken the memory instead.
bool see_guests_off(HeldMemory* memory) {
  Marks& guests = guests_of(*memory);
  for (; !memory->declared.empty(); memory->declared.pop_back()) {
    const auto guest = Access::state(memory->declared.back());
    const std::scoped_lock lock(guest->timeline->capture_mutex);
    if (hand_over_if_captured(memory, *guest)) return false;
    guests.add(guest->mark());
    if (!guest->is_owned) anchor_or_wait(what_memory, *guest);
  }
  const auto own = memory->kind == HeldMemory::Kind::pooled ? Access::state(memory->stream) : nullptr;
  for (const Mark& mark : Marks(guests)) {
    if (own && comes_after(*own, mark)) continue;
    const std::scoped_lock lock(mark.timeline->capture_mutex, (own ? own->timeline : mark.timeline)->capture_mutex);
    if (own && hand_over_if_captured(memory, *own)) return false;
    if (is_held_up_by_capture(what_memory, mark)) {
      keep_for_capture({memory, give_back}, mark.timeline->stream);
      return false;
    }
    if (!own || report_release(what_memory, follow(*own, mark))) report_release(what_memory, await(mark));
  }
  return true;
}

/// For memory that has no keeper left.
void give_back(HeldMemory* memory) noexcept {
  if (this_threads_capture != nullptr) return keep_for_capture({memory, give_back});
  if ((memory->guests || !memory->declared.empty()) && !see_guests_off(memory)) return;
  if (const auto own = Access::state(memory->stream)) {
    const std::scoped_lock lock(own->timeline->capture_mutex);
    if (hand_over_if_captured(memory, *own)) return;
    if (memory->kind != HeldMemory::Kind::pooled) {
      wait_before_release(what_memory, *own);
    } else {
      release(what_memory, *own->context,
              [&] { return api::cuMemFreeAsync(device_address(memory->data), own->handle); });
    }
  }
  delete memory;
}

/// Takes one keeper away.
void let_go(HeldMemory* memory) noexcept {
  auto& list = immortal<MemoryList>();
  std::unique_lock lock(list.mutex);
  if (--memory->keepers > 0) return;
  list.remove(*memory);
  lock.unlock();
  give_back(memory);
}

/// The stream that frees memory in place of a borrowed one, whose `capture_mutex` is held.
Result<Stream> heir_of(const Stream& borrowed) {
  std::optional<Stream>& heir = Access::state(borrowed)->heir;
  if (!heir) heir = CUDAXX_TRY(Stream::create(borrowed.context()));
  return *heir;
}

/// For memory whose owner is going. If a graph keeps it longer, a borrowed stream may be destroyed meanwhile, so this
/// is the last that the memory asks of it.
Result<void> leave_if_borrowed(HeldMemory& memory, const Stream& stream) {
  const StreamState* state = Access::state(stream).get();
  if (state == nullptr || state->is_owned) return {};
  const std::scoped_lock no_capture(state->timeline->capture_mutex);
  const bool is_captured = seems_captured(what_memory, *state);
  std::unique_lock lock(immortal<MemoryList>().mutex);
  if (is_captured) ++memory.keepers;
  if (memory.keepers == 1) return {};
  lock.unlock();
  if (is_captured) keep_for_capture({&memory, let_go}, state);
  const Mark end = is_captured ? Mark() : state->mark();
  if (!is_captured) anchor_or_wait(what_memory, *state);
  const Stream own = stream == memory.stream ? CUDAXX_TRY(heir_of(stream)) : memory.stream;
  lock.lock();
  std::erase(memory.declared, stream);
  guests_of(memory).add(end);
  if (own != memory.stream) memory.born = 0;
  memory.stream = own;
  return {};
}

[[gnu::noinline]] void leave_borrowed_streams(HeldMemory& memory) noexcept {
  std::vector<Stream> streams = memory.declared;
  streams.push_back(memory.stream);
  for (const Stream& stream : streams) report_release(what_memory, leave_if_borrowed(memory, stream));
}

}  // namespace

HeldMemory::HeldMemory(const Stream& own, Kind of_kind) noexcept
    : stream(own), device(own.device(), Access::state(own) ? Access::state(own)->home : Home::unknown), kind(of_kind) {}

HeldMemory::HeldMemory(Device on) noexcept : stream(Access::make<Stream>(nullptr)), device(on), kind(Kind::separate) {}

HeldMemory::~HeldMemory() = default;

void HeldMemory::publish(std::size_t length) {
  if (length == 0) return;
  auto& list = immortal<MemoryList>();
  const std::scoped_lock lock(list.mutex);
  list.add(*this);
  bytes = length;
}

void HeldMemory::Drop::operator()(HeldMemory* memory) const noexcept {
  if (memory->bytes == 0) return delete memory;
  if (this_threads_capture != nullptr) return keep_for_capture({memory, let_go});
  const auto& own = Access::state(memory->stream);
  if (!memory->declared.empty() || (own && !own->is_owned)) leave_borrowed_streams(*memory);
  let_go(memory);
}

bool is_held(const void* address) {
  auto& list = immortal<MemoryList>();
  const std::scoped_lock lock(list.mutex);
  bool found = false;
  list.for_each_at(address, [&](const HeldMemory&) { found = true; });
  return found;
}

void keep_memory_at(const void* address, RecordedWork& recording) {
  std::vector<std::shared_ptr<void>> kept;  // It outlives the lock.
  auto& list = immortal<MemoryList>();
  std::unique_lock lock(list.mutex);
  std::vector<Mark> births;
  list.for_each_at(address, [&](HeldMemory& memory) {
    if (!recording.memory.insert(&memory).second) return;
    kept.push_back(memory.container());
    ++memory.keepers;
    kept.emplace_back(&memory, let_go);
    births.push_back(birth_of(memory));
  });
  lock.unlock();
  for (const Mark& birth : births) recording.prerequisites.add(birth);
  for (const auto& resource : kept) {
    if (resource) recording.keep(resource);
  }
}

void visit_memory_at(const void* address, const StreamState& stream, FunctionRef<Tick()> tick, Marks& first) {
  std::vector<Mark> earlier;  // It outlives the lock, under which no timeline may go.
  auto& list = immortal<MemoryList>();
  std::unique_lock lock(list.mutex);
  list.for_each_at(address, [&](HeldMemory& memory) {
    const auto& own = Access::state(memory.stream);
    if (own && own->handle == stream.handle && own->context == stream.context) return;
    Marks& seen = guests_of(memory);
    if (!seen.has(stream.timeline)) earlier.insert(earlier.end(), seen.begin(), seen.end());
    seen.add({stream.timeline, tick()});
    first.add(birth_of(memory));
  });
  lock.unlock();
  // Streams may come and go for as long as the memory lives.
  for (const Mark& mark : earlier) poll_if_gone(mark.timeline);
}

Result<bool> await_uses(HeldMemory& memory) {
  auto& list = immortal<MemoryList>();
  std::unique_lock lock(list.mutex);
  if (memory.keepers > 1) return false;
  Marks uses = guests_of(memory);
  lock.unlock();
  std::vector<Stream> streams = memory.declared;
  streams.push_back(memory.stream);
  for (const Stream& stream : streams) {
    if (CUDAXX_TRY(is_capturing(*Access::state(stream)))) return false;
    uses.add(Access::state(stream)->mark());
  }
  for (const Mark& mark : uses) {
    const std::scoped_lock no_capture(mark.timeline->capture_mutex);
    if (is_held_up_by_capture(what_memory, mark)) return false;
    CUDAXX_TRY(await(mark));
  }
  return true;
}

Result<void> used_on(HeldMemory* memory, const Stream& other) {
  constexpr const char* routine = "used_on";
  if (memory == nullptr) return moved_from(routine, "the buffer");
  const StreamState* guest = CUDAXX_TRY(state_of(routine, other));
  if (memory->bytes == 0) return {};
  CUDAXX_TRY(Visit::begin(routine, *guest, {{memory->data, 1, 1, memory->device}}));
  if (other != memory->stream && std::ranges::count(memory->declared, other) == 0) memory->declared.push_back(other);
  return {};
}

const Stream& stream_of(const HeldMemory* memory) noexcept {
  struct MovedFrom {
    Stream stream = Access::make<Stream>(nullptr);
  };
  return memory != nullptr ? memory->stream : immortal<MovedFrom>().stream;
}

}  // namespace cudaxx::detail
