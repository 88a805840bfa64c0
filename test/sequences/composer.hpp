#pragma once

// Draws work: single calls, and what only a graph can hold.

#include "sequences/routine.hpp"

#include <cudaxx/graph.hpp>

namespace sequences {

/// A graph, and the work that it holds. The work's `enqueue` is gone, so that only the graph keeps anything alive.
struct Recorded {
  cudaxx::Graph graph;
  Work work;
  Lane lane;
  std::uint64_t form;
};

/// What work is drawn from and runs in.
struct World {
  const Features& features;
  const Routines& routines;
  Draw& draw;
  Ledger ledger;
  std::array<std::optional<cublas::Context>, lane_count> contexts{};
  std::vector<std::shared_ptr<Recorded>> graphs{};
};

/// Draws one piece of work for a lane, which must run or be recorded before the next is drawn.
class Composer {
 public:
  /// The same `form` mostly gives the same calls and shapes, on other numbers and buffers.
  Composer(World& world, Lane lane, std::uint64_t form);

  /// Makes the work share no buffer with any other.
  void keep_apart() { reuses_buffers_ = false; }

  const Routine& any_routine(Waits waits);
  Work call(const Routine& routine, std::optional<Scale> scale = {});
  /// A few calls, loops, branches, forks, other graphs and refused calls.
  Work recording(int depth = 0);
  /// A loop or a branch around `body`, which runs `rounds` times: up to 2.
  Work conditional(Work body, Index rounds);

  /// What `Work::reaches` may hold besides the routines.
  static std::vector<std::string> features();

 private:
  Work piece(int depth);
  Work fork();
  Work inner_graph();
  Work refused_call();
  Work restored(Work body);

  World& world_;
  Lane lane_;
  Draw form_;
  bool reuses_buffers_ = true;
  bool has_drawn_ = false;  ///< Another graph can only come first, where its buffers can be set for it.
};

}  // namespace sequences
