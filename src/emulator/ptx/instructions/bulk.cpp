// The copy engine: `cp.async.bulk` and `cp.reduce.async.bulk`, plain or through a tensor map, and `st.async` and
// `red.async`.
//
// What goes to shared memory counts on an `mbarrier` there. What goes to global memory joins the thread's bulk group.
#include <cstring>

#include "emulator/ptx/instructions/mbarrier.hpp"
#include "emulator/ptx/instructions/tensor_maps.hpp"
#include "emulator/ptx/instructions/updates.hpp"

namespace cudaxx::emulator::ptx {
namespace {

using Payload = std::array<CarriedByte, chunk_bytes>;

void set_element(Payload& bytes, unsigned offset, unsigned size, Bits value, bool is_written) {
  for (unsigned i = 0; i < size; ++i) bytes[offset + i] = {static_cast<std::byte>(value >> 8 * i), is_written};
}

/// One lane's reads or writes, as an operation.
class Engine {
 public:
  Engine(Warp& warp, const Instruction& instruction, unsigned lane)
      : operation(++warp.grid.operations), warp_(warp), instruction_(instruction), lane_(lane) {
    warp.grid.tell(&Observer::began, warp, instruction, lane, operation);
  }

  void read(Area::Kind kind, Address address, std::span<CarriedByte> bytes) const {
    touch(kind, address, {Purpose::operation, Effect::reads, static_cast<unsigned>(bytes.size())},
          [&](const Access& access) {
            for (unsigned i = 0; i < bytes.size(); ++i) bytes[i] = access.place(lane_).after(i).get();
          });
  }

  /// With an `update`, it combines elements of the form's type with those that are there.
  void write(Area::Kind kind, Address address, std::span<const CarriedByte> given, const Form& form,
             std::optional<Update> update) const {
    const auto size = static_cast<unsigned>(given.size());
    Payload bytes{};
    std::ranges::copy(given, bytes.begin());
    const Manner manner{Purpose::operation, update ? Effect::updates : Effect::writes, size,
                        update ? Scope::device : Scope::none};
    touch(kind, address, manner, [&](Access& access) {
      const Place place = access.place(lane_);
      const unsigned step = form.type.bytes();
      for (unsigned at = 0; update && at < size; at += step) {
        Bits old = 0;
        std::memcpy(&old, place.data + at, step);
        set_element(
            bytes, at, step,
            updated(form, *update, old, number_in(std::span(bytes).subspan(at, step)), 0, kind == Area::Kind::shared),
            bytes[at].is_written && place.after(at).is_written(step));
      }
      for (unsigned i = 0; i < size; ++i) {
        if (place.data[i] != bytes[i].value) access.changed = only(lane_);
        place.after(i).put(bytes[i]);
      }
    });
  }

  const Operation operation;

 private:
  template <class Move>
  void touch(Area::Kind kind, Address address, Manner manner, Move move) const {
    manner.operation = operation;
    access_address(warp_, instruction_, lane_, address, manner, [&](Access& access) {
      access.require(kind);
      move(access);
    });
  }

  Warp& warp_;
  const Instruction& instruction_;
  const unsigned lane_;
};

/// Its inputs are a count of bytes, a box's coordinates or the values to send; and last a multicast's mask of ranks.
struct BulkCopy {
  bool is_load() const { return barrier.has_value(); }

  AddressOperand to{};
  AddressOperand from{};
  std::optional<AddressOperand> barrier{};  ///< None if it goes to global memory.
  Area::Kind source = Area::Kind::shared;
  unsigned coordinates = 0;  ///< With any, the global side's address is that of a tensor map.
  bool is_multicast = false;
  std::optional<Update> update{};
};

Address address_in_lane(Warp& warp, const Instruction& instruction, unsigned lane, const AddressOperand& operand) {
  warp.decide(instruction, operand.base, only(lane), "an address");
  return addresses_of(warp, operand).of_lane[lane];
}

void require_barrier_beside(const Warp& warp, const Instruction& instruction, unsigned lane, Address to,
                            Address barrier) {
  if (layout::rank_at(to) == layout::rank_at(barrier)) return;
  warp.fail(Report::Kind::trap, instruction, lane,
            "sends bytes to one block, but counts them on an mbarrier of another");
}

/// One lane's copy.
class Transport {
 public:
  Transport(Warp& warp, const Instruction& instruction, unsigned lane)
      : warp_(warp),
        instruction_(instruction),
        lane_(lane),
        copy_(instruction.details_as<BulkCopy>()),
        to_(address_in_lane(warp, instruction, lane, copy_.to)),
        from_(address_in_lane(warp, instruction, lane, copy_.from)),
        form_(instruction.form) {
    for (const Operand input : instruction.inputs) warp.decide(instruction, input, only(lane), "a copy");
    copy_.coordinates == 0 ? cut_line() : cut_box();
  }

  void run() const {
    const Engine reader(warp_, instruction_, lane_);
    std::vector<Payload> payloads;
    payloads.reserve(chunks_.size());
    for (const Chunk& chunk : chunks_) payloads.push_back(fetch(reader, chunk));
    if (!copy_.is_load()) return store(reader, payloads);
    const Address barrier = address_in_lane(warp_, instruction_, lane_, *copy_.barrier);
    require_barrier_beside(warp_, instruction_, lane_, to_, barrier);
    if (!copy_.is_multicast) return load(reader, payloads, barrier);
    const auto ranks = static_cast<Lanes>(input(instruction_.inputs.size() - 1) & low_mask(limits::largest_cluster));
    for_each_lane(ranks, [&](unsigned rank) { load(reader, payloads, layout::in_block(barrier, rank)); });
  }

 private:
  Bits input(std::size_t index) const { return warp_.in(instruction_.in(index))[lane_]; }

  void cut_line() {
    const Bits bytes = u32.truncate(input(0));
    if (bytes % chunk_bytes != 0 || bytes > SharedLayout::descriptor_reach) {
      warp_.fail(
          bytes % chunk_bytes != 0 ? Report::Kind::misaligned : Report::Kind::out_of_bounds, instruction_, lane_,
          "copies " + std::to_string(bytes) + " bytes in bulk, which is not a multiple of 16 that fits shared memory");
    }
    for (Address offset = 0; offset < bytes; offset += chunk_bytes) chunks_.push_back({from_ + offset, to_ + offset});
  }

  void cut_box() {
    const bool loads = copy_.is_load();
    map_ = read_tensor_map(warp_, instruction_, lane_, loads ? from_ : to_);
    std::vector<std::int32_t> corner(copy_.coordinates);
    for (std::size_t axis = 0; axis < corner.size(); ++axis) corner[axis] = static_cast<std::int32_t>(input(axis));
    chunks_ = chunks_of_box(warp_, instruction_, lane_, *map_, corner, loads ? to_ : from_, loads);
    form_.type = TensorMap::type_of(map_->element);
    form_.flushes =
        map_->element == TensorMap::Element::float32_ftz || map_->element == TensorMap::Element::tfloat32_ftz;
  }

  /// A chunk in which the tensor ends goes an element at a time.
  unsigned step_for(const Chunk& chunk) const {
    return chunk.in_tensor == chunk_bytes ? chunk_bytes : form_.type.bytes();
  }

  Payload fetch(const Engine& reader, const Chunk& chunk) const {
    Payload bytes{};
    if (!copy_.is_load()) {
      if (chunk.in_tensor != 0) reader.read(Area::Kind::shared, chunk.from, bytes);
      return bytes;
    }
    const unsigned size = form_.type.bytes();
    const unsigned step = step_for(chunk);
    for (unsigned at = 0; at < chunk.in_tensor; at += step)
      reader.read(copy_.source, chunk.from + at, std::span(bytes).subspan(at, step));
    for (unsigned at = 0; map_ && at < chunk_bytes; at += size) {
      const auto element =
          at < chunk.in_tensor ? std::optional(number_in(std::span(bytes).subspan(at, size))) : std::nullopt;
      set_element(bytes, at, size, loaded_element(*map_, element), !element || bytes[at].is_written);
    }
    return bytes;
  }

  /// Into the barrier's block.
  void load(const Engine& reader, std::span<const Payload> payloads, Address barrier) const {
    const Engine writer(warp_, instruction_, lane_);
    for (std::size_t i = 0; i < chunks_.size(); ++i) {
      writer.write(Area::Kind::shared, layout::in_block(chunks_[i].to, layout::rank_at(barrier)), payloads[i], form_,
                   copy_.update);
    }
    deliver(warp_, lane_, barrier, {{reader.operation, writer.operation}, &instruction_, chunks_.size() * chunk_bytes});
  }

  void store(const Engine& reader, std::span<const Payload> payloads) const {
    const Engine writer(warp_, instruction_, lane_);
    for (std::size_t i = 0; i < chunks_.size(); ++i) {
      const Chunk& chunk = chunks_[i];
      const unsigned step = step_for(chunk);
      // An H100 writes the whole of a chunk in which a line of the tensor ends. Past the allocation, that does no harm.
      const auto is_due = [&](unsigned at) {
        return at < chunk.in_tensor || (at > 0 && warp_.grid.memory.find(chunk.to + at));
      };
      for (unsigned at = 0; at < chunk_bytes && is_due(at); at += step)
        writer.write(Area::Kind::global, chunk.to + at, std::span(payloads[i]).subspan(at, step), form_, copy_.update);
    }
    OperationGroups& groups = warp_.threads[lane_].bulk_copies;
    groups.add(reader.operation, Effect::reads);
    groups.add(writer.operation, Effect::writes);
  }

  Warp& warp_;
  const Instruction& instruction_;
  const unsigned lane_;
  const BulkCopy& copy_;
  const Address to_;
  const Address from_;
  Form form_;
  std::optional<TensorMap> map_;
  std::vector<Chunk> chunks_;
};

void copy_in_bulk(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_each_lane(lanes, [&](unsigned lane) { Transport(warp, instruction, lane).run(); });
}

void send_registers(Warp& warp, const Instruction& instruction, Lanes lanes) {
  const auto& copy = instruction.details_as<BulkCopy>();
  const unsigned size = instruction.form.type.bytes();
  for_each_lane(lanes, [&](unsigned lane) {
    Payload bytes{};
    unsigned total = 0;
    for (const Operand input : instruction.inputs) {
      set_element(bytes, total, size, warp.in(input)[lane], !has(warp.unwritten(input), lane));
      total += size;
    }
    const Address to = address_in_lane(warp, instruction, lane, copy.to);
    const Address barrier = address_in_lane(warp, instruction, lane, copy.barrier.value());
    require_barrier_beside(warp, instruction, lane, to, barrier);
    const Engine writer(warp, instruction, lane);
    writer.write(Area::Kind::shared, to, std::span(bytes).first(total), instruction.form, copy.update);
    deliver(warp, lane, barrier, {{writer.operation}, &instruction, total});
  });
}

constexpr std::string_view on_barrier = "mbarrier::complete_tx::bytes";

Handler decode_sending(Decoder& d) {
  d.choose({on_barrier});
  const Space space = take_shared_space(d);
  while (d.take_any({"weak", "relaxed", "cluster"})) continue;
  BulkCopy copy;
  if (d.name == "red") copy.update = take_update(d);
  const unsigned elements = 1U << d.take_any({"", "v2", "v4"}).value_or(0);
  d.form.source = d.form.type =
      type_named(d.take_next({"b32", "u32", "s32", "f32", "b64", "u64", "s64", "f64"})).value();
  if (elements * d.form.type.bytes() > chunk_bytes) throw Mismatch{};
  copy.to = d.address(d.argument(0), space);
  d.add_inputs(d.argument(1), elements);
  copy.barrier = d.address(d.argument(2), space);
  d.instruction.details = copy;
  return send_registers;
}

Handler decode_bulk_copy(Decoder& d) {
  BulkCopy copy;
  const bool to_shared = d.choose({"bulk_group", on_barrier}) == 1;
  const Decoder::Words spaces{"global", "shared::cta", "shared::cluster"};
  if ((d.take_next(spaces) != "global") != to_shared) throw Mismatch{};
  if (d.take_next(spaces) == "global") copy.source = Area::Kind::global;
  if (d.take("tensor")) copy.coordinates = 1U + d.choose({"1d", "2d", "3d", "4d", "5d"});
  copy.is_multicast = d.take("multicast::cluster");
  if (d.take("reduce")) copy.update = take_update(d);
  if (copy.update && copy.coordinates == 0)
    d.form.type =
        type_named(d.take_next({"f16", "bf16", "b32", "u32", "s32", "f32", "b64", "u64", "s64", "f64"})).value();
  while (d.take_any({"tile", "noftz", "cta_group::1"})) continue;
  d.ignore_cache_hints();
  d.finish();

  copy.to = d.address(d.argument(0), to_shared ? Space::cluster : Space::generic);
  copy.from = d.address(d.argument(1), copy.source == Area::Kind::shared ? Space::low : Space::generic);
  std::size_t next = 2;
  if (copy.coordinates == 0) d.add_inputs(d.argument(next++), 1);
  d.add_inputs({d.argument(to_shared ? 1 : 0).coordinates}, copy.coordinates);
  if (to_shared) copy.barrier = d.address(d.argument(next++), Space::cluster);
  if (copy.is_multicast) d.add_inputs(d.argument(next++), 1);
  if (next != d.arguments.size()) throw Mismatch{};
  d.instruction.details = copy;
  d.uses_tiles = true;
  return copy_in_bulk;
}

/// The input is how many of the latest groups may stay under way.
template <bool only_reads>
void wait_for_bulk_groups(Warp& warp, const Instruction& instruction, Lanes lanes) {
  for_each_lane(lanes, [&](unsigned lane) {
    warp.await(warp.threads[lane].bulk_copies, only(lane), warp.in(instruction.in(0))[lane], only_reads);
  });
}

}  // namespace

Handler decode_bulk(Decoder& d) {
  if (d.is({"st", "red"}) && d.take("async")) return decode_sending(d);
  if (d.name != "cp" || !d.take("bulk")) return nullptr;
  d.choose({"async"});
  if (d.take("commit_group")) {
    return [](Warp& warp, const Instruction&, Lanes lanes) {
      for_each_lane(lanes, [&](unsigned lane) { ++warp.threads[lane].bulk_copies.committed; });
    };
  }
  if (d.take("wait_group")) {
    d.add_inputs(d.argument(0), 1);
    return d.take("read") ? wait_for_bulk_groups<true> : wait_for_bulk_groups<false>;
  }
  if (!d.take("prefetch")) return decode_bulk_copy(d);
  d.ignore_cache_hints();
  while (d.take_any({"global", "tensor", "tile", "1d", "2d", "3d", "4d", "5d"})) continue;
  return do_nothing;
}

}  // namespace cudaxx::emulator::ptx
