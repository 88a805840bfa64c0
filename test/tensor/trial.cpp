#include "tensor/trial.hpp"

#include <bit>
#include <cstring>
#include <random>

namespace ptx_test {
namespace {

/// Block `n` of a trial draws from range `n`.
enum class Magnitudes { whole, moderate, wide, subnormal, tiny, huge, with_edges, mostly_zeros };

Bits draw_float(Format format, Magnitudes magnitudes, bool is_sum, std::mt19937_64& engine) {
  const int bias = (1 << (format.exponent - 1)) - 1;
  const Bits sign = engine() % 2 << (format.exponent + format.fraction);
  const Bits fraction = engine() >> (64 - format.fraction);
  const auto around = [&](int exponent, int spread) {
    const int field = bias + exponent - spread + static_cast<int>(engine() % static_cast<Bits>(2 * spread + 1));
    return sign | static_cast<Bits>(std::clamp(field, 0, 2 * bias)) << format.fraction | fraction;
  };
  switch (magnitudes) {
    case Magnitudes::whole: return around(2, 0) >> (format.fraction - 2) << (format.fraction - 2);
    case Magnitudes::wide: return around(0, std::min(bias / 2, 12));
    case Magnitudes::subnormal: return !is_sum && engine() % 2 == 0 ? around(0, 1) : around(-bias, 2);
    case Magnitudes::tiny: return around(is_sum ? -bias : -bias / 2 - 3, 3);
    case Magnitudes::huge: return around(is_sum ? bias - 1 : bias / 2 - 1, 1);
    case Magnitudes::with_edges: return engine() % 16 == 0 ? edges_of(format)[engine() % 25] : around(0, 2);
    case Magnitudes::mostly_zeros: return engine() % 4 == 0 ? around(0, std::min(bias, 20)) : sign;
    case Magnitudes::moderate: break;
  }
  return around(0, 2);
}

/// Adds `bytes` bytes of those values.
void append(std::vector<std::byte>& memory, const Values& values, std::size_t bytes, Magnitudes magnitudes,
            std::mt19937_64& engine) {
  const auto format = formats.find(values.type);
  const unsigned size = bytes_of(values.type);
  std::size_t at = memory.size();
  for (memory.resize(at + bytes); at < memory.size(); at += size) {
    Bits value = format != formats.end() ? draw_float(format->second, magnitudes, values.is_sum, engine) : engine();
    if (values.type == "s32" && magnitudes == Magnitudes::huge) value = (Bits{1} << 31U) - 50'000 + value % 100'000;
    std::memcpy(&memory[at], &value, size);
  }
}

unsigned register_bytes(const Trial& trial) {
  return !trial.registers.empty() && trial.registers[0].type == "f64" ? 8 : 4;
}

unsigned register_count(const Trial& trial) {
  unsigned count = 0;
  for (const Values& values : trial.registers) count += values.count;
  return count;
}

std::size_t shared_offset(const Trial& trial) {
  return std::size_t{register_count(trial)} * trial.threads * register_bytes(trial);
}
std::size_t global_offset(const Trial& trial) { return shared_offset(trial) + trial.shared.count; }
std::size_t block_bytes(const Trial& trial) { return global_offset(trial) + trial.global.count; }

std::vector<Bits> seeded_memory(const Trial& trial) {
  std::mt19937_64 engine(1);
  std::vector<std::byte> bytes;
  for (unsigned block = 0; block < trial.blocks; ++block) {
    const auto magnitudes = static_cast<Magnitudes>(trial.blocks == 1 ? 6 : block % 8);
    for (const Values& values : trial.registers)
      append(bytes, values, std::size_t{values.count} * trial.threads * register_bytes(trial), magnitudes, engine);
    for (const Values& values : {trial.shared, trial.global}) append(bytes, values, values.count, magnitudes, engine);
  }
  std::vector<Bits> words(bytes.size() / sizeof(Bits));
  std::memcpy(words.data(), bytes.data(), bytes.size());
  return words;
}

constexpr const char* kernel_outline = R"(
.visible .entry NAME(.param .align 64 .b8 the_map[128], .param .u64 memory) {
.reg .pred %p<4>, leader; .reg .b32 %w<8>, thread, tile, barrier; .reg .b64 %x<8>, own, slots, image, global, map;
.reg .bBITS %r<COUNT>;
mov.u32 thread, %tid.x; setp.eq.u32 leader, thread, 0;
mov.u32 tile, dynamic; add.u32 barrier, tile, SHARED_BYTES;
mov.u64 map, the_map; cvta.param.u64 map, map;
ld.param.u64 own, [memory]; mov.u32 %w0, %ctaid.x; mad.wide.u32 own, %w0, BLOCK_BYTES, own;
mad.wide.u32 slots, thread, BITS/8, own; add.u64 image, own, SHARED_OFFSET; add.u64 global, own, GLOBAL_OFFSET;
LOADS
FOR_EACH_16 ld.global.v2.b64 {%x1, %x2}, [%x0]; st.shared.v2.b64 [%w1], {%x1, %x2}; NEXT_16
@leader mbarrier.init.shared.b64 [barrier], 1;
fence.proxy.async; barrier.cluster.arrive; barrier.cluster.wait;
BODY
barrier.cluster.arrive; barrier.cluster.wait;
STORES
FOR_EACH_16 ld.shared.v2.b64 {%x1, %x2}, [%w1]; st.global.v2.b64 [%x0], {%x1, %x2}; NEXT_16
ret;
}
)";

std::string kernel_of(const Trial& trial, std::size_t number) {
  std::ostringstream loads;
  std::ostringstream stores;
  for (unsigned i = 0; i < register_count(trial); ++i) {
    const unsigned offset = i * trial.threads * register_bytes(trial);
    loads << "ld.global.bBITS %r" << i << ", [slots+" << offset << "];\n";
    stores << "st.global.bBITS [slots+" << offset << "], %r" << i << ";\n";
  }
  std::string text = kernel_outline;
  for (const auto& [name, value] : std::initializer_list<std::pair<std::string, std::string>>{
           {"BODY", trial.body},
           {"LOADS", loads.str()},
           {"STORES", stores.str()},
           {"WAIT",
            "{ again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p3, [barrier], 0; @!%p3 bra again; }"},
           {"FOR_EACH_16",
            "{ mul.lo.u32 %w0, thread, 16; next: setp.ge.u32 %p0, %w0, SHARED_BYTES; @%p0 bra done;"
            " add.u32 %w1, tile, %w0; mad.wide.u32 %x0, %w0, 1, image;"},
           {"NEXT_16", "add.u32 %w0, %w0, " + std::to_string(16 * trial.threads) + "; bra next; done: }"},
           {"NAME", "trial" + std::to_string(number)},
           {"BITS", std::to_string(8 * register_bytes(trial))},
           {"COUNT", std::to_string(register_count(trial) + 1)},
           {"SHARED_BYTES", std::to_string(trial.shared.count)},
           {"BLOCK_BYTES", std::to_string(block_bytes(trial))},
           {"SHARED_OFFSET", std::to_string(shared_offset(trial))},
           {"GLOBAL_OFFSET", std::to_string(global_offset(trial))}}) {
    text = replaced(text, name, value);
  }
  return text;
}

struct alignas(64) EncodedMap {
  std::array<std::byte, sizeof(CUtensorMap)> bytes;
};

EncodedMap encode(const Tiling& tiling, void* memory) {
  std::vector<cuuint64_t> strides = tiling.strides;
  strides.push_back(0);  // The driver wants a list even for one dimension.
  CUtensorMap map{};
  REQUIRE(RAW(driver, cuTensorMapEncodeTiled)(&map, tiling.type, static_cast<cuuint32_t>(tiling.sides.size()), memory,
                                              tiling.sides.data(), strides.data(), tiling.box.data(),
                                              tiling.steps.data(), tiling.interleave, tiling.swizzle,
                                              CU_TENSOR_MAP_L2_PROMOTION_NONE, tiling.fill) == CUDA_SUCCESS);
  return std::bit_cast<EncodedMap>(map);
}

}  // namespace

std::string module_of(const std::vector<Trial>& trials) {
  std::string text = ".version 8.7\n.target sm_90a\n.address_size 64\n.extern .shared .align 1024 .b8 dynamic[];\n";
  for (std::size_t number = 0; number < trials.size(); ++number) text += kernel_of(trials[number], number);
  return text;
}

std::vector<TrialMemory> run(const Gpu& gpu, const std::vector<Trial>& trials) {
  const auto code = REQUIRE_OK(cudaxx::Module::load(gpu.stream.context(), module_of(trials)));
  const auto current = REQUIRE_OK(gpu.stream.context().make_current());
  std::vector<TrialMemory> results;
  for (const Trial& trial : trials) {
    INFO(trial.name);
    std::vector<Bits> before = seeded_memory(trial);
    auto memory = gpu.upload(before);
    const EncodedMap map = encode(trial.tiling, memory.data() + global_offset(trial) / sizeof(Bits));
    const cudaxx::LaunchConfig shape{.grid = {trial.blocks},
                                     .block = {trial.threads},
                                     .shared_memory = trial.shared.count + 8,
                                     .cluster = {trial.cluster}};
    const auto kernel = REQUIRE_OK(code.kernel("trial" + std::to_string(results.size())));
    REQUIRE_OK(cudaxx::launch(gpu.stream, kernel, shape, map, memory));
    results.push_back({std::move(before), REQUIRE_OK(memory.to_vector())});
  }
  return results;
}

std::string registers(unsigned first, unsigned count) {
  std::string text;
  for (unsigned i = 0; i < count; ++i) text += (i == 0 ? "{%r" : ", %r") + std::to_string(first + i);
  return text + '}';
}

unsigned bytes_of(const std::string& type) {
  return type.ends_with("64") ? 8 : type.ends_with("32") ? 4 : type.ends_with("16") ? 2 : 1;
}

}  // namespace ptx_test
