// Checks and conversions of what callers pass.
#pragma once

#include <span>
#include <string>

#include <cudaxx/pospace.hpp>

#include "chacha8.hpp"
#include "field.hpp"

namespace cudaxx::pospace::detail {

Key to_key(const Seed& seed);

/// Refuses wrong lengths, and buffers that overlap.
Result<void> check_buffers(std::span<const Job> jobs);

/// Copies a record of the right length, and refuses it if a chunk is not below the modulus.
Result<void> read_record(std::span<const std::uint8_t> record, std::span<Chunk, chunk_count> chunks);

/// The same error, reading `context: message`.
Error within(const std::string& context, const Error& error);

/// Names the job at `index`, unless it is the only one.
Error within_job(std::span<const Job> jobs, std::size_t index, const Error& error);

}  // namespace cudaxx::pospace::detail
