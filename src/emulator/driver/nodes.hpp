// Finding graphs and their nodes by their handles.
#pragma once

#include "emulator/model/graph.hpp"

namespace cudaxx::emulator {

std::shared_ptr<Graph> find_graph(CUgraph handle);

struct PlacedNode {
  Graph* graph;
  Node* node;
};

PlacedNode find_node(CUgraphNode handle);
Node& find_node(CUgraphNode handle, CUgraphNodeType type);

/// The node of `clone`, at any depth, that was made from `original`.
Node& copy_of(CUgraphNode original, Graph& clone);

CUgraphNodeType node_type(const Node& node);
CUgraphNode append(Graph& graph, Node node);

/// Refuses edges that let a node start before the one that it depends on has ended.
void require_plain_edges(const CUgraphEdgeData* edges, std::size_t count);

}  // namespace cudaxx::emulator
