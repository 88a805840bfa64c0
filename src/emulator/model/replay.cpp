#include "emulator/model/replay.hpp"

#include <cinttypes>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

void require_launchable(const GraphExec& exec) {
  std::set<const Allocation*> own;
  for (const Node& node : exec.nodes) {
    const Work& work = node.work;
    if (work.code && !work.code->alive) {
      refuse(CUDA_ERROR_INVALID_VALUE, format("the module of the graph's %s was unloaded", work.name));
    }
    if (work.effect == Work::Effect::allocates) {
      const Allocation* allocation = work.uses.front().allocation.get();
      require(!allocation->live || exec.frees_on_launch);
      own.insert(allocation);
    }
    for (const Use& operand : work.uses) {
      if (operand.allocation->live || own.contains(operand.allocation.get())) continue;
      refuse(CUDA_ERROR_INVALID_VALUE,
             format("the graph's %s uses memory at %#" PRIx64 " that was freed", work.name, operand.region.address));
    }
  }
}

void replay(const StreamPtr& stream, const Work& work) {
  enqueue(stream, work);
  if (work.effect != Work::Effect::none) withdraw(*work.uses.front().allocation);
  if (work.effect == Work::Effect::allocates) publish(work.uses.front().allocation);
}

}  // namespace

void launch_graph(GraphExec& exec, const StreamPtr& origin) {
  require_launchable(exec);
  enqueue(origin, {});
  enqueue_wait(origin, exec.last_launch);
  std::vector<StreamPtr> lanes{origin};
  while (lanes.size() < exec.lanes) {
    enqueue_wait(lanes.emplace_back(make_stream(origin->context, false)), position(origin));
  }
  std::vector<std::vector<Clock>> passed(exec.lanes);
  for (const Node& node : exec.nodes) {
    const StreamPtr& stream = lanes[node.lane];
    for (std::size_t lane = 0; lane < node.after.size(); ++lane) {
      if (lane != node.lane && node.after[lane] > 0) enqueue_wait(stream, passed[lane][node.after[lane] - 1]);
    }
    replay(stream, node.work);
    if (exec.lanes > 1) passed[node.lane].push_back(position(stream));
  }
  for (std::size_t lane = 1; lane < lanes.size(); ++lane) {
    enqueue_wait(origin, position(lanes[lane]));
    lanes[lane]->after = {};
    std::erase(streams_of(*origin->context).all, lanes[lane]);
  }
  exec.last_launch = position(origin);
}

}  // namespace cudaxx::emulator
