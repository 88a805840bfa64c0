// Vector clocks: which work is known to come before which.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace cudaxx::emulator {

struct Stream;

/// The position of an operation in its stream, from 1.
using Tick = std::uint64_t;

/// A set of work: for each stream, everything up to a tick. Work that the host has waited for is left out.
class Clock {
 public:
  void add(const std::shared_ptr<Stream>& stream, Tick tick);
  void add(const Clock& other);
  void drop(const Stream& stream);

  bool covers(const Stream& stream, Tick tick) const;
  bool empty() const { return marks_.empty(); }
  bool has_run() const;

  /// Runs the work. The host learns nothing from this, so later work is not ordered after it.
  void run() const;

  /// Runs the work and orders everything enqueued from now on after it.
  void wait() const;

 private:
  struct Mark {
    std::shared_ptr<Stream> stream;
    Tick tick;
  };
  std::vector<Mark> marks_;
};

}  // namespace cudaxx::emulator
