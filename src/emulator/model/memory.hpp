// Allocations and the address space. Device addresses lie where no host page can, and are never reused.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <set>
#include <vector>

#include "emulator/model/region.hpp"
#include "emulator/model/state.hpp"
#include "emulator/model/timeline.hpp"

namespace cudaxx::emulator {

struct Pool : Object {
  std::size_t limit = 0;  ///< 0 for none.
  std::uint64_t release_threshold = 0;
  std::uint64_t used = 0;
  std::uint64_t used_high = 0;
  std::uint64_t reserved = 0;
  std::uint64_t reserved_high = 0;
  std::map<CUmemPool_attribute, int> reuse_policies;
  std::set<int> peers;

  void trim(std::uint64_t keep);
};

enum class MemoryKind { device, stream_ordered, module_global, mapped, managed, pinned, registered };

/// What an operation did to an allocation, kept until the host has waited for it.
struct Access {
  std::shared_ptr<Timeline> stream;
  Tick tick;
  const char* operation;
  Reach reach;
  std::string_view kernel{};
};

struct Allocation {
  MemoryKind kind = MemoryKind::device;
  Address address = 0;
  std::size_t size = 0;
  int device = 0;
  std::shared_ptr<Context> context;  ///< Null for what outlives contexts: stream-ordered memory, and managed variables.
  std::shared_ptr<Pool> pool;
  bool in_graph = false;
  bool read_only = false;
  bool is_managed_variable = false;
  unsigned host_flags = 0;
  bool live = false;  ///< Whether new work may use it.
  std::vector<Access> history;

  bool on_host() const { return kind >= MemoryKind::managed; }

  /// The host's copy of a region. Device memory is made, and poisoned, when first touched.
  std::byte* bytes(const Region& region);

  /// Notes that all from the region's first byte to its last has been written.
  void mark_written(const Region& region);
  /// One bit for each byte of device memory, set once it has been written. Null for memory on the host.
  std::uint64_t* written();

  /// Forgets the contents, so that work that comes too late sees poison.
  void discard();

  /// Makes room for mapped memory to grow. If the host has none, nothing changes.
  void reserve(std::size_t new_size);
  /// Changes the size of mapped memory that is not published, within its room. What it gains is poison.
  void resize(std::size_t new_size) noexcept;

  /// Makes poisoned host memory and takes its address.
  void place_on_host();

 private:
  std::size_t room() const { return std::max(size, largest_size_); }

  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  std::unique_ptr<std::byte, Free> storage_;
  std::unique_ptr<std::uint64_t, Free> written_;
  std::vector<bool> touched_;
  std::size_t largest_size_ = 0;  ///< The storage never shrinks, since late work may still use it.
};

/// An operand of an operation.
struct Use {
  std::shared_ptr<Allocation> allocation;
  Region region;
  bool writes = false;

  std::byte* bytes() const {
    if (writes) allocation->mark_written(region);
    return allocation->bytes(region);
  }
};

inline Address address_of(const void* pointer) { return reinterpret_cast<Address>(pointer); }
bool is_device_address(Address address);

/// The address at which kernels find `address` of pinned or registered memory.
Address address_for_kernels(const Allocation& allocation, Address address);

/// The reverse: what a kernel's pointer refers to. It is 1, which nothing holds, for an address that only the host has.
Address address_from_kernel(Address pointer);

/// Takes device addresses that nothing has had, or fails with `CUDA_ERROR_OUT_OF_MEMORY`.
Address take_addresses(std::size_t size, std::size_t multiple_of);

/// Makes a live allocation, or fails with `CUDA_ERROR_OUT_OF_MEMORY`. Only registered memory brings its own address.
std::shared_ptr<Allocation> allocate(MemoryKind kind, std::size_t size, const std::shared_ptr<Context>& context,
                                     std::shared_ptr<Pool> pool = nullptr, Address registered = 0);

/// Enters an allocation in the address space and in its device's accounts, or takes it out.
void publish(const std::shared_ptr<Allocation>& allocation);
void withdraw(Allocation& allocation);

const std::map<Address, std::shared_ptr<Allocation>>& allocations();

/// The live allocation that holds `address`, or null.
std::shared_ptr<Allocation> allocation_at(Address address);

/// The allocations as a kernel that is enqueued now will find them. Those that are freed later stay for it.
class MemoryView {
 public:
  MemoryView();
  ~MemoryView();
  MemoryView(const MemoryView&) = delete;
  MemoryView& operator=(const MemoryView&) = delete;

  std::shared_ptr<Allocation> at(Address address) const;

 private:
  std::uint64_t frees_before_;
};

/// Checks that an operand lies within one live allocation; refuses with `CUDA_ERROR_INVALID_VALUE` if not.
Use use(const char* name, const Region& region, bool writes);

/// Whether a region starts in a live allocation, and ends beyond it.
bool overruns(const Region& region);

bool is_reachable(const Allocation& memory, const Context& context);

/// Checks that code running in `context` can reach an operand.
void require_reachable(const char* name, const Use& operand, const Context& context);

std::vector<std::shared_ptr<Pool>>& pools();
std::size_t free_memory(int device);

/// Gives back what the pools hold beyond their thresholds, as the driver does at each wait.
void release_idle_memory();

}  // namespace cudaxx::emulator
