// An observer's own state, beside the machine's.
#pragma once

#include <memory>
#include <vector>

namespace cudaxx::emulator::ptx {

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
