#include "emulator/model/timeline.hpp"

#include <algorithm>

#include "emulator/model/state.hpp"

namespace cudaxx::emulator {

void Clock::add(const std::shared_ptr<Timeline>& timeline, Tick tick) {
  if (covers(*timeline, tick)) return;
  std::erase_if(marks_,
                [&](const Mark& mark) { return mark.timeline == timeline || mark.tick <= mark.timeline->awaited; });
  // A program that never waits must not grow the clock for ever. Retiring work can hide a race, but not invent one.
  constexpr std::size_t limit = 256;
  if (marks_.size() == limit) {
    Clock oldest;
    oldest.marks_.push_back(marks_.front());
    marks_.erase(marks_.begin());
    oldest.wait();
  }
  marks_.push_back({timeline, tick});
}

void Clock::add(const Clock& other) {
  for (const Mark& mark : other.marks_) add(mark.timeline, mark.tick);
}

void Clock::drop(const Timeline& timeline) {
  std::erase_if(marks_, [&](const Mark& mark) { return mark.timeline.get() == &timeline; });
}

bool Clock::covers(const Timeline& timeline, Tick tick) const {
  return tick <= timeline.awaited || std::ranges::any_of(marks_, [&](const Mark& mark) {
           return mark.timeline.get() == &timeline && mark.tick >= tick;
         });
}

bool Clock::has_run() const {
  return std::ranges::all_of(marks_, [](const Mark& mark) { return mark.tick <= mark.timeline->done; });
}

void Clock::run() const {
  for (const Mark& mark : marks_) mark.timeline->run_until(mark.tick);
}

void Clock::wait() const {
  run();
  for (const Mark& mark : marks_) mark.timeline->awaited = std::max(mark.timeline->awaited, mark.tick);
}

void Timeline::push(Queued work) {
  constexpr std::size_t limit = 4096;  // A real launch queue is finite too. Beyond this the oldest work runs.
  queue.push_back(std::move(work));
  ++enqueued;
  if (queue.size() > limit) run_until(done + 1);
}

void Timeline::run_until(Tick tick) {
  while (done < tick) {
    const Queued next = std::move(queue.front());
    queue.pop_front();
    next.after.run();
    CUresult& fault = device_at(device).fault;
    try {
      if (next.run && fault == CUDA_SUCCESS) next.run();
    } catch (const Failure& failure) {
      fault = failure.status;
    } catch (...) {
      complain("queued work threw an exception; the context is lost");
      fault = CUDA_ERROR_LAUNCH_FAILED;
    }
    ++done;
  }
}

}  // namespace cudaxx::emulator
