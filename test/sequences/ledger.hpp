#pragma once

// The streams and buffers of one sequence, with what each buffer should hold and who touched it last.
//
// It makes a stream wait only where the data needs that. Allocations and frees are left to the library to order.
// Whatever goes wrong is thrown.

#include "sequences/memory.hpp"

#include <cudaxx/cublas/context.hpp>
#include <cudaxx/event.hpp>

#include <array>
#include <map>
#include <optional>

namespace sequences {

/// A place for a stream. The stream in it may be replaced.
using Lane = std::size_t;
inline constexpr Lane lane_count = 3;

/// Some work on a stream. Both are numbered through the sequence.
struct Access {
  std::size_t stream;
  Index time;
};

struct Buffer {
  const Type& type;
  Index size;
  Kind kind;
  Lane home;
  std::string name;
  std::unique_ptr<Memory> memory;  ///< Null once it is dropped.
  ImagePtr held{};                 ///< What the work so far leaves in it; null if nothing has set it.
  ImagePtr planned{};              ///< What it will hold after the part of the next work that has been drawn.
  bool is_operand = false;
  bool holds_new_result = false;  ///< Whether it holds a result that has been neither checked nor copied.
  std::optional<Access> written{};
  std::vector<Access> read{};
};
using BufferPtr = std::shared_ptr<Buffer>;

/// Work needs `before` in the buffer, and leaves `after`. They are one object if it only reads.
struct Use {
  [[nodiscard]] bool writes() const { return before != after; }

  BufferPtr buffer;
  ImagePtr before;
  ImagePtr after;
};
using Uses = std::vector<Use>;

/// Some calls, to be made directly or recorded.
struct Work {
  Uses uses{};
  std::function<Result<void>(cudaxx::cublas::Context&)> enqueue{};
  std::string text{};
  std::vector<std::string> reaches{};  ///< The routines and features that count as tested once it has run.
  bool has_conditionals = false;
};

class Ledger {
 public:
  Ledger(cudaxx::DeviceContext context, Draw& draw);

  Lane any_lane() { return static_cast<Lane>(draw_.below(lane_count)); }
  [[nodiscard]] const Stream& stream(Lane lane) const { return *queues_[lanes_[lane]].stream; }
  /// Drops the lane's stream, with no wait, for a new one.
  void replace_stream(Lane lane);

  /// Uninitialised memory. Unless it is told, it draws the lane, and any kind but pinned.
  BufferPtr allocate(const Type& type, Index size, std::optional<Kind> kind = {}, std::optional<Lane> home = {});
  /// The buffers that have not been dropped.
  [[nodiscard]] const std::vector<BufferPtr>& buffers() const { return buffers_; }
  /// Drops the owner, with no wait.
  void drop(const BufferPtr& buffer);
  /// Drops it, and puts sevens in a new buffer that may well get the same memory.
  void drop_and_reuse(const BufferPtr& buffer);

  /// Whether `prepare` is possible: a dropped buffer cannot be set again.
  [[nodiscard]] static bool can_prepare(const Uses& uses);
  /// Gives the buffers what the work needs, and copies the new results that would be lost.
  void prepare(const Uses& uses);
  /// Has the lane wait for the data, and calls `enqueue`.
  void submit(Lane lane, const Uses& uses, const std::function<Result<void>()>& enqueue);
  /// Compares every buffer with the model.
  void check();

 private:
  /// For each stream, the time up to which its work is known to come first.
  using Clock = std::map<std::size_t, Index>;
  struct Queue {
    std::optional<Stream> stream;
    std::optional<cudaxx::Event> end{};  ///< Stands for the stream once that is dropped.
    Clock after{};
  };

  void load(const BufferPtr& buffer, const ImagePtr& image);
  void copy(const BufferPtr& from, const BufferPtr& to);
  void keep_result(const BufferPtr& buffer);
  void wait_for(Lane lane, const Access& access);
  /// As `submit`, for a call that waits for the lane.
  void complete(const Use& use, const std::function<Result<void>(const Stream&)>& call);

  cudaxx::DeviceContext context_;
  Draw& draw_;
  std::vector<Queue> queues_;
  std::array<std::size_t, lane_count> lanes_{};
  Clock finished_;
  Index time_ = 0;
  Index allocations_ = 0;
  std::vector<BufferPtr> buffers_;
};

}  // namespace sequences
