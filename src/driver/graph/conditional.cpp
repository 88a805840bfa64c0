// repeat_while and run_if, on the driver's conditional nodes.

#include <cudaxx/buffer.hpp>
#include <cudaxx/graph.hpp>

#include "driver/graph/recording.hpp"
#include "driver/memory/visit.hpp"
#include "driver/module/kernel_cache.hpp"

namespace cudaxx::detail {
namespace {

/// The argument of the kernel `decide`.
struct Decision {
  CUgraphConditionalHandle handle;
  const int* condition;
  std::int64_t* rounds;  ///< How many have been run. Null for a branch, which needs no count.
  std::int64_t limit;
  std::int64_t after_round;  ///< 0 before the first round, and 1 after each.
};

/// Counts the round, and sets the handle to `*condition != 0 && rounds < limit`.
constexpr char decide_ptx[] = R"(
.version 7.0
.target sm_50
.address_size 64
.extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);

.visible .entry decide(.param .align 8 .b8 decision[40]) {
  .reg .b64 %handle, %condition, %rounds, %limit, %done;
  .reg .b32 %value;
  .reg .pred %p;
  ld.param.u64 %handle, [decision];
  ld.param.u64 %condition, [decision+8];
  ld.param.u64 %rounds, [decision+16];
  ld.param.u64 %limit, [decision+24];
  ld.param.u64 %done, [decision+32];
  setp.ne.u64 %p, %done, 0;
  @%p ld.u64 %done, [%rounds];
  @%p add.s64 %done, %done, 1;
  setp.ne.u64 %p, %rounds, 0;
  @%p st.u64 [%rounds], %done;
  ld.u32 %value, [%condition];
  setp.ne.u32 %p, %value, 0;
  setp.lt.and.s64 %p, %done, %limit, %p;
  selp.u32 %value, 1, 0, %p;
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], %handle;
    st.param.b32 [second], %value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
})";

/// One conditional node, while it is recorded.
class ConditionalNode {
 public:
  ConditionalNode(const char* routine, Capture& capture, const Decision& decision) noexcept
      : routine_(routine), capture_(capture), origin_(capture.origin), decision_(decision) {}

  /// Adds the node after all work so far, and moves the capture into its body.
  Result<void> enter() {
    return named(join_streams(capture_).and_then([&] {
      return with_current(capture_.context.handle, [&] { return add(); }).and_then([&](CUgraph body) {
        return move_capture(capture_, {body});
      });
    }));
  }

  /// Ends the body, and moves the capture to after the node.
  Result<void> leave() {
    if (!capture_.is_open) return {};  // A node inside this one has failed, and work would now run at once.
    decision_.after_round = 1;
    const auto end_round = [&] { return repeats() ? decide() : Result<void>(); };
    return named(
        join_streams(capture_).and_then([&] { return with_current(capture_.context.handle, end_round); }).and_then([&] {
          return move_capture(capture_, resumption_);
        }));
  }

 private:
  [[nodiscard]] bool repeats() const noexcept { return decision_.rounds != nullptr; }
  Result<void> named(const Result<void>& result) const {
    return result ? result : prefixed({routine_}, result.error());
  }

  Result<void> decide() const {
    return CUDAXX_TRY(kernel_cache(origin_)->find(ptx_image(decide_ptx), "decide"))
        ->enqueue(origin_.handle, {}, decision_);
  }

  /// Gives the body.
  Result<CUgraph> add() {
    CUcontext context = capture_.context.handle;
    CUgraph graph = CUDAXX_TRY(CapturePoint::of(origin_)).graph;
    const auto made = api::cuGraphConditionalHandleCreate(&decision_.handle, graph, context, 0, 0);
    if (!made && made.error().code() == Errc::not_supported) {
      return with_advice(made.error(), {"loops and branches in a graph need a driver of CUDA 12.4 or later"});
    }
    CUDAXX_TRY(made);
    CUDAXX_TRY(decide());
    const auto after = CUDAXX_TRY(CapturePoint::of(origin_)).after;
    CUgraphNodeParams parameters{};
    parameters.type = CU_GRAPH_NODE_TYPE_CONDITIONAL;
    parameters.conditional = {decision_.handle, repeats() ? CU_GRAPH_COND_TYPE_WHILE : CU_GRAPH_COND_TYPE_IF, 1,
                              nullptr, context};
    CUgraphNode node = nullptr;
    CUDAXX_TRY(api::cuGraphAddNode_v2(&node, graph, after.data(), nullptr, after.size(), &parameters));
    CUDAXX_TRY(continue_after(origin_, node));
    resumption_ = {graph, {node}};
    return parameters.conditional.phGraph_out[0];
  }

  const char* routine_;
  Capture& capture_;
  const StreamState& origin_;
  Decision decision_;
  CapturePoint resumption_;
};

Result<Capture*> capture_for(const char* routine, const Stream& stream, DeviceRef<const int> condition) {
  const StreamState* state = CUDAXX_TRY(state_of(routine, stream));
  Capture* capture = this_threads_capture;
  if (capture == nullptr || CUDAXX_TRY(recording_of(*state)) != &capture->work) {
    return refusal(routine, {"it works only inside Graph::capture, on a stream of that capture"});
  }
  CUDAXX_TRY(require_on_device(routine, "the condition", condition.device(), false, capture->context.device));
  CUDAXX_TRY(Visit::begin(routine, *state, {range_of(condition.span())}));
  return capture;
}

Result<void> record_conditional(const char* routine, Capture& capture, const Decision& decision, Recorder body) {
  ConditionalNode node(routine, capture, decision);
  capture.has_conditionals = true;
  ++capture.work.unfinished_conditionals;
  CUDAXX_TRY(node.enter());
  CUDAXX_TRY(finally(body, [&] { return node.leave(); }));
  --capture.work.unfinished_conditionals;
  return {};
}

}  // namespace

Result<void> record_loop(const Stream& stream, DeviceRef<const int> condition, std::int64_t limit, Recorder body) {
  constexpr const char* routine = "repeat_while";
  Capture* capture = CUDAXX_TRY(capture_for(routine, stream, condition));
  if (limit < 0) return refusal(routine, {"the limit is ", limit, " rounds"});
  const auto origin = Access::make<Stream>(capture->streams().front());
  auto rounds = CUDAXX_TRY(DeviceBuffer<std::int64_t>::allocate(origin, 1));  // The graph keeps it.
  return record_conditional(routine, *capture, {0, condition.data(), rounds.data(), limit, 0}, body);
}

Result<void> record_branch(const Stream& stream, DeviceRef<const int> condition, Recorder body) {
  constexpr const char* routine = "run_if";
  Capture* capture = CUDAXX_TRY(capture_for(routine, stream, condition));
  return record_conditional(routine, *capture, {0, condition.data(), nullptr, 1, 0}, body);
}

}  // namespace cudaxx::detail
