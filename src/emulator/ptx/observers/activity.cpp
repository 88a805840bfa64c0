// Notes what a warp does to memory that threads share, so that the scheduler can tell one that polls from one that
// works.
#include "emulator/ptx/access.hpp"
#include "emulator/ptx/observers/observers.hpp"

namespace cudaxx::emulator::ptx {
namespace {

class ActivityObserver : public Observer {
 public:
  void accessed(const Access& access) override {
    const Manner& manner = access.manner;
    Warp::Activity& activity = access.warp.activity;
    if (manner.purpose != Purpose::registers || !access.area->is_common()) return;
    if (manner.effect == Effect::reads) activity.loaded_in_turn = true;
    if (manner.scope != Scope::none && !access.instruction.outputs.empty()) activity.polled = true;
    if (access.changed != 0) activity.changed = activity.changed_in_turn = true;
    if (access.area->kind != Area::Kind::global) return;
    Cluster::Polls& polls = access.warp.block.cluster.polls;
    if (manner.scope != Scope::none && access.instruction.steers) polls = {polls.in_all + 1, polls.since_change + 1};
    if (access.changed != 0) polls.since_change = 0;
  }
};

}  // namespace

std::unique_ptr<Observer> observe_activity(Grid& /*grid*/) { return std::make_unique<ActivityObserver>(); }

}  // namespace cudaxx::emulator::ptx
