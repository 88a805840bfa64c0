#include <cudaxx/pospace.hpp>

#include <cstring>
#include <ostream>
#include <vector>

#include "arguments.hpp"
#include "image.hpp"
#include "pipeline.hpp"
#include "reference.hpp"
#include "tables.hpp"

namespace cudaxx::pospace {
namespace {

auto named(const char* routine) {
  return [routine](const Error& error) { return detail::within(routine, error); };
}

Result<void> encode_with_tables(const Job& job) {
  using namespace detail;
  std::vector<Chunk> storage(chunk_count);
  const std::span<Chunk, chunk_count> chunks(storage);
  CUDAXX_TRY(check_buffers({&job, 1}));
  CUDAXX_TRY(read_record(job.record, chunks));
  const Tables tables(to_key(job.seed));
  encode_chunks([&](Word bucket) { return tables.find_proof(bucket); }, chunks, job.used.first<bucket_count>());
  std::memcpy(job.record.data(), chunks.data(), record_size);
  return {};
}

/// Encodes one record before returning, so that a device that cannot run the kernels is found out now.
Result<std::unique_ptr<detail::Pipeline>> working_pipeline(Device device) {
  auto pipeline =
      std::make_unique<detail::Pipeline>(CUDAXX_TRY(detail::Pipeline::create(device, detail::kernel_image())));
  std::vector<std::uint8_t> record(record_size);
  const auto used = std::make_unique<std::array<bool, s_bucket_count>>();
  const Job trial{{}, record, *used};
  CUDAXX_TRY(pipeline->run({&trial, 1}));
  return pipeline;
}

}  // namespace

Result<Encoder> Encoder::create(Device device) {
  return Encoder(CUDAXX_TRY(working_pipeline(device).transform_error(named("Encoder::create"))));
}

Encoder::Encoder(std::unique_ptr<detail::Pipeline> pipeline) noexcept : pipeline_(std::move(pipeline)) {}
Encoder::Encoder(Encoder&&) noexcept = default;
Encoder& Encoder::operator=(Encoder&&) noexcept = default;
Encoder::~Encoder() = default;

int Encoder::id() const noexcept { return pipeline_ ? pipeline_->device().id() : -1; }

Result<void> Encoder::generate_and_encode_pospace(const Seed& seed, std::span<std::uint8_t> record,
                                                  std::span<bool> used) {
  const Job job{seed, record, used};
  return generate_and_encode_pospace({&job, 1});
}

Result<void> Encoder::generate_and_encode_pospace(std::span<const Job> jobs, const Progress& progress) {
  const auto name = named("generate_and_encode_pospace");
  if (!pipeline_) return unexpected(name({Errc::invalid_argument, "the encoder was moved from"}));
  return pipeline_->run(jobs, progress).transform_error(name);
}

std::ostream& operator<<(std::ostream& out, const Encoder& encoder) {
  if (encoder.id() < 0) return out << "moved-from pospace encoder";
  return out << "pospace encoder on device " << encoder.id();
}

Result<void> encode_on_host(const Seed& seed, std::span<std::uint8_t> record, std::span<bool> used) {
  return encode_with_tables({seed, record, used}).transform_error(named("encode_on_host"));
}

}  // namespace cudaxx::pospace
