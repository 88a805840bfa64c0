// Work, and the graphs that captures make of it.
#pragma once

#include <functional>
#include <optional>

#include "emulator/model/memory.hpp"

namespace cudaxx::emulator {

struct Stream;

/// An operand of a kernel, as it turned out.
struct Touched {
  std::shared_ptr<Allocation> allocation;
  Reach reach;
};

/// A copy of `depth` layers of `height` lines of `width` bytes.
struct Copy {
  struct End {
    CUmemorytype type;
    Address address;
    std::size_t pitch = 0;
    std::size_t layer_height = 0;  ///< In lines.

    bool is_pageable() const;
    End moved_by(std::size_t x, std::size_t y, std::size_t z) const;
  };

  static Copy described_by(const CUDA_MEMCPY2D& description);
  static Copy described_by(const CUDA_MEMCPY3D& description);
  CUDA_MEMCPY3D description() const;

  bool is_empty() const { return width == 0 || height == 0 || depth == 0; }
  Region region_of(const End& end) const;

  End to;
  End from;
  std::size_t width;
  std::size_t height = 1;
  std::size_t depth = 1;
};

using Fill2D = CUDA_MEMSET_NODE_PARAMS;

/// A launch as a graph's node gives it back.
struct KernelCall {
  CUDA_KERNEL_NODE_PARAMS parameters{};
  std::vector<CUlaunchAttribute> attributes;
  std::array<unsigned, 3> cluster{};  ///< Zeros if it has none.
  std::vector<std::vector<std::byte>> values;
  std::vector<void*> arguments;  ///< The address of each value.
};

/// One operation. `run` may throw `Failure`, which loses the device's contexts.
struct Work {
  const char* name = current_call();
  std::vector<Use> uses{};
  std::function<void()> run{};
  std::shared_ptr<Object> code{};  ///< The module of a kernel, or the communicator of an exchange.
  /// It allocates or frees the first of `uses`, or it calls a function of the program's.
  enum class Effect { none, allocates, frees, calls_host } effect = Effect::none;
  /// In place of `uses` and `run`, for work whose operands are known only once it has run.
  /// It is given those of the kernel just before it in its stream, unless the host has waited for that one.
  std::function<std::vector<Touched>(const MemoryView&, const std::vector<Touched>&)> interpret{};
  std::function<bool()> is_ready{};  ///< For work that waits for another rank.
  /// In place of all else, for work that becomes several operations each time that it reaches a stream.
  std::function<void(const std::shared_ptr<Stream>&)> expand{};
  bool runs_if_lost = false;
  /// What it does, if it is one of these. A launch is described only in a graph.
  std::optional<Copy> copy{};
  std::optional<Fill2D> fill{};
  std::optional<CUDA_HOST_NODE_PARAMS> host_call{};
  std::shared_ptr<KernelCall> kernel_call{};
  std::string_view kernel{};  ///< The name of the one that it interprets, which is never freed.

  bool is_memory_node() const { return effect == Effect::allocates || effect == Effect::frees; }
};

/// The variable that kernels set and a conditional node reads.
struct Condition {
  Condition();
  ~Condition();

  const Handle handle = new_handle();
  unsigned value = 0;
  std::optional<unsigned> value_at_launch;
  bool has_node = false;
};

/// Fails with `CUDA_ERROR_ILLEGAL_ADDRESS` for a handle that no graph has.
void set_condition(Handle handle, unsigned value);

/// Places in a graph's list of nodes.
using Frontier = std::set<std::size_t>;

struct Graph;

struct Node {
  Frontier after;
  Work work{};
  std::shared_ptr<Graph> inner{};          ///< A child graph, or the body of a conditional node.
  std::shared_ptr<Condition> condition{};  ///< Null for a child graph.
  bool repeats = false;
  bool is_enabled = true;
  Handle handle = new_handle();
  Handle original = 0;  ///< In a clone, the node that it was made from.
};

struct Graph : Object {
  std::vector<Node> nodes;  ///< In the order of their handles.
  std::vector<std::shared_ptr<Condition>> conditions;
  std::weak_ptr<Graph> parent;   ///< For the body of a conditional node.
  CUgraph own_handle = nullptr;  ///< Likewise: the node gives out its address.
  /// Its references to user objects. Its copies and their launches share them.
  std::vector<std::shared_ptr<void>> user_objects;

  Frontier places_of(const CUgraphNode* handles, std::size_t count) const;
  /// The places of the nodes, each after those that it depends on. Fails if they form a cycle.
  std::vector<std::size_t> order() const;
  /// Whether `matches` holds for a node at any depth.
  bool any_node(const std::function<bool(const Node&)>& matches) const;
  /// A copy with no handle, which later changes do not reach.
  std::shared_ptr<Graph> clone() const;
};

/// Takes the outermost graph around `graph` out of the table of handles, with all its bodies.
void destroy_graph(Graph& graph);

}  // namespace cudaxx::emulator
