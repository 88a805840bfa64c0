#include "pipeline.hpp"

#include "core/own_kernels.hpp"

#include <cstring>
#include <string>
#include <tuple>
#include <utility>

#include <cudaxx/launch.hpp>
#include <cudaxx/module.hpp>

#include "arguments.hpp"
#include "erasure_code.hpp"

namespace cudaxx::pospace::detail {
namespace {

LaunchConfig chained(Word blocks, Word threads) {
  return {.grid = {blocks}, .block = {threads}, .overlap_previous = true};
}

Result<std::vector<Kernel>> numbered_kernels(const Module& module, const std::string& prefix, int count) {
  std::vector<Kernel> kernels;
  for (int i = 1; i <= count; ++i) kernels.push_back(CUDAXX_TRY(module.kernel(prefix + std::to_string(i))));
  return kernels;
}

Result<void> check_overflow(Overflow overflow, const Limits& limits) {
  const auto beyond = [](Word limit, const char* what) {
    return unexpected(Error(Errc::not_supported, "this seed has more than " + std::to_string(limit) + what +
                                                     ", too many for the GPU's tables; use encode_on_host"));
  };
  switch (overflow) {
    case Overflow::group_entries: return beyond(limits.group_entries, " entries in a group");
    case Overflow::pair_matches: return beyond(limits.pair_matches, " matches in a pair of groups");
    case Overflow::bucket_candidates: return beyond(limits.bucket_candidates, " candidates for an s-bucket");
    case Overflow::none: break;
  }
  return {};
}

}  // namespace

/// Marks a run. However that ends, it leaves no work pending on the lanes' host memory.
class Pipeline::Running {
 public:
  explicit Running(Pipeline& pipeline) : pipeline_(pipeline) { pipeline_.running_ = true; }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    pipeline_.running_ = false;
    if (finished_) return;
    // The run has failed already, and that first failure is the one to report.
    std::ignore = pipeline_.record_stream_.synchronize();
    std::ignore = pipeline_.table_stream_.synchronize();
  }

  /// Notes that every job was waited for.
  void finish() noexcept { finished_ = true; }

 private:
  Pipeline& pipeline_;
  bool finished_ = false;
};

Result<Pipeline::Kernels> Pipeline::load_kernels(const DeviceContext& context, std::span<const std::byte> image) {
  const Module module = CUDAXX_TRY(Module::load(context, image));
  auto keystream = CUDAXX_TRY(module.kernel("pospace_keystream"));
  auto tables = CUDAXX_TRY(numbered_kernels(module, "pospace_table_", last_table));
  auto parity = CUDAXX_TRY(numbered_kernels(module, "pospace_parity_", 3));
  auto encode = CUDAXX_TRY(module.kernel("pospace_encode"));
  return Kernels{std::move(keystream), std::move(tables), std::move(parity), std::move(encode)};
}

Result<Pipeline::Lane> Pipeline::make_lane(const Stream& stream) {
  auto input = CUDAXX_TRY(PinnedBuffer<Chunk>::allocate(stream.context(), chunk_count));
  auto chunks = CUDAXX_TRY(DeviceBuffer<Chunk>::allocate(stream, chunk_count));
  auto parity = CUDAXX_TRY(DeviceBuffer<Scalar>::allocate(stream, chunk_count));
  auto output = CUDAXX_TRY(PinnedBuffer<Output>::allocate(stream.context(), 1));
  auto parity_ready = CUDAXX_TRY(Event::create(stream.context()));
  auto done = CUDAXX_TRY(Event::create(stream.context()));
  return Lane{std::move(input),  std::move(chunks),       std::move(parity),
              std::move(output), std::move(parity_ready), std::move(done)};
}

Result<Pipeline> Pipeline::create(Device device, std::span<const std::byte> image, const Limits& limits) {
  if (image.empty()) return unexpected(Error(Errc::not_supported, "cudaxx-pospace was built without its kernels"));
  const DeviceContext context = CUDAXX_TRY(DeviceContext::create(device));
  auto kernels = CUDAXX_TRY(load_kernels(context, image).transform_error(cudaxx::detail::explain_unloadable));

  // The parity kernels are small, and must not queue behind a table's thousands of blocks.
  const PriorityRange priorities = CUDAXX_TRY(context.stream_priorities());
  auto table_stream = CUDAXX_TRY(Stream::create(context, priorities.lowest));
  auto record_stream = CUDAXX_TRY(Stream::create(context, priorities.highest));

  auto storage = CUDAXX_TRY(DeviceBuffer<Storage>::allocate(table_stream, 1));
  auto counters = CUDAXX_TRY(DeviceBuffer<Counters>::allocate(table_stream, 1));
  auto factors = CUDAXX_TRY(to_device(record_stream, std::span(&twiddles(), 1)));
  auto first = CUDAXX_TRY(make_lane(record_stream));
  auto second = CUDAXX_TRY(make_lane(record_stream));
  return Pipeline(std::move(table_stream), std::move(record_stream), std::move(kernels), std::move(storage),
                  std::move(counters), std::move(factors), {std::move(first), std::move(second)}, limits);
}

Pipeline::Pipeline(Stream table_stream, Stream record_stream, Kernels kernels, DeviceBuffer<Storage> storage,
                   DeviceBuffer<Counters> counters, DeviceBuffer<Twiddles> twiddles, std::array<Lane, 2> lanes,
                   const Limits& limits)
    : table_stream_(std::move(table_stream)),
      record_stream_(std::move(record_stream)),
      kernels_(std::move(kernels)),
      storage_(std::move(storage)),
      counters_(std::move(counters)),
      twiddles_(std::move(twiddles)),
      lanes_(std::move(lanes)),
      limits_(limits) {}

Workspace Pipeline::workspace() { return {storage_.data(), counters_.data(), limits_}; }

Result<void> Pipeline::enqueue_tables(const Seed& seed) {
  const LaunchConfig tiles{.grid = {tile_count}, .block = {first_table_threads}};
  CUDAXX_TRY(launch(table_stream_, kernels_.keystream, tiles, workspace(), to_key(seed)));
  CUDAXX_TRY(launch(table_stream_, kernels_.tables[0], chained(bin_count, first_table_threads), workspace()));
  for (const Kernel& kernel : std::span(kernels_.tables).subspan(1)) {
    CUDAXX_TRY(launch(table_stream_, kernel, chained(group_count - 1, match_threads), workspace()));
  }
  return {};
}

Result<void> Pipeline::enqueue_parity(Lane& lane) {
  const LaunchConfig tiles{.grid = {chunk_count / transform_tile}, .block = {transform_threads}};
  CUDAXX_TRY(lane.chunks.copy_from_async(lane.input));
  CUDAXX_TRY(launch(record_stream_, kernels_.parity[0], tiles, lane.chunks, lane.parity, twiddles_));
  CUDAXX_TRY(launch(record_stream_, kernels_.parity[1], tiles, lane.parity, twiddles_));
  CUDAXX_TRY(launch(record_stream_, kernels_.parity[2], tiles, lane.parity, twiddles_));
  return lane.parity_ready.record(record_stream_);
}

Result<void> Pipeline::enqueue(const Job& job, Lane& lane) {
  CUDAXX_TRY(enqueue_tables(job.seed));
  CUDAXX_TRY(read_record(job.record, std::span<Chunk, chunk_count>(lane.input.data(), chunk_count)));
  CUDAXX_TRY(enqueue_parity(lane));
  CUDAXX_TRY(table_stream_.wait(lane.parity_ready));
  const LaunchConfig buckets{.grid = {bucket_count / encode_threads}, .block = {encode_threads}};
  CUDAXX_TRY(launch(table_stream_, kernels_.encode, buckets, workspace(), lane.chunks, lane.parity, lane.output));
  return lane.done.record(table_stream_);
}

Result<void> Pipeline::deliver(const Job& job, const Lane& lane) const {
  CUDAXX_TRY(lane.done.synchronize());
  const Output& output = lane.output[0];
  CUDAXX_TRY(check_overflow(output.overflow, limits_));
  std::memcpy(job.record.data(), output.chunks.data(), job.record.size_bytes());
  std::memcpy(job.used.data(), output.used.data(), job.used.size_bytes());
  return {};
}

Result<void> Pipeline::run(std::span<const Job> jobs, const Progress& progress) {
  if (running_) return unexpected(Error(Errc::invalid_argument, "the encoder is in the middle of a batch"));
  CUDAXX_TRY(check_buffers(jobs));
  if (jobs.empty()) return {};
  Running running(*this);

  Result<void> enqueued = enqueue(jobs[0], lanes_[0]);
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!enqueued) return unexpected(within_job(jobs, i, enqueued.error()));
    if (i + 1 < jobs.size()) enqueued = enqueue(jobs[i + 1], lanes_[(i + 1) % 2]);
    if (const auto delivered = deliver(jobs[i], lanes_[i % 2]); !delivered) {
      return unexpected(within_job(jobs, i, delivered.error()));
    }
    if (progress) progress(i + 1);
  }
  running.finish();
  return {};
}

}  // namespace cudaxx::pospace::detail
