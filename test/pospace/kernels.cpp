// Each kernel alone, on inputs that no seed is known to give, and on few enough blocks for a race checker.
#include <random>

#include "pospace/erasure_code.hpp"
#include "pospace/layout.hpp"
#include "support.hpp"

using namespace pospace_test;
using namespace pospace::detail;

namespace {

/// An entry as a table holds it: y, three words of metadata, and its parents.
using Stored = Words<5>;
using Groups = std::vector<std::vector<Entry>>;

Stored stored(const Entry& entry, Word parents) {
  return {entry.y, entry.metadata[0], entry.metadata[1], entry.metadata[2], parents};
}

/// The kernels, with zeroed tables and counters.
struct Rig {
  Gpu gpu;  ///< It fails the test if the emulator reports a kernel.
  cudaxx::Stream stream = gpu.stream;
  cudaxx::Module code = cudaxx::Module::load(stream.context(), kernel_image()).value();
  cudaxx::DeviceBuffer<Storage> storage = cudaxx::DeviceBuffer<Storage>::zeros(stream, 1).value();
  std::vector<Counters> counters = std::vector<Counters>(1);
  cudaxx::DeviceBuffer<Counters> device_counters = cudaxx::to_device(stream, counters).value();

  Workspace workspace() { return {storage.data(), device_counters.data(), {}}; }

  /// Launches a kernel with the host's `counters`, and reads them back.
  template <class... Arguments>
  void run(const std::string& name, Word blocks, Word threads, Arguments&&... arguments) {
    const cudaxx::Kernel kernel = REQUIRE_OK(code.kernel("pospace_" + name));
    REQUIRE_OK(device_counters.copy_from(counters));
    REQUIRE_OK(cudaxx::launch(stream, kernel, {.grid = {blocks}, .block = {threads}}, arguments...));
    REQUIRE_OK(device_counters.copy_to(counters));
  }

  Word& size(int table, Word group) { return counters[0].group_sizes[static_cast<Word>(table - 1)][group]; }

  cudaxx::DeviceSpan<Slot> slots(int table, Word first, Word count) {
    Slot* const start = storage.data()->tables[static_cast<Word>(table - 1)].data();
    return cudaxx::DeviceSpan<Slot>::from_raw(start + first, count).value();
  }

  /// Matches `groups`, the first ones of the table before, into `table`.
  void match(int table, const Groups& groups) {
    for (Word group = 0; group < groups.size(); ++group) {
      std::vector<Slot> packed(group_capacity);
      std::ranges::transform(groups[group], packed.begin(), [](const Entry& entry) { return make_slot(entry, 0); });
      REQUIRE_OK(slots(table - 1, group * group_capacity, group_capacity).copy_from(stream, packed));
      size(table - 1, group) = static_cast<Word>(groups[group].size());
    }
    run("table_" + std::to_string(table), static_cast<Word>(groups.size() - 1), match_threads, workspace());
  }

  /// A table's entries, sorted; of the last table, the candidates.
  std::vector<Stored> read(int table) {
    std::vector<Stored> entries;
    if (table == last_table) {
      Candidate* const start = storage.data()->candidates[0].data();
      const auto all = cudaxx::DeviceSpan<Candidate>::from_raw(start, std::size_t{candidate_capacity} * bucket_count);
      const auto candidates = REQUIRE_OK(all.value().to_vector(stream));
      for (Word bucket = 0; bucket < bucket_count; ++bucket) {
        for (Word rank = 0; rank < counters[0].candidates[bucket]; ++rank) {
          const auto [y, parents] = candidates[rank * bucket_count + bucket];
          CHECK(y >> extra_bits == challenge_target(bucket));
          entries.push_back(stored({y, {}}, parents));
        }
      }
    } else {
      const auto all = REQUIRE_OK(slots(table, 0, group_count * group_capacity).to_vector(stream));
      for (Word group = 0; group < group_count; ++group) {
        for (const Slot& slot : std::span(all).subspan(std::size_t{group} * group_capacity, size(table, group))) {
          entries.push_back(stored({y_of(slot, group), metadata_of(slot)}, slot.parents));
        }
      }
    }
    std::ranges::sort(entries);
    return entries;
  }
};

/// A group's size, and how its entries spread: over `cells` cells, in the columns that `column_step` divides.
struct Shape {
  Word size;
  Word cells = group_width;
  Word column_step = 1;
};

Groups random_groups(int table, const std::vector<Shape>& shapes) {
  std::mt19937 engine(static_cast<Word>(table));
  const auto random = [&] { return static_cast<Word>(engine()); };
  Groups groups;
  for (const auto [size, cells, column_step] : shapes) {
    const Word start = static_cast<Word>(groups.size()) * group_width;
    std::vector<Entry>& group = groups.emplace_back();
    for (Word i = 0; i < size; ++i) {
      const Word offset = random() % group_width;
      const Word y = i < cells ? start + offset - offset % group_columns % column_step : group[i % cells].y;
      group.push_back({y, get_bits(Metadata{random(), random(), random()}.data(), 0, metadata_bits(table))});
    }
  }
  return groups;
}

/// The format's rule, for adjacent groups.
bool is_match(Word left, Word right) {
  const Word m = (right % 15113 / 127 + 119 - left % 15113 / 127) % 119;
  const Word root = 2 * m + left / 15113 % 2;
  return m < 64 && right % 127 == (left + root * root) % 127;
}

/// What `Rig::read` should give, by trying every pair.
template <int Table>
std::vector<Stored> children_of(const Groups& groups) {
  std::vector<Stored> children;
  for (Word group = 0; group + 1 < groups.size(); ++group) {
    for (Word left = 0; left < groups[group].size(); ++left) {
      for (Word right = 0; right < groups[group + 1].size(); ++right) {
        if (!is_match(groups[group][left].y, groups[group + 1][right].y)) continue;
        const Entry child = child_entry<Table>(groups[group][left], groups[group + 1][right].metadata);
        if (Table == last_table && (child.y >> extra_bits) % 16 != 0) continue;
        children.push_back(stored(child, (group * group_capacity + left) * group_capacity + right));
      }
    }
  }
  std::ranges::sort(children);
  return children;
}

template <int Table>
void check_matching(const std::vector<Shape>& shapes) {
  CAPTURE(Table);
  const Groups groups = random_groups(Table - 1, shapes);
  const auto expected = children_of<Table>(groups);
  Rig rig;
  rig.match(Table, groups);
  CHECK(rig.counters[0].overflow == 0);
  const auto actual = rig.read(Table);
  CHECK(actual.size() == expected.size());
  CHECK((actual == expected));
}

}  // namespace

TEST_CASE("the first table's kernels zero the counters and file each x under its y", "[pospace][racecheck]") {
  skip_without_kernels();
  const Key key{1, 2, 3, 4, 5, 6, 7, 8};
  std::vector<Word> keystream;
  for (Word i = 0; i < first_table_size * x_bits / 512; ++i)
    std::ranges::copy(chacha8_block(key, i), std::back_inserter(keystream));
  std::vector<Stored> expected;
  expected.reserve(first_table_size);
  for (Word x = 0; x < first_table_size; ++x)
    expected.push_back(stored(first_entry(x, keystream_value(keystream.data(), x)), 0));
  std::ranges::sort(expected);

  Rig rig;
  const std::string zeroed = digest(rig.counters);
  std::memset(rig.counters.data(), 0xff, sizeof(Counters));
  rig.run("keystream", tile_count, first_table_threads, rig.workspace(), key);
  CHECK(digest(rig.counters) == zeroed);
  rig.run("table_1", bin_count, first_table_threads, rig.workspace());
  CHECK((rig.read(1) == expected));
}

TEST_CASE("matching is exact for empty, full, lopsided and repetitive groups", "[pospace][racecheck]") {
  skip_without_kernels();
  const std::vector<Shape> shapes{
      {236},
      {236},
      {group_capacity},
      {380},
      {0},
      {1},
      {group_capacity},
      {.size = 300, .column_step = 32},  // all in one bank of shared memory
      {.size = 300, .cells = 60},
      {.size = 200, .cells = 100},
      {.size = group_capacity, .column_step = 127},
      {289},
  };
  check_matching<2>(shapes);
  check_matching<3>(shapes);
  check_matching<4>(shapes);
  check_matching<5>(shapes);
  check_matching<6>(shapes);
  check_matching<7>(shapes);
}

TEST_CASE("matching reports more matches than it can list", "[pospace][racecheck]") {
  skip_without_kernels();
  const auto overflow_with = [](Word lefts, Word rights) {
    // Step 0 of an even group finds the same cell of the next.
    Rig rig;
    rig.match(last_table, {std::vector(lefts, Entry{0, {}}), std::vector(rights, Entry{group_width, {}})});
    return static_cast<Overflow>(rig.counters[0].overflow);
  };
  CHECK(overflow_with(32, match_capacity / 32) != Overflow::pair_matches);
  CHECK(overflow_with(25, 41) == Overflow::pair_matches);
  CHECK(overflow_with(group_capacity, group_capacity) == Overflow::pair_matches);

  // Here the cells alone are too many, before their repeats are counted.
  Groups groups{std::vector(group_capacity, Entry{0, {}}), {}};
  for (Word m = 0; m < match_steps; ++m) groups[1].push_back({group_width + m * 127 + column_shift(0, m), {}});
  Rig rig;
  rig.match(2, groups);
  CHECK(static_cast<Overflow>(rig.counters[0].overflow) == Overflow::pair_matches);
  CHECK(rig.read(2).empty());
}

TEST_CASE("the parity and encoding kernels agree with the host", "[pospace][racecheck]") {
  skip_without_kernels();
  Rig rig;
  auto chunks = Record::numbered(1).chunks();
  const auto source = REQUIRE_OK(cudaxx::to_device(rig.stream, chunks));
  const auto factors = REQUIRE_OK(cudaxx::to_device(rig.stream, std::span(&twiddles(), 1)));
  auto parity = REQUIRE_OK(cudaxx::DeviceBuffer<Scalar>::allocate(rig.stream, chunk_count));
  auto output = REQUIRE_OK(cudaxx::DeviceBuffer<Output>::zeros(rig.stream, 1));

  // In zeroed tables every candidate's proof is all zeros.
  const auto has_proof = [](Word bucket) { return bucket % 7 < 3; };
  for (Word bucket = 0; bucket < bucket_count; ++bucket) {
    rig.counters[0].candidates[bucket] = has_proof(bucket) ? 1 : 0;
    rig.counters[0].has_proof[bucket / 32] |= rig.counters[0].candidates[bucket] << bucket % 32;
  }
  constexpr Word tiles = chunk_count / transform_tile;
  rig.run("parity_1", tiles, transform_threads, source, parity, factors);
  rig.run("parity_2", tiles, transform_threads, parity, factors);
  rig.run("parity_3", tiles, transform_threads, parity, factors);
  rig.run("encode", bucket_count / encode_threads, encode_threads, rig.workspace(), source, parity, output);

  std::array<bool, bucket_count> used{};
  encode_chunks([&](Word bucket) { return has_proof(bucket) ? std::optional(Proof{}) : std::nullopt; },
                std::span<Chunk, chunk_count>(chunks), used);
  const auto actual = REQUIRE_OK(output.to_vector());
  CHECK(digest(actual[0].chunks) == digest(chunks));
  CHECK(digest(actual[0].used) == digest(used));
}
