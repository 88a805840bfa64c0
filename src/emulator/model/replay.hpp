// Executable graphs.
#pragma once

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

struct GraphExec : Object {
  std::shared_ptr<Graph> graph;
  bool frees_on_launch = false;
  Clock last_launch;
};

/// Nodes in no fixed order go to different streams, so that races between them are found. A conditional node runs the
/// work before it at once, to learn its condition. Refuses a graph whose memory or module is gone.
void launch_graph(GraphExec& exec, const StreamPtr& origin);

}  // namespace cudaxx::emulator
