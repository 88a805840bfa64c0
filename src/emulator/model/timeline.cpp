#include "emulator/model/timeline.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include "emulator/model/entry.hpp"
#include "emulator/model/state.hpp"

namespace cudaxx::emulator {
namespace {

class Advancing {
 public:
  explicit Advancing(Timeline& timeline) : timeline_(timeline) { timeline_.is_advancing = true; }
  ~Advancing() { timeline_.is_advancing = false; }
  Advancing(const Advancing&) = delete;
  Advancing& operator=(const Advancing&) = delete;

 private:
  Timeline& timeline_;
};

}  // namespace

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

bool Clock::try_run() const {
  return std::ranges::all_of(marks_, [](const Mark& mark) { return mark.timeline->try_run_until(mark.tick); });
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
  if (queue.size() > limit) try_run_until(done + 1);
}

void Timeline::run_until(Tick tick) {
  constexpr int patience_in_milliseconds = 30'000;
  for (int waited = 0; !try_run_until(tick); ++waited) {
    if (waited == patience_in_milliseconds) {
      complain("the work waits for another rank, which does not come; the context is lost");
      device_at(device).fault = CUDA_ERROR_LAUNCH_TIMEOUT;
    }
    let_other_threads_in();
  }
}

bool Timeline::try_run_until(Tick tick) {
  tick = std::min(tick, enqueued);  // An operation may have been noted, and then have found no memory to be queued in.
  if (done >= tick || is_advancing) return done >= tick;
  const Advancing advancing(*this);
  while (done < tick) {
    CUresult& fault = device_at(device).fault;
    const Queued& first = queue.front();
    const bool may_run = first.after.try_run() && (fault != CUDA_SUCCESS || !first.is_ready || first.is_ready());
    if (!may_run && fault == CUDA_SUCCESS) break;
    const Queued next = std::move(queue.front());
    queue.pop_front();
    try {
      if (next.run && (fault == CUDA_SUCCESS || next.runs_if_lost)) next.run();
    } catch (const Failure& failure) {
      fault = failure.status;
    } catch (const std::bad_alloc&) {
      complain("the host has no memory for queued work; the context is lost");
      fault = CUDA_ERROR_OUT_OF_MEMORY;
    } catch (...) {
      complain("queued work threw an exception; the context is lost");
      fault = CUDA_ERROR_LAUNCH_FAILED;
    }
    ++done;
  }
  return done >= tick;
}

}  // namespace cudaxx::emulator
