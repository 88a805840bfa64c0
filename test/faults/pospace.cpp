#include "faults/sweep.hpp"
#include "pospace/stand_ins.hpp"

SWEEP("making a proof-of-space encoder and using it") {
  namespace pospace = cudaxx::pospace;
  skip_unless_emulator("uses stand-ins for the kernels");
  static std::array<std::uint8_t, pospace::record_size> record;
  static std::array<bool, pospace::s_bucket_count> used;
  auto pipeline = CUDAXX_TRY(pospace::detail::stand_in_pipeline(s.device));
  return pipeline.run(std::array{pospace::Job{{}, record, used}});
}
