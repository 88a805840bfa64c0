#pragma once

#include <cudaxx/detail/held_memory.hpp>

#include <map>
#include <mutex>
#include <vector>

namespace cudaxx::detail {

/// The memory of all owners, by address. Most buffers are never looked up, so each is sorted in only when some is.
class MemoryList {
 public:
  void add(HeldMemory& memory) {
    if (memory.kind == HeldMemory::Kind::aliased) return aliased_.push_back(&memory);
    memory.slot = unsorted_.size();
    unsorted_.push_back(&memory);
  }

  void remove(const HeldMemory& memory) {
    if (memory.kind == HeldMemory::Kind::aliased) {
      std::erase(aliased_, &memory);
    } else if (memory.slot < unsorted_.size() && unsorted_[memory.slot] == &memory) {
      (unsorted_[memory.slot] = unsorted_.back())->slot = memory.slot;
      unsorted_.pop_back();
    } else {
      sorted_.erase(memory.data);
    }
  }

  /// Calls `visit` with each memory that includes `address`.
  template <class Visit>
  void for_each_at(const void* address, const Visit& visit) {
    for (HeldMemory* memory : unsorted_) sorted_[memory->data] = memory;
    unsorted_.clear();
    const auto consider = [&](HeldMemory& memory) {
      const auto offset = reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(memory.data);
      if (offset < memory.bytes) visit(memory);
    };
    if (const auto after = sorted_.upper_bound(address); after != sorted_.begin()) consider(*std::prev(after)->second);
    for (HeldMemory* memory : aliased_) consider(*memory);
  }

  /// Guards the list, and each listed memory's `keepers` and `guests`.
  std::mutex mutex;

 private:
  std::vector<HeldMemory*> unsorted_;
  std::map<const void*, HeldMemory*> sorted_;
  std::vector<HeldMemory*> aliased_;
};

}  // namespace cudaxx::detail
