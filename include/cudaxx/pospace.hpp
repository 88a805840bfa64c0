#pragma once

/// @file
/// Proof-of-space record encoding.
///
/// ```cpp
/// std::vector<std::uint8_t> record(pospace::record_size);
/// static bool used[pospace::s_bucket_count];
/// auto encoder = CUDAXX_TRY(pospace::Encoder::create(device));
/// CUDAXX_TRY(encoder.generate_and_encode_pospace(pospace::Seed{}, record, used));
/// ```

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <iosfwd>
#include <memory>
#include <span>

#include <cudaxx/device.hpp>
#include <cudaxx/error.hpp>
#include <cudaxx/export.hpp>

/// Proof-of-space record encoding in the Autonomys format. Link `cudaxx-pospace`.
namespace cudaxx::pospace {

/// Determines the proofs. Every value is valid.
using Seed = std::array<std::uint8_t, 32>;

/// The bytes in a record: 32768 chunks of 32, each a big-endian number below BLS12-381's scalar field modulus.
inline constexpr std::size_t record_size = std::size_t{1} << 20;
/// The number of `used` flags: one for each s-bucket.
inline constexpr std::size_t s_bucket_count = 65536;

/// One record of a batch, with the arguments of the single call.
struct Job {
  Seed seed;
  std::span<std::uint8_t> record;
  std::span<bool> used;
};

/// Told, on the calling thread, how many jobs of a batch are done.
using Progress = std::function<void(std::size_t done)>;

namespace detail {
class Pipeline;
}

/// Encodes records on one GPU. Move-only; owns about 260 MiB of device memory, and serves one thread at a time.
class CUDAXX_EXPORT Encoder {
 public:
  /// Loads the kernels, allocates all that encoding needs, and tries it on one record.
  ///
  /// Fails with `Errc::not_supported` in a library built without nvcc.
  static Result<Encoder> create(Device device);

  Encoder(Encoder&&) noexcept;
  Encoder& operator=(Encoder&&) noexcept;
  ~Encoder();

  /// The device's ordinal; -1 once moved from.
  [[nodiscard]] int id() const noexcept;

  /// Overwrites `record` with its encoding, sets `used[s]` to whether s-bucket s masks a chunk of it, and waits.
  ///
  /// Fails with `Errc::invalid_argument` if a length is wrong, if the two overlap, or if a chunk is not below the
  /// modulus. A seed that outgrows the GPU's tables (none is known) is `Errc::not_supported`; `encode_on_host` takes
  /// any. A failure leaves `record` and `used` untouched.
  Result<void> generate_and_encode_pospace(const Seed& seed, std::span<std::uint8_t> record, std::span<bool> used);

  /// Encodes the jobs in order, copying one while the GPU works on another, and calls `progress` after each.
  ///
  /// Wrong lengths and overlapping buffers are refused before anything is encoded. After any other failure, whose
  /// message names the job, the jobs before it are done and reported, and the rest are untouched. `progress` may
  /// throw to stop the batch in the same way. It must not touch the buffers of jobs not yet done, nor move or destroy
  /// the encoder, and cannot encode with it.
  Result<void> generate_and_encode_pospace(std::span<const Job> jobs, const Progress& progress = {});

 private:
  explicit Encoder(std::unique_ptr<detail::Pipeline> pipeline) noexcept;

  std::unique_ptr<detail::Pipeline> pipeline_;
};

/// Prints `pospace encoder on device 0`.
CUDAXX_EXPORT std::ostream& operator<<(std::ostream& out, const Encoder& encoder);

/// Gives the same output and refusals as `Encoder::generate_and_encode_pospace`, on the calling thread with no GPU.
CUDAXX_EXPORT Result<void> encode_on_host(const Seed& seed, std::span<std::uint8_t> record, std::span<bool> used);

}  // namespace cudaxx::pospace
