#include "emulator/model/memory.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstring>
#include <new>

namespace cudaxx::emulator {
namespace {

// Not canonical on x86-64 and not a user address on AArch64, so the host faults on a dereference.
constexpr Address device_begin = 0x00d0'0000'0000'0000;
constexpr Address device_limit = 0x0100'0000'0000'0000;
/// Where kernels see registered memory on a device that cannot use the host's own pointers.
constexpr Address registered_offset = 0x0200'0000'0000'0000;
constexpr std::size_t alignment = 512;
constexpr std::size_t guard_gap = 4096;
constexpr std::size_t poison_chunk = std::size_t{1} << 16;
constexpr int poison = 0xff;  // NaN in every floating-point type.

struct AddressSpace {
  Address next = device_begin;
  std::map<Address, std::shared_ptr<Allocation>> live;
  std::vector<std::shared_ptr<Pool>> pools;
  std::uint64_t frees = 0;
  std::multiset<std::uint64_t> views;                               ///< The number of frees before each.
  std::map<std::uint64_t, std::shared_ptr<Allocation>> still_seen;  ///< By the number of its free.
};

AddressSpace& space() {
  static auto* const instance = new AddressSpace;
  return *instance;
}

std::size_t round_up(std::size_t size) { return (size + alignment - 1) / alignment * alignment; }

std::byte* host_memory(std::size_t size) {
  void* memory = std::aligned_alloc(alignment, round_up(size));
  if (memory == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(memory);
}

void make_room(const Allocation& allocation) {
  const std::size_t total = state().settings.device_memory;
  const std::size_t size = allocation.size;
  const Pool* pool = allocation.pool.get();
  require(size <= total && device_at(allocation.device).allocated <= total - size, CUDA_ERROR_OUT_OF_MEMORY);
  require(!pool || pool->limit == 0 || pool->used + size <= pool->limit, CUDA_ERROR_OUT_OF_MEMORY);
  if (size <= free_memory(allocation.device) + (pool ? pool->reserved - pool->used : 0)) return;
  for (const auto& other : pools()) {
    if (other->device == allocation.device) other->trim(0);
  }
}

}  // namespace

void Pool::trim(std::uint64_t keep) { reserved = std::clamp(keep, used, reserved); }

std::byte* Allocation::bytes(const Region& region) {
  if (on_host()) return reinterpret_cast<std::byte*>(region.address);
  if (!storage_) {
    touched_.assign((room() + poison_chunk - 1) / poison_chunk, false);
    storage_.reset(host_memory(room()));
  }
  const std::size_t offset = region.address - address;
  for (std::size_t chunk = offset / poison_chunk; chunk * poison_chunk < offset + region.extent(); ++chunk) {
    if (touched_[chunk]) continue;
    touched_[chunk] = true;
    std::memset(storage_.get() + chunk * poison_chunk, poison, std::min(poison_chunk, room() - chunk * poison_chunk));
  }
  return storage_.get() + offset;
}

std::uint64_t* Allocation::written() {
  if (on_host()) return nullptr;
  // Until it is written to, this takes no memory.
  if (!written_) written_.reset(static_cast<std::uint64_t*>(std::calloc(room() / 64 + 1, sizeof(std::uint64_t))));
  if (!written_) throw std::bad_alloc();
  return written_.get();
}

void Allocation::mark_written(const Region& region) {
  std::uint64_t* const words = written();
  const std::size_t end = region.address - address + region.extent();
  for (std::size_t bit = region.address - address; words != nullptr && bit < end; bit = (bit / 64 + 1) * 64) {
    const std::uint64_t below_end = end - bit >= 64 ? ~std::uint64_t{0} : (std::uint64_t{1} << (end - bit)) - 1;
    words[bit / 64] |= below_end << bit % 64;
  }
}

void Allocation::discard() {
  if (on_host()) return;
  storage_.reset();
  written_.reset();
}

void Allocation::reserve(std::size_t new_size) {
  if (new_size <= room()) return;
  Allocation larger;
  larger.size = new_size;
  if (written_) std::memcpy(larger.written(), written_.get(), size / 8);
  for (std::size_t offset = 0; storage_ && offset < size; offset += poison_chunk) {
    if (!touched_[offset / poison_chunk]) continue;
    std::memcpy(larger.bytes(Region::bytes(offset, 1)), storage_.get() + offset, poison_chunk);
  }
  storage_ = std::move(larger.storage_);
  written_ = std::move(larger.written_);
  touched_ = std::move(larger.touched_);
  largest_size_ = new_size;
}

void Allocation::resize(std::size_t new_size) noexcept {
  largest_size_ = room();
  for (std::size_t offset = new_size; offset < size; offset += poison_chunk) {
    if (storage_) touched_[offset / poison_chunk] = false;
    if (written_) std::memset(written_.get() + offset / 64, 0, poison_chunk / 8);
  }
  size = new_size;
}

void Allocation::place_on_host() {
  require(size <= Settings{}.device_memory, CUDA_ERROR_OUT_OF_MEMORY);
  storage_.reset(host_memory(size));
  std::memset(storage_.get(), poison, size);
  address = address_of(storage_.get());
}

bool is_device_address(Address address) { return address >= device_begin && address < device_limit; }

Address address_for_kernels(const Allocation& allocation, Address address) {
  const bool moved = allocation.kind == MemoryKind::registered && !state().settings.host_pointer_for_registered_memory;
  return moved ? address + registered_offset : address;
}

Address address_from_kernel(Address pointer) {
  const Address address = pointer & ~registered_offset;
  const auto allocation = allocation_at(address);
  return !allocation || address_for_kernels(*allocation, address) == pointer ? address : 1;
}

Address take_addresses(std::size_t size, std::size_t multiple_of) {
  const Address start = (space().next + multiple_of - 1) / multiple_of * multiple_of;
  require(start < device_limit && size < device_limit - start, CUDA_ERROR_OUT_OF_MEMORY);
  space().next = start + round_up(size) + guard_gap;
  return start;
}

std::shared_ptr<Allocation> allocate(MemoryKind kind, std::size_t size, const std::shared_ptr<Context>& context,
                                     std::shared_ptr<Pool> pool, Address registered) {
  auto allocation = std::make_shared<Allocation>();
  allocation->kind = kind;
  allocation->size = size;
  allocation->device = pool ? pool->device : context->device;
  if (kind != MemoryKind::stream_ordered) allocation->context = context;
  allocation->pool = std::move(pool);
  if (kind == MemoryKind::registered) {
    allocation->address = registered;
  } else if (allocation->on_host()) {
    allocation->place_on_host();
  } else {
    make_room(*allocation);
    allocation->address = take_addresses(size, alignment);
  }
  publish(allocation);
  return allocation;
}

void publish(const std::shared_ptr<Allocation>& allocation) {
  space().live.emplace(allocation->address, allocation);
  allocation->live = true;
  if (!allocation->on_host()) device_at(allocation->device).allocated += allocation->size;
  if (Pool* pool = allocation->pool.get()) {
    pool->used += allocation->size;
    pool->used_high = std::max(pool->used_high, pool->used);
    pool->reserved = std::max(pool->reserved, pool->used);
    pool->reserved_high = std::max(pool->reserved_high, pool->reserved);
  }
}

void withdraw(Allocation& allocation) {
  if (!allocation.live) return;
  const auto entry = space().live.find(allocation.address);
  if (!space().views.empty()) space().still_seen.emplace(space().frees, entry->second);
  ++space().frees;
  allocation.live = false;
  if (!allocation.on_host()) device_at(allocation.device).allocated -= allocation.size;
  if (allocation.pool) allocation.pool->used -= allocation.size;
  space().live.erase(entry);
}

const std::map<Address, std::shared_ptr<Allocation>>& allocations() { return space().live; }

std::shared_ptr<Allocation> allocation_at(Address address) {
  auto after = space().live.upper_bound(address);
  if (after == space().live.begin()) return nullptr;
  const auto& allocation = (--after)->second;
  return address - allocation->address < allocation->size ? allocation : nullptr;
}

MemoryView::MemoryView() : frees_before_(space().frees) { space().views.insert(frees_before_); }

MemoryView::~MemoryView() {
  AddressSpace& all = space();
  all.views.erase(all.views.find(frees_before_));
  all.still_seen.erase(all.still_seen.begin(),
                       all.still_seen.lower_bound(all.views.empty() ? all.frees : *all.views.begin()));
}

std::shared_ptr<Allocation> MemoryView::at(Address address) const {
  if (auto live = allocation_at(address)) return live;
  for (auto freed = space().still_seen.lower_bound(frees_before_); freed != space().still_seen.end(); ++freed) {
    if (address - freed->second->address < freed->second->size) return freed->second;
  }
  return nullptr;
}

Use use(const char* name, const Region& region, bool writes) {
  auto allocation = allocation_at(region.address);
  if (!allocation) {
    const char* problem = is_device_address(region.address) ? "was freed, or lies outside its allocation"
                                                            : "is not memory that a device can reach";
    refuse(CUDA_ERROR_INVALID_VALUE, format("%s (%#" PRIx64 ") %s", name, region.address, problem));
  }
  const std::size_t left = allocation->size - (region.address - allocation->address);
  if (region.extent() > left) {
    refuse(CUDA_ERROR_INVALID_VALUE,
           format("%s spans %" PRIu64 " bytes but its allocation ends after %zu", name, region.extent(), left));
  }
  if (writes && allocation->read_only) refuse(CUDA_ERROR_INVALID_VALUE, format("%s is registered read-only", name));
  return {std::move(allocation), region, writes};
}

bool overruns(const Region& region) {
  const auto allocation = allocation_at(region.address);
  return allocation && region.extent() > allocation->size - (region.address - allocation->address);
}

bool is_reachable(const Allocation& memory, const Context& context) {
  if (memory.on_host() || memory.device == context.device) return true;
  if (memory.kind == MemoryKind::mapped) return false;
  return memory.pool ? memory.pool->peers.contains(context.device) : context.peers.contains(memory.device);
}

void require_reachable(const char* name, const Use& operand, const Context& context) {
  const Allocation& memory = *operand.allocation;
  if (is_reachable(memory, context)) return;
  refuse(CUDA_ERROR_INVALID_VALUE,
         format("%s is on device %d, to which device %d has no peer access", name, memory.device, context.device));
}

std::vector<std::shared_ptr<Pool>>& pools() { return space().pools; }

std::size_t free_memory(int device) {
  std::size_t taken = device_at(device).allocated;
  for (const auto& pool : pools()) {
    if (pool->device == device) taken += pool->reserved - pool->used;
  }
  return state().settings.device_memory - std::min(taken, state().settings.device_memory);
}

void release_idle_memory() {
  for (const auto& pool : pools()) pool->trim(pool->release_threshold);
}

}  // namespace cudaxx::emulator
