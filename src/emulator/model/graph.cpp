#include "emulator/model/graph.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace cudaxx::emulator {
namespace {

std::map<Handle, Condition*>& live_conditions() {
  static auto* const instance = new std::map<Handle, Condition*>;
  return *instance;
}

void remove_with_bodies(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.inner) remove_with_bodies(*node.inner);
  }
  graph.user_objects.clear();
  remove_object(graph);
}

}  // namespace

Condition::Condition() { live_conditions()[handle] = this; }

Condition::~Condition() { live_conditions().erase(handle); }

void set_condition(Handle handle, unsigned value) {
  const auto found = live_conditions().find(handle);
  if (found == live_conditions().end()) refuse(CUDA_ERROR_ILLEGAL_ADDRESS, "a kernel set a condition of no graph");
  found->second->value = value;
}

Frontier Graph::places_of(const CUgraphNode* handles, std::size_t count) const {
  require(count == 0 || handles != nullptr);
  Frontier places;
  for (CUgraphNode wanted : std::span(handles, count)) {
    const auto found = std::ranges::find(nodes, reinterpret_cast<Handle>(wanted), &Node::handle);
    require(found != nodes.end() && places.insert(static_cast<std::size_t>(found - nodes.begin())).second);
  }
  return places;
}

std::vector<std::size_t> Graph::order() const {
  enum class Visit { awaited, begun, done };
  std::vector<Visit> visits(nodes.size(), Visit::awaited);
  std::vector<std::size_t> places;
  const auto visit = [&](const auto& again, std::size_t place) -> void {
    require(visits[place] != Visit::begun);
    if (visits[place] == Visit::done) return;
    visits[place] = Visit::begun;
    for (const std::size_t earlier : nodes[place].after) again(again, earlier);
    visits[place] = Visit::done;
    places.push_back(place);
  };
  for (std::size_t place = 0; place < nodes.size(); ++place) visit(visit, place);
  return places;
}

bool Graph::any_node(const std::function<bool(const Node&)>& matches) const {
  return std::ranges::any_of(
      nodes, [&](const Node& node) { return matches(node) || (node.inner && node.inner->any_node(matches)); });
}

std::shared_ptr<Graph> Graph::clone() const {
  auto copy = std::make_shared<Graph>();
  copy->nodes = nodes;
  copy->user_objects = user_objects;
  for (Node& node : copy->nodes) {
    node.original = std::exchange(node.handle, new_handle());
    if (node.inner) node.inner = node.inner->clone();
  }
  return copy;
}

void destroy_graph(Graph& graph) {
  const auto parent = graph.parent.lock();
  parent ? destroy_graph(*parent) : remove_with_bodies(graph);
}

}  // namespace cudaxx::emulator
