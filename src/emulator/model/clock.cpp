#include "emulator/model/clock.hpp"

#include <algorithm>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {

void Clock::add(const std::shared_ptr<Stream>& stream, Tick tick) {
  if (covers(*stream, tick)) return;
  std::erase_if(marks_, [&](const Mark& mark) { return mark.stream == stream || mark.tick <= mark.stream->awaited; });
  // A program that never waits must not grow the clock for ever. Retiring work can hide a race, but not invent one.
  constexpr std::size_t limit = 256;
  if (marks_.size() == limit) {
    Clock oldest;
    oldest.marks_.push_back(marks_.front());
    marks_.erase(marks_.begin());
    oldest.wait();
  }
  marks_.push_back({stream, tick});
}

void Clock::add(const Clock& other) {
  for (const Mark& mark : other.marks_) add(mark.stream, mark.tick);
}

void Clock::drop(const Stream& stream) {
  std::erase_if(marks_, [&](const Mark& mark) { return mark.stream.get() == &stream; });
}

bool Clock::covers(const Stream& stream, Tick tick) const {
  return tick <= stream.awaited || std::ranges::any_of(marks_, [&](const Mark& mark) {
           return mark.stream.get() == &stream && mark.tick >= tick;
         });
}

bool Clock::has_run() const {
  return std::ranges::all_of(marks_, [](const Mark& mark) { return mark.tick <= mark.stream->done; });
}

void Clock::run() const {
  for (const Mark& mark : marks_) run_until(*mark.stream, mark.tick);
}

void Clock::wait() const {
  run();
  for (const Mark& mark : marks_) mark.stream->awaited = std::max(mark.stream->awaited, mark.tick);
}

}  // namespace cudaxx::emulator
