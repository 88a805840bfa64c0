// libFuzzer's entry to the parser, and to the interpreter for whatever parses. CONTRIBUTING.md has the command.

#include "emulator/ptx/parser/parser.hpp"
#include "emulator/ptx/scheduler/run.hpp"

namespace {

namespace ptx = cudaxx::emulator::ptx;

/// One small allocation, which every parameter points to.
struct SmallMemory : ptx::DeviceMemory {
  static constexpr ptx::Address start = 1U << 20U;

  std::optional<ptx::Segment> find(ptx::Address address) override {
    if (address - start >= bytes.size()) return {};
    return ptx::Segment{start, bytes.size(), bytes.data()};
  }
  std::string explain(ptx::Address /*address*/) override { return "which is elsewhere"; }
  void prepare(const ptx::Segment& /*segment*/, std::size_t /*offset*/, std::size_t /*size*/) override {}

  std::vector<std::byte> bytes = std::vector<std::byte>(16384);
};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    const ptx::Program program =
        ptx::parse({reinterpret_cast<const char*>(data), size},
                   {90, 9, [](const std::string&, std::size_t) { return SmallMemory::start; }});
    for (const auto& [name, kernel] : program.kernels) {
      SmallMemory memory;
      std::vector<ptx::Address> parameters(8, SmallMemory::start);
      ptx::run(
          {program, kernel, {2, 1, 1}, {40, 1, 1}, 64, std::as_writable_bytes(std::span(parameters)), false, 0, 20000},
          memory);
    }
  } catch (const ptx::BadPtx&) {
    return 0;
  }
  return 0;
}
