// Every form of the tensor cores', copy engine's and clusters' instructions gives what an H100 gives, bit for bit.
//
// digests.inc holds a hash of each family's results on an H100, and this test holds both backends to it. To record them
// again, run it on an H100 with CUDAXX_FORM_RESULTS naming a folder. That then has digests.inc, and for each trial its
// name, its memory before and its memory after, to compare with the emulator's.

#include "tensor/trial.hpp"

#include <filesystem>
#include <fstream>

namespace ptx_test {
namespace {

const std::map<std::string, Bits> recorded_digests{
#include "tensor/digests.inc"
};

void write_results(const std::filesystem::path& folder, const std::string& family, Digest digest,
                   const std::vector<Trial>& trials, const std::vector<TrialMemory>& results) {
  std::ofstream(folder / "digests.inc", std::ios::app)
      << "{\"" << family << "\", 0x" << std::hex << digest.value << "},\n";
  std::ofstream file(folder / family, std::ios::binary);
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto bytes = std::ssize(results[i].before) * std::streamsize{sizeof(Bits)};
    file << trials[i].name << '\n' << bytes << '\n';
    for (const auto* memory : {&results[i].before, &results[i].after})
      file.write(reinterpret_cast<const char*>(memory->data()), bytes);
  }
}

void check_digests(const Families& families) {
  for (const auto& [family, trials] : families) {
    DYNAMIC_SECTION(family) {
      const Gpu gpu;
      require_hopper(gpu);
      const auto results = run(gpu, trials);
      Digest digest;
      for (const TrialMemory& memory : results) {
        for (const Bits word : memory.after) digest.add(word);
      }
      if (const char* folder = std::getenv("CUDAXX_FORM_RESULTS"))
        write_results(folder, family, digest, trials, results);
      CHECK((recorded_digests.contains(family) && recorded_digests.at(family) == digest.value));
    }
  }
}

}  // namespace

TEST_CASE("a warp's matrix instructions give an H100's bits", "[tensor]") { check_digests(warp_trials()); }
TEST_CASE("a warpgroup's products give an H100's bits", "[tensor]") { check_digests(warpgroup_trials()); }
TEST_CASE("bulk and tensor copies give an H100's bits", "[tensor]") { check_digests(copy_trials()); }
TEST_CASE("a cluster's instructions give an H100's bits", "[tensor]") { check_digests(cluster_trials()); }

}  // namespace ptx_test
