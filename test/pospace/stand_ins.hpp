// Stand-ins for the kernels, on the emulator. They carry the seed and the record through every buffer that the real
// ones use, so that a missing wait or a mixed-up lane changes the output.
#pragma once

#include <cudaxx/testing/emulator.hpp>

#include "pospace/pipeline.hpp"

namespace cudaxx::pospace::detail {

/// The stand-ins report a full group for a seed that starts with this word.
inline constexpr Word overflowing_seed = 99;

/// A pipeline whose output is zero but for two words: the first of the seed, and the second of the record.
inline Result<Pipeline> stand_in_pipeline(Device device) {
  using testing::emulator::Launch;
  using testing::emulator::register_kernel;
  static constexpr auto seed_in = [](const Launch& launch, const Workspace& work) -> Word& {
    return launch.memory(work.counters).front().candidates[0];
  };
  const auto keystream = [](const Launch& launch, Workspace work, Key key) { seed_in(launch, work) = key[0]; };
  const auto first_parity = [](const Launch&, std::span<const Chunk> chunks, std::span<Scalar> parity,
                               std::span<const Twiddles>) { parity[0].limbs[0] = chunks[0].words[1]; };
  const auto encode = [](const Launch& launch, Workspace work, std::span<const Chunk>, std::span<const Scalar> parity,
                         std::span<Output> output) {
    const Word seed = seed_in(launch, work);
    std::memset(output.data(), 0, sizeof(Output));
    output[0].chunks[0].words = {seed, static_cast<Word>(parity[0].limbs[0])};
    output[0].overflow = seed == overflowing_seed ? Overflow::group_entries : Overflow::none;
  };

  CUDAXX_TRY(register_kernel("pospace_keystream", keystream));
  for (int table = 1; table <= last_table; ++table) {
    CUDAXX_TRY(register_kernel("pospace_table_" + std::to_string(table), [](const Launch&, Workspace) {}));
  }
  CUDAXX_TRY(register_kernel("pospace_parity_1", first_parity));
  for (const char* name : {"pospace_parity_2", "pospace_parity_3"}) {
    CUDAXX_TRY(register_kernel(name, [](const Launch&, std::span<Scalar>, std::span<const Twiddles>) {}));
  }
  CUDAXX_TRY(register_kernel("pospace_encode", encode));

  // A fatbin's header, with no code after it.
  static constexpr Words<4> image{0xba55ed50, 0x00100001, 0, 0};
  return Pipeline::create(device, std::as_bytes(std::span(image)));
}

}  // namespace cudaxx::pospace::detail
