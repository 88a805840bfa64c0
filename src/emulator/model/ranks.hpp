// Ranks that exchange data. Each operation is a meeting, and two steps on each rank's stream: the rank first leaves its
// input there, and then takes its output, once all the others have left theirs.
#pragma once

#include <optional>
#include <span>

#include "emulator/model/stream.hpp"

namespace cudaxx::emulator {

struct Meeting;
struct Rank;

/// Who made a call. A call may wait for the other ranks' calls, so one thread must make all of its own in one group.
struct Caller {
  Handle thread = 0;  ///< 0 for nobody, as for the work of a graph.
  std::uint64_t group = 0;

  bool is_apart_from(const Caller& other) const {
    return thread != 0 && thread == other.thread && group != other.group;
  }
};

/// The ranks that joined with one id.
struct Clique {
  enum class Presence { awaited, present, left };

  std::vector<Presence> ranks;
  std::set<int> devices;
  std::map<int, Caller> callers;  ///< By rank.
  std::string dispute;            ///< Why the ranks cannot agree to form it.
  /// The meetings that some rank has yet to enqueue: by the sender and receiver, or -1 and -1, and then by number.
  std::map<std::tuple<int, int, std::uint64_t>, std::shared_ptr<Meeting>> meetings;
};

struct Rank : Object {
  enum class Trouble { none, disagreement, lost_peer };

  /// Takes its place among `size` ranks, or starts a dispute.
  void join(int size, const Caller& caller);
  /// Whether all have joined. It notes any trouble, and whom it waits for.
  bool has_company();
  void leave();

  std::shared_ptr<Clique> clique;
  int number = 0;
  bool blocks = false;
  bool asked_to_block = false;  ///< If not, its program expects to time out a wait for the others.
  Trouble trouble = Trouble::none;
  std::string account;  ///< Of the trouble, or else of what it waits for.
  std::map<std::pair<int, int>, std::uint64_t> meetings_enqueued;
};

using Bytes = std::vector<std::byte>;

/// One rank's part in an operation.
struct Exchange {
  std::shared_ptr<Rank> rank;
  const char* name;
  std::string description;            ///< All the ranks must give the same.
  std::pair<int, int> route{-1, -1};  ///< The sender and the receiver, unless it is collective.
  bool is_receiver = false;
  Caller caller{};
  std::optional<Use> input{};
  std::optional<Use> output{};
  /// Makes the output from every rank's input, or from the sender's.
  std::function<void(std::span<const Bytes> inputs, std::byte* output)> combine{};
};

/// The work of exchanges that run together on one stream.
Work exchange_work(std::vector<Exchange> exchanges);

}  // namespace cudaxx::emulator
