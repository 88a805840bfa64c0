#include "nccl/checks.hpp"

namespace cudaxx::nccl::detail {
namespace {

using cudaxx::detail::device_address;
using cudaxx::detail::failure;
using cudaxx::detail::refusal;

bool share_a_byte(const DeviceRange& a, const DeviceRange& b) {
  return std::max(device_address(a.data), device_address(b.data)) <
         std::min(device_address(a.data) + a.size_bytes(), device_address(b.data) + b.size_bytes());
}

struct Named {
  const char* name;
  DeviceRange range;
};

/// `whole` holds `parts` of the size of `part`. The two may overlap only if `part` is the one at `index`.
Result<void> require_part_of(const char* routine, const Named& part, const Named& whole, int parts, int index) {
  const auto count = static_cast<std::size_t>(parts);
  if (whole.range.size / count != part.range.size || whole.range.size % count != 0) {
    if (parts == 1)
      return refusal(routine,
                     {part.name, " has ", part.range.size, " elements but ", whole.name, " has ", whole.range.size});
    return refusal(routine, {whole.name, " has ", whole.range.size, " elements, not ", parts, " times the ",
                             part.range.size, " of ", part.name});
  }
  const CUdeviceptr in_place =
      device_address(whole.range.data) + static_cast<std::size_t>(index) * part.range.size_bytes();
  if (!share_a_byte(part.range, whole.range) || device_address(part.range.data) == in_place) return {};
  return refusal(routine, {part.name, " overlaps ", whole.name,
                           parts == 1 ? ", and is not the same" : ", and is not this rank's part of it"});
}

Result<void> require_fp8_reductions(const char* routine, Device device) {
  const Version version = CUDAXX_TRY(library_version(Library::nccl));
  if (version < Version{2, 24})
    return failure(Errc::not_supported, routine, {"an FP8 reduction needs NCCL 2.24 or later, but found ", version});
  const ComputeCapability capability = CUDAXX_TRY(device.compute_capability());
  if (capability.major >= 9) return {};
  return failure(Errc::not_supported, routine,
                 {"an FP8 reduction needs compute capability 9.0, but ", device, " has ", capability});
}

}  // namespace

bool reduces(Operation operation) noexcept {
  return operation == Operation::all_reduce || operation == Operation::reduce || operation == Operation::reduce_scatter;
}

bool is_fp8(ElementType type) noexcept {
  return type.code == element_type<__nv_fp8_e4m3>().code || type.code == element_type<__nv_fp8_e5m2>().code;
}

bool is_integer(ElementType type) noexcept {
  return is_signed_integer(type) || type.code == ncclUint8 || type.code == ncclUint32 || type.code == ncclUint64;
}

bool is_signed_integer(ElementType type) noexcept {
  return type.code == ncclInt8 || type.code == ncclInt32 || type.code == ncclInt64;
}

const char* name_of(Operation operation) noexcept {
  constexpr std::array names{"all_reduce", "reduce", "broadcast", "all_gather", "reduce_scatter", "send", "receive"};
  return names[static_cast<std::size_t>(operation)];
}

Result<Transfer> check_transfer(const CommunicatorState& state, Transfer transfer) {
  using enum Operation;
  const Operation operation = transfer.operation;
  const char* const routine = name_of(operation);
  if (transfer.other_rank < 0 || transfer.other_rank >= state.size) {
    return refusal(routine, {"there is no rank ", transfer.other_rank, " among ", state.size});
  }
  if (transfer.reduction < Reduction::sum || transfer.reduction > Reduction::average) {
    return refusal(routine, {"there is no reduction ", static_cast<int>(transfer.reduction)});
  }
  if (transfer.type.is_complex && transfer.reduction != Reduction::sum && transfer.reduction != Reduction::average) {
    return refusal(routine, {"complex numbers have only a sum and an average"});
  }
  const bool is_root = transfer.other_rank == state.rank;
  const bool has_input = operation != receive && (operation != broadcast || is_root);
  const bool has_output = operation != send && (operation != reduce || is_root);
  if (!has_input) transfer.input = {};
  if (!has_output) transfer.output = {};

  const Named input{operation == all_gather ? "part" : operation == reduce_scatter ? "whole" : "x", transfer.input};
  const Named output{operation == all_gather ? "whole" : operation == reduce_scatter ? "part" : "y", transfer.output};
  for (const auto& [name, range] : {input, output}) {
    CUDAXX_TRY(
        cudaxx::detail::require_on_device(routine, name, range.device, range.size == 0, state.queue.context->device));
  }
  if (operation == all_gather) {
    CUDAXX_TRY(require_part_of(routine, input, output, state.size, state.rank));
  } else if (operation == reduce_scatter) {
    CUDAXX_TRY(require_part_of(routine, output, input, state.size, state.rank));
  } else if (has_input && has_output) {
    CUDAXX_TRY(require_part_of(routine, input, output, 1, 0));
  }
  if (is_fp8(transfer.type) && reduces(operation))
    CUDAXX_TRY(require_fp8_reductions(routine, state.queue.context->device));
  return transfer;
}

Result<void> require_apart(const Transfer& earlier, const Transfer& later) {
  if (!share_a_byte(earlier.output, later.input) && !share_a_byte(earlier.output, later.output) &&
      !share_a_byte(earlier.input, later.output))
    return {};
  return refusal(name_of(later.operation),
                 {"it overlaps the memory of an earlier ", name_of(earlier.operation), " in its group"});
}

Result<void> require_alike(int rank, const Transfer& transfer, int other_rank, const Transfer& other) {
  const auto size_of = [](const Transfer& each) { return std::max(each.input.size, each.output.size); };
  const auto differ_in = [&](cudaxx::detail::Parts what) {
    return refusal(name_of(transfer.operation),
                   {"ranks ", rank, " and ", other_rank, " differ in ", cudaxx::detail::concat(what)});
  };
  if (is_collective(transfer.operation) && transfer.operation != other.operation)
    return differ_in({"the operation: ", name_of(transfer.operation), " and ", name_of(other.operation)});
  if (transfer.type.code != other.type.code || transfer.type.is_complex != other.type.is_complex)
    return differ_in({"the element type"});
  if (size_of(transfer) != size_of(other)) return differ_in({"the size: ", size_of(transfer), " and ", size_of(other)});
  if (transfer.reduction != other.reduction) return differ_in({"the reduction"});
  if (is_collective(transfer.operation) && transfer.other_rank != other.other_rank)
    return differ_in({"the root: ", transfer.other_rank, " and ", other.other_rank});
  return {};
}

}  // namespace cudaxx::nccl::detail
