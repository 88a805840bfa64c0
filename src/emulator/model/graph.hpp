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

/// A copy of `height` lines of `width` bytes.
struct Copy {
  struct End {
    CUmemorytype type;
    Address address;
    std::size_t pitch = 0;

    bool is_pageable() const;
  };

  /// From a `CUDA_MEMCPY2D` or a `CUDA_MEMCPY3D`.
  template <class Description>
  static Copy described_by(const Description& d) {
    return {pitched_end(d.dstMemoryType, d.dstHost, d.dstDevice, d.dstXInBytes, d.dstY, d.dstPitch),
            pitched_end(d.srcMemoryType, d.srcHost, d.srcDevice, d.srcXInBytes, d.srcY, d.srcPitch), d.WidthInBytes,
            d.Height};
  }
  static End pitched_end(CUmemorytype type, const void* host, CUdeviceptr device, std::size_t x, std::size_t y,
                         std::size_t pitch);

  End to;
  End from;
  std::size_t width;
  std::size_t height = 1;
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
  std::optional<Copy> copy{};  ///< What it does, if it is one.
  std::string_view kernel{};   ///< The name of the one that it interprets, which is never freed.

  bool is_memory_node() const { return effect == Effect::allocates || effect == Effect::frees; }
};

/// The variable that kernels set and a conditional node reads.
struct Condition {
  Condition();
  ~Condition();

  const Handle handle = new_handle();
  unsigned value = 0;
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
  Handle handle = new_handle();
};

struct Graph : Object {
  std::vector<Node> nodes;  ///< Each comes after those that it depends on.
  std::vector<std::shared_ptr<Condition>> conditions;
  std::weak_ptr<Graph> parent;   ///< For the body of a conditional node.
  CUgraph own_handle = nullptr;  ///< Likewise: the node gives out its address.
  /// Its references to user objects. Its copies and their launches share them.
  std::vector<std::shared_ptr<void>> user_objects;

  Frontier places_of(const CUgraphNode* handles, std::size_t count) const;
  /// Whether `matches` holds for a node at any depth.
  bool any_node(const std::function<bool(const Node&)>& matches) const;
  /// A copy with no handle, which later changes do not reach.
  std::shared_ptr<Graph> clone() const;
};

/// Takes the outermost graph around `graph` out of the table of handles, with all its bodies.
void destroy_graph(Graph& graph);

}  // namespace cudaxx::emulator
