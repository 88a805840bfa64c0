#pragma once

#include <array>
#include <span>
#include <vector>

#include <cudaxx/buffer.hpp>
#include <cudaxx/event.hpp>
#include <cudaxx/kernel.hpp>
#include <cudaxx/pinned.hpp>
#include <cudaxx/pospace.hpp>
#include <cudaxx/stream.hpp>

#include "layout.hpp"

namespace cudaxx::pospace::detail {

/// The GPU's side of an `Encoder`.
///
/// The tables need only the seed, so their kernels start first. Meanwhile the host checks the record, and a second
/// stream uploads it and computes its parity. The last kernel joins the two and writes straight to host memory.
class Pipeline {
 public:
  static Result<Pipeline> create(Device device, std::span<const std::byte> image, const Limits& limits = {});

  [[nodiscard]] Device device() const noexcept { return table_stream_.device(); }

  /// The batch form of `Encoder::generate_and_encode_pospace`.
  Result<void> run(std::span<const Job> jobs, const Progress& progress = {});

 private:
  struct Kernels {
    Kernel keystream;
    std::vector<Kernel> tables;
    std::vector<Kernel> parity;
    Kernel encode;
  };

  /// What one record in flight has to itself. Two take turns; they share the tables.
  struct Lane {
    PinnedBuffer<Chunk> input;
    DeviceBuffer<Chunk> chunks;
    DeviceBuffer<Scalar> parity;
    PinnedBuffer<Output> output;
    Event parity_ready;
    Event done;
  };

  class Running;

  static Result<Kernels> load_kernels(const DeviceContext& context, std::span<const std::byte> image);
  static Result<Lane> make_lane(const Stream& stream);

  Pipeline(Stream table_stream, Stream record_stream, Kernels kernels, DeviceBuffer<Storage> storage,
           DeviceBuffer<Counters> counters, DeviceBuffer<Twiddles> twiddles, std::array<Lane, 2> lanes,
           const Limits& limits);

  Workspace workspace();
  Result<void> enqueue_tables(const Seed& seed);
  Result<void> enqueue_parity(Lane& lane);
  Result<void> enqueue(const Job& job, Lane& lane);
  Result<void> deliver(const Job& job, const Lane& lane) const;

  Stream table_stream_;
  Stream record_stream_;
  Kernels kernels_;
  DeviceBuffer<Storage> storage_;
  DeviceBuffer<Counters> counters_;
  DeviceBuffer<Twiddles> twiddles_;
  std::array<Lane, 2> lanes_;
  Limits limits_;
  bool running_ = false;
};

}  // namespace cudaxx::pospace::detail
