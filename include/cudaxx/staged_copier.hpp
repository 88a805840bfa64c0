#pragma once

/// @file
/// Fast copies of large ranges of ordinary host memory.
///
/// ```cpp
/// auto copier = CUDAXX_TRY(cudaxx::StagedCopier::create(context));
/// CUDAXX_TRY(copier.upload(stream, host, x));
/// ```

#include <cudaxx/span.hpp>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

namespace cudaxx {

namespace detail {
struct CopierState;
}

/// How a `StagedCopier` divides its work. It holds `threads * chunk_bytes` of pinned memory.
struct StagingOptions {
  unsigned threads = 8;                 ///< The most that one copy uses, the caller's own included.
  std::size_t chunk_bytes = 2U << 20U;  ///< What a thread moves at a time.
};

/// Copies large ranges of ordinary host memory faster than the driver does, by having several threads stage them
/// through pinned chunks. Move-only; serves one thread at a time.
///
/// Its copies follow the rules of `DeviceSpan`'s: they are ordered on the stream, need equal sizes, and wait. The
/// threads last for one copy, and a range under three chunks goes straight to the driver.
class CUDAXX_EXPORT StagedCopier {
 public:
  /// `Errc::invalid_argument` if an option is 0.
  static Result<StagedCopier> create(const DeviceContext& context, StagingOptions options = {});

  StagedCopier(StagedCopier&&) noexcept = default;
  StagedCopier& operator=(StagedCopier&&) noexcept = default;

  /// Copies `host` to a buffer or span. `stream` must be of the copier's context.
  template <DeviceMemory Memory, class T = typename detail::SpanOf<Memory>::element_type>
    requires(!std::is_const_v<T>)
  Result<void> upload(const Stream& stream, std::span<const std::type_identity_t<T>> host, Memory&& device) {
    return transfer(stream, detail::range_of(device.span()), detail::Direction::to_device, host.data(), host.size());
  }
  /// Copies a buffer or span to `host`. `stream` must be of the copier's context.
  template <DeviceMemory Memory, class T = typename detail::SpanOf<Memory>::value_type>
  Result<void> download(const Stream& stream, Memory&& device, std::span<std::type_identity_t<T>> host) {
    return transfer(stream, detail::range_of(device.span()), detail::Direction::to_host, host.data(), host.size());
  }

 private:
  friend struct detail::Access;
  explicit StagedCopier(std::shared_ptr<detail::CopierState> state) noexcept : state_(std::move(state)) {}
  Result<void> transfer(const Stream& stream, detail::DeviceRange device, detail::Direction direction, const void* host,
                        std::size_t host_size);

  std::shared_ptr<detail::CopierState> state_;
};

}  // namespace cudaxx
