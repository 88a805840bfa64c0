// The observers of a launch. Each has a file here.
#pragma once

#include "emulator/ptx/machine.hpp"

namespace cudaxx::emulator::ptx {

/// Each gives its observer, or null if the launch has no use for one.
std::unique_ptr<Observer> observe_steps(Grid& grid);
std::unique_ptr<Observer> observe_unwritten(Grid& grid);
std::unique_ptr<Observer> observe_overlap(Grid& grid);
std::unique_ptr<Observer> observe_races(Grid& grid);
std::unique_ptr<Observer> observe_activity(Grid& grid);

/// In the order in which they are told.
inline constexpr std::array all_observers{observe_steps, observe_unwritten, observe_overlap, observe_races,
                                          observe_activity};

/// What an observer keeps for each warp, block or common area.
template <class Subject, class Note>
class Notes {
 public:
  /// The first call for a subject makes its note, from `arguments`. A note never moves.
  template <class... Arguments>
  Note& of(const Subject& subject, const Arguments&... arguments) {
    if (subject.serial >= notes_.size()) notes_.resize(subject.serial + 1);
    std::unique_ptr<Note>& note = notes_[subject.serial];
    if (!note) note = std::make_unique<Note>(arguments...);
    return *note;
  }

 private:
  std::vector<std::unique_ptr<Note>> notes_;
};

}  // namespace cudaxx::emulator::ptx
