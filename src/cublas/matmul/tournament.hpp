#pragma once

// Picks the fastest of several candidates by a clock that is noisy and drifts, as a throttling GPU's does.

#include <cudaxx/cublas/matmul.hpp>

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

namespace cudaxx::cublas::detail {

struct Verdict {
  [[nodiscard]] Tuning among(std::size_t candidates) const {
    return {candidates, winner == 0, default_seconds, winner_seconds};
  }

  std::size_t winner = 0;  ///< 0 is the default.
  double default_seconds = 0;
  double winner_seconds = 0;
};

/// `Clock` takes a candidate's index and gives a `Result<double>`: the seconds that it took this time.
///
/// Candidates are only ever compared within one round, in which each runs once, and who goes first rotates.
template <class Clock>
class Tournament {
 public:
  Tournament(std::size_t candidates, Clock clock) : entrants_(candidates), clock_(std::move(clock)) {
    for (std::size_t i = 0; i < candidates; ++i) entrants_[i].index = i;
  }

  Result<Verdict> decide() && {
    for (const Heat& heat : heats) {
      if (entrants_.size() <= heat.challengers + 1) continue;
      CUDAXX_TRY(play(heat.rounds));
      entrants_.resize(heat.challengers + 1);
    }
    CUDAXX_TRY(play(final_rounds));
    const Entrant& standing = entrants_.front();
    const double seconds = median(standing.seconds);
    if (entrants_.size() == 1) return Verdict{0, seconds, seconds};
    const std::vector<double> shares = shares_of_default(entrants_[1]);
    const auto losses = std::ranges::count_if(shares, [](double share) { return share >= 1; });
    if (median(shares) > winning_share || losses > forgiven_losses) return Verdict{0, seconds, seconds};
    return Verdict{entrants_[1].index, seconds, seconds * median(shares)};
  }

 private:
  struct Heat {
    std::size_t rounds;
    std::size_t challengers;  ///< How many go on. The default always does.
  };
  static constexpr std::array heats{Heat{1, 12}, Heat{3, 3}};
  static constexpr std::size_t final_rounds = 11;
  /// To replace the default, a challenger must take at most this share of its time, and lose hardly a round.
  static constexpr double winning_share = 0.98;
  static constexpr std::ptrdiff_t forgiven_losses = 1;

  struct Entrant {
    std::size_t index = 0;
    std::vector<double> seconds;  ///< One for each of the latest rounds.
  };

  static double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  }

  [[nodiscard]] std::vector<double> shares_of_default(const Entrant& entrant) const {
    std::vector<double> shares(entrant.seconds.size());
    std::ranges::transform(entrant.seconds, entrants_.front().seconds, shares.begin(), std::divides());
    return shares;
  }

  /// Times everyone afresh, and ranks the challengers.
  Result<void> play(std::size_t rounds) {
    for (Entrant& entrant : entrants_) entrant.seconds.clear();
    for (std::size_t round = 0; round < rounds; ++round) {
      for (std::size_t turn = 0; turn < entrants_.size(); ++turn) {
        Entrant& entrant = entrants_[(round + turn) % entrants_.size()];
        entrant.seconds.push_back(CUDAXX_TRY(clock_(entrant.index)));
      }
    }
    std::ranges::sort(entrants_.begin() + 1, entrants_.end(), {},
                      [&](const Entrant& entrant) { return median(shares_of_default(entrant)); });
    return {};
  }

  std::vector<Entrant> entrants_;
  Clock clock_;
};

}  // namespace cudaxx::cublas::detail
