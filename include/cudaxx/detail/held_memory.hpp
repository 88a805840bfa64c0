#pragma once

// What every owner of memory holds.

#include <cudaxx/detail/memory.hpp>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace cudaxx::detail {

class Marks;

/// Memory that device work may use. A derived class gives it back, once its owner and every graph that uses it have let
/// go, and all work on it has ended.
struct CUDAXX_EXPORT HeldMemory {
  enum class Kind : unsigned char {
    pooled,    ///< It is freed in order on its stream, with no wait.
    separate,  ///< No other `HeldMemory` has its addresses.
    aliased,   ///< Another may.
  };

  /// Memory that is the stream's own: its work there need not be followed.
  HeldMemory(const Stream& own, Kind of_kind) noexcept;
  /// Memory that has no stream of its own.
  explicit HeldMemory(Device on) noexcept;
  HeldMemory(const HeldMemory&) = delete;
  HeldMemory& operator=(const HeldMemory&) = delete;
  virtual ~HeldMemory();

  struct CUDAXX_EXPORT Drop {
    void operator()(HeldMemory* memory) const noexcept;
  };
  using Owner = std::unique_ptr<HeldMemory, Drop>;

  /// Lets calls find it by any address among its first `length` bytes. `data` must be set.
  void publish(std::size_t length);

  /// What really holds the memory, if this only stands for it. A graph keeps that too.
  [[nodiscard]] virtual std::shared_ptr<void> container() const noexcept { return nullptr; }

  Stream stream;
  const Residence device;
  void* data = nullptr;
  std::size_t size = 0;  ///< In elements.

  // The rest is the library's; see src/driver/memory/held_memory.hpp.
  Kind kind;
  int keepers = 1;                ///< Its owner, and each graph.
  std::size_t bytes = 0;          ///< 0 unless it is published.
  std::size_t slot = 0;           ///< Its place among the memory that no look-up has sorted yet.
  std::uint64_t born = 0;         ///< The tick of its allocation on `stream`, or 0 if that was no work.
  std::unique_ptr<Marks> guests;  ///< The latest call on it of each other stream.
  std::vector<Stream> declared;   ///< By `used_on`: any of their work may use it.
};

enum class HostMemory { pinned, managed };

CUDAXX_EXPORT Result<HeldMemory::Owner> allocate_device(const Stream& stream, std::size_t size,
                                                        std::size_t element_size);
CUDAXX_EXPORT Result<HeldMemory::Owner> allocate_host(const DeviceContext& context, HostMemory kind, std::size_t size,
                                                      std::size_t element_size);
CUDAXX_EXPORT Result<HeldMemory::Owner> register_host(const DeviceContext& context, const void* data, std::size_t size,
                                                      std::size_t element_size);

/// These two take null for an owner that was moved from.
CUDAXX_EXPORT Result<void> used_on(HeldMemory* memory, const Stream& other);
CUDAXX_EXPORT const Stream& stream_of(const HeldMemory* memory) noexcept;

/// The members that all owners of elements share.
template <class T>
class HeldElements {
 public:
  using value_type = std::remove_const_t<T>;

  /// The address, for kernels and raw calls.
  [[nodiscard]] T* data() & noexcept { return address(); }
  [[nodiscard]] const T* data() const& noexcept { return address(); }
  void data() const&& = delete;
  [[nodiscard]] std::size_t size() const noexcept { return state_ ? state_->size : 0; }
  [[nodiscard]] std::size_t size_bytes() const noexcept { return size() * sizeof(T); }
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }

  /// Says that work on `other` uses this memory through a pointer that cudaxx cannot see: one inside a struct or a
  /// tensor map, or given to a raw call. Later work on `other` then follows the allocation, and the free follows all
  /// that `other` holds when the owner is dropped. If `other` is being captured, the graph keeps the memory.
  Result<void> used_on(const Stream& other) { return detail::used_on(state_.get(), other); }

 protected:
  explicit HeldElements(HeldMemory::Owner memory) noexcept : state_(std::move(memory)) {}
  /// Null once it is moved from.
  [[nodiscard]] HeldMemory* memory() const noexcept { return state_.get(); }
  [[nodiscard]] T* address() const noexcept { return state_ ? static_cast<T*>(state_->data) : nullptr; }

 private:
  HeldMemory::Owner state_;
};

}  // namespace cudaxx::detail
