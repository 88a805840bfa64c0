#include "emulator/model/ranks.hpp"

#include <algorithm>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {

struct Meeting {
  struct Seat {
    int rank;
    std::string description{};
    std::weak_ptr<Timeline> stream{};
    Caller caller{};
    Tick arrival = 0;           ///< Where the rank leaves its input; 0 until it has enqueued that.
    bool is_abandoned = false;  ///< Whether the rank had left by then.
  };

  std::vector<Seat> seats;
  std::vector<Bytes> inputs;
};

namespace {

std::size_t seat_of(const Exchange& exchange) {
  return exchange.route.first < 0 ? static_cast<std::size_t>(exchange.rank->number) : exchange.is_receiver ? 1 : 0;
}

/// Takes this rank's seat at the next meeting on the exchange's route.
std::shared_ptr<Meeting> take_seat(const Exchange& exchange, const StreamPtr& stream) {
  Clique& clique = *exchange.rank->clique;
  const auto [sender, receiver] = exchange.route;
  // A rank that sends to itself counts its sends and its receives apart.
  std::uint64_t& count = exchange.rank->meetings_enqueued[{exchange.is_receiver ? ~sender : sender, receiver}];
  const std::tuple key{sender, receiver, count++};
  if (!clique.meetings.contains(key)) {
    Meeting& fresh = *(clique.meetings[key] = std::make_shared<Meeting>());
    if (sender >= 0) fresh.seats = {{sender}, {receiver}};
    for (int rank = 0; sender < 0 && rank < std::ssize(clique.ranks); ++rank) fresh.seats.push_back({rank});
    fresh.inputs.resize(fresh.seats.size());
  }
  auto meeting = clique.meetings[key];
  Rank& own = *exchange.rank;
  for (const Meeting::Seat& seat : meeting->seats) {
    if (!seat.caller.is_apart_from(exchange.caller)) continue;
    own.trouble = Rank::Trouble::disagreement;
    own.account = format("one thread calls %s on ranks %d and %d, and not in one group", exchange.description.c_str(),
                         seat.rank, own.number);
  }
  meeting->seats[seat_of(exchange)] = {own.number, exchange.description, stream, exchange.caller};
  if (std::ranges::none_of(meeting->seats, &std::string::empty, &Meeting::Seat::description))
    clique.meetings.erase(key);
  return meeting;
}

/// Whether the rank can go on: all have arrived, or they never will.
bool can_go_on(const Exchange& exchange, const Meeting& meeting) {
  Rank& own = *exchange.rank;
  if (!own.alive || own.trouble != Rank::Trouble::none) return true;
  const auto tell = [&](const Meeting::Seat& other, const std::string& rest) {
    own.account =
        format("rank %d calls %s, but rank %d %s", own.number, exchange.description.c_str(), other.rank, rest.c_str());
  };
  for (const Meeting::Seat& seat : meeting.seats) {
    if (seat.arrival != 0 && seat.description != exchange.description) {
      own.trouble = Rank::Trouble::disagreement;
      tell(seat, "calls " + seat.description);
      return true;
    }
  }
  for (const Meeting::Seat& seat : meeting.seats) {
    if (seat.arrival == 0 && own.clique->ranks[static_cast<std::size_t>(seat.rank)] == Clique::Presence::left) {
      own.trouble = Rank::Trouble::lost_peer;
      tell(seat, "has left");
      return true;
    }
  }
  for (const Meeting::Seat& seat : meeting.seats) {
    const auto stream = seat.stream.lock();  // One that is gone has run all its work.
    if (seat.arrival == 0 || (stream && !stream->try_run_until(seat.arrival))) {
      tell(seat, seat.arrival == 0 ? "has not made that call" : "is held up by earlier work");
      return false;
    }
    if (!seat.is_abandoned && (!stream || device_at(stream->device).fault == CUDA_SUCCESS)) continue;
    own.trouble = Rank::Trouble::lost_peer;
    tell(seat, seat.is_abandoned ? "has left" : "has lost its context");
    return true;
  }
  own.account.clear();
  return true;
}

std::vector<Use> uses_of(const std::optional<Use>& operand) {
  return operand ? std::vector{*operand} : std::vector<Use>();
}

void enqueue_exchanges(const std::vector<Exchange>& exchanges, const StreamPtr& stream) {
  std::vector<Work> second_steps;
  for (const Exchange& exchange : exchanges) {
    const auto meeting = take_seat(exchange, stream);
    const auto leave_input = [exchange, meeting] {
      const std::size_t seat = seat_of(exchange);
      const std::optional<Use>& input = exchange.input;
      meeting->seats[seat].is_abandoned = !exchange.rank->alive;
      if (input) meeting->inputs[seat].assign(input->bytes(), input->bytes() + input->region.extent());
    };
    enqueue(stream, {.name = exchange.name, .uses = uses_of(exchange.input), .run = leave_input});
    meeting->seats[seat_of(exchange)].arrival = stream->enqueued;
    const auto take_output = [exchange, meeting] {
      const bool succeeded = exchange.rank->alive && exchange.rank->trouble == Rank::Trouble::none;
      if (succeeded && exchange.output) exchange.combine(meeting->inputs, exchange.output->bytes());
    };
    second_steps.push_back(
        {.name = exchange.name, .uses = uses_of(exchange.output), .run = take_output, .is_ready = [exchange, meeting] {
           return can_go_on(exchange, *meeting);
         }});
  }
  for (Work& step : second_steps) enqueue(stream, std::move(step));
}

/// Why a rank cannot take its place; empty if it can.
std::string objection(const Rank& rank, int size, const Caller& caller) {
  const Clique& clique = *rank.clique;
  if (size != std::ssize(clique.ranks))
    return format("rank %d counts %d ranks, but another counts %zu", rank.number, size, clique.ranks.size());
  if (clique.callers.contains(rank.number)) return format("rank %d joins twice", rank.number);
  if (clique.devices.contains(rank.device))
    return format("rank %d is on device %d, which another rank has", rank.number, rank.device);
  for (const auto& [other, its_caller] : clique.callers) {
    if (its_caller.is_apart_from(caller))
      return format("one thread starts ranks %d and %d, and not in one group", other, rank.number);
  }
  return "";
}

}  // namespace

void Rank::join(int size, const Caller& caller) {
  if (clique->dispute.empty()) clique->dispute = objection(*this, size, caller);
  if (!clique->dispute.empty()) return;
  clique->ranks[static_cast<std::size_t>(number)] = Clique::Presence::present;
  clique->devices.insert(device);
  clique->callers[number] = caller;
}

bool Rank::has_company() {
  if (!clique->dispute.empty()) {
    trouble = Trouble::disagreement;
    account = clique->dispute;
  }
  const auto missing = std::ranges::find(clique->ranks, Clique::Presence::awaited);
  if (missing == clique->ranks.end()) return true;
  if (trouble == Trouble::none) account = format("rank %td has not joined", missing - clique->ranks.begin());
  return false;
}

void Rank::leave() {
  if (clique->callers.contains(number)) clique->ranks[static_cast<std::size_t>(number)] = Clique::Presence::left;
  remove_object(*this);
}

Work exchange_work(std::vector<Exchange> exchanges) {
  Work work{.name = exchanges.front().name, .code = exchanges.front().rank};
  for (const Exchange& exchange : exchanges) {
    for (const auto& operand : {exchange.input, exchange.output}) {
      if (operand) work.uses.push_back(*operand);
    }
  }
  work.expand = [all = std::move(exchanges)](const StreamPtr& stream) { enqueue_exchanges(all, stream); };
  return work;
}

}  // namespace cudaxx::emulator
