#include "driver/bad_index.hpp"

#include <cudaxx/pinned.hpp>

#include "driver/call.hpp"

#include <algorithm>

namespace cudaxx::detail {

/// That of a stream or a graph. Another context's stream may keep it after its word has gone.
class IndexFlag : public Alarm {
 public:
  explicit IndexFlag(const char** word) noexcept : word_(word) {}

  void look() override {
    const std::scoped_lock lock(mutex_);
    if (word_ == nullptr || std::atomic_ref(*word_).load() == nullptr) return;
    raise(Error(Errc::invalid_argument, std::atomic_ref(*word_).exchange(nullptr)));
  }
  [[nodiscard]] const char** word() const noexcept { return word_; }
  const char** give_up_word() noexcept {
    const std::scoped_lock lock(mutex_);
    retire();
    return std::exchange(word_, nullptr);
  }

  std::atomic<bool> is_held{true};  ///< If not, its kernels have ended.

 private:
  std::mutex mutex_;
  const char** word_;
};

namespace {

/// A context's attachment. Freeing pinned memory waits for the device, so its words are used again.
struct IndexFlags {
  explicit IndexFlags(ContextState& owner) noexcept : context(owner.unowned()) {}
  ~IndexFlags() {
    for (const auto& flag : all) flag->give_up_word();
  }

  /// A new flag, which every wait for `stream` hears. The caller holds `mutex`.
  Result<std::shared_ptr<IndexFlag>> make(std::optional<CUstream> stream) {
    constexpr std::size_t words_of_page = 512;
    auto place = std::ranges::find_if(all, [](const auto& flag) { return !flag->is_held; });
    if (place != all.end()) {
      (*place)->look();
      *place = std::make_shared<IndexFlag>((*place)->give_up_word());
    } else {
      const std::size_t index = all.size() % words_of_page;
      if (index == 0) pages.push_back(CUDAXX_TRY(PinnedBuffer<const char*>::allocate(context, words_of_page)));
      place = all.insert(all.end(), std::make_shared<IndexFlag>(&(pages.back()[index] = nullptr)));
    }
    install(*place, *Access::state(context), stream);
    return *place;
  }

  DeviceContext context;
  std::mutex mutex;
  std::vector<PinnedBuffer<const char*>> pages;
  std::vector<std::shared_ptr<IndexFlag>> all;
  std::map<CUstream, std::shared_ptr<IndexFlag>> of_streams;
};

/// Holds a graph's flag, and counts each launch as a piece of its work.
struct GraphsFlag : LaunchObserver {
  GraphsFlag(std::shared_ptr<IndexFlags> owner, std::shared_ptr<IndexFlag> own) noexcept
      : flags(std::move(owner)), flag(std::move(own)) {}
  ~GraphsFlag() override { flag->is_held = false; }

  Result<void> note_launch(const Stream& stream) override {
    note_piece(flag, *Access::state(stream));
    return {};
  }

  const std::shared_ptr<IndexFlags> flags;
  const std::shared_ptr<IndexFlag> flag;
};

}  // namespace

Result<BadIndexReport> bad_index_report(const StreamState& stream, const char* message) {
  RecordedWork* const recording = CUDAXX_TRY(recording_of(stream));
  const auto flags = stream.context->attachment<IndexFlags>();
  const std::scoped_lock lock(flags->mutex);
  if (recording == nullptr) {
    std::shared_ptr<IndexFlag>& own = flags->of_streams[stream.handle];
    if (!own) own = CUDAXX_TRY(flags->make(stream.handle));
    note_piece(own, stream);
    return BadIndexReport{own->word(), message};
  }
  if (recording->index_flag == nullptr) {
    // Another library's launches are not seen, and are taken to be on this stream.
    const auto flag = CUDAXX_TRY(flags->make(recording->is_foreign ? std::optional(stream.handle) : std::nullopt));
    const auto observer = std::make_shared<GraphsFlag>(flags, flag);
    recording->keep(observer);
    recording->observers.insert(observer.get());
    recording->index_flag = flag.get();
  }
  return BadIndexReport{recording->index_flag->word(), message};
}

void finish_index_flag(const StreamState& stream) noexcept {
  if (!stream.context->has_alarms) return;
  const auto flags = stream.context->attachment<IndexFlags>();
  std::unique_lock lock(flags->mutex);
  const auto own = flags->of_streams.extract(stream.handle);
  lock.unlock();
  if (!own || !own.mapped()) return;
  wait_before_release("a stream", stream);
  report_release("a stream", own.mapped()->peek());
  own.mapped()->is_held = false;
}

}  // namespace cudaxx::detail
