#pragma once

// How a failure that comes after its call has returned, and that the driver knows nothing of, reaches the user: a
// kernel's bad index, or NCCL work that was given up.
//
// Whatever may fail so has an alarm, which numbers its pieces of work. A stream has a concern for each alarm whose work
// comes before its own, and cudaxx's waits pass concerns on to events and other streams. A wait for results hears the
// alarms of its concerns. A destructor's wait does not, and so leaves them for the wait that matters.
//
// Nothing tells which piece failed, so all that have been enqueued are suspect, until a wait has seen them end. A
// failure is therefore given once by a wait for all of them, and never lost to a wait for only some.

#include "driver/state.hpp"

namespace cudaxx::detail {

struct Alarm {
  virtual ~Alarm() = default;  ///< It must not call the driver or take a lock.
  /// Raises it if its work has failed. The caller holds no lock.
  virtual void look() = 0;

  void raise(const Error& failure);
  /// The user has been given its failure in some other way.
  void dismiss() noexcept;
  /// It will not be raised again.
  void retire() noexcept;

  // The lock in alarm.cpp guards these.
  Tick pieces = 0;
  Tick heard = 0;    ///< The last piece that a wait for results has seen end.
  Tick suspect = 0;  ///< The last one that may have failed.
  std::optional<Error> cause;
  bool is_new = false;  ///< Whether nothing has given that cause yet.
  bool is_retired = false;
};

struct Concern {
  [[nodiscard]] bool is_pending() const noexcept { return last > heard; }

  std::shared_ptr<Alarm> alarm;
  Tick last = 0;  ///< Its last piece that comes first.
  /// Whether it stays once that is heard, for the sake of pieces that cudaxx does not see.
  bool is_standing = false;
  Tick heard = 0;  ///< The alarm's, when the wait began. So each of several threads that wait at once is told.
};
using Concerns = std::vector<Concern>;

/// Every wait for the context will hear the alarm.
void install(const std::shared_ptr<Alarm>& alarm, ContextState& context);
/// Counts a piece of the alarm's work. It must be in `stream` already, or another thread could hear it too soon.
void note_piece(const std::shared_ptr<Alarm>& alarm, const StreamState& stream);
/// From now on, the stream may get pieces that cudaxx does not see.
void note_unseen_pieces(const std::shared_ptr<Alarm>& alarm, const StreamState& stream);
/// For the stream's work so far, to be kept or passed on.
Concerns concerns_after(const StreamState& stream);
/// Notes that the stream's later work comes after that of `concerns`.
void inherit(const StreamState& stream, const Concerns& concerns);
/// For a stream that is being destroyed. Gives a failure that nothing has given yet, but leaves its work suspect.
Result<void> forget_concerns(const StreamState& stream);

// One of these three comes before a wait, and `hear` after it.

Concerns concerns_of(const StreamState& stream);
Concerns concerns_in(ContextState& context);
/// Of some that were kept, those that are still open.
Concerns renewed(Concerns concerns);

/// The first failure among them. Their work must have ended, and the caller holds no lock.
Result<void> hear(const Concerns& concerns);

}  // namespace cudaxx::detail
