// Executable graphs.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

struct GraphExec : Object {
  std::vector<Node> nodes;
  std::size_t lanes = 1;
  bool frees_on_launch = false;
  Clock last_launch;
};

/// Each forked stream of the capture becomes a stream again, so that races between branches are found. Refuses a graph
/// whose memory or module is gone.
void launch_graph(GraphExec& exec, const StreamPtr& origin);

}  // namespace cudaxx::emulator
