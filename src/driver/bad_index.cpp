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
    if (word_ == nullptr || loader::is_forked_child() || std::atomic_ref(*word_).load() == nullptr) return;
    raise(Error(Errc::invalid_argument, std::atomic_ref(*word_).exchange(nullptr)));
  }
  [[nodiscard]] const char** word() const noexcept { return word_; }
  const char** give_up_word() noexcept {
    const std::scoped_lock lock(mutex_);
    retire();
    return std::exchange(word_, nullptr);
  }

  /// Its kernels have ended.
  void release() {
    look();
    is_held = false;
  }

  std::atomic<bool> is_held{true};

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

  /// The stream's own flag.
  Result<std::shared_ptr<IndexFlag>> of(CUstream stream) {
    const std::scoped_lock lock(mutex);
    if (const auto known = of_streams.find(stream); known != of_streams.end()) return known->second;
    return of_streams.emplace(stream, CUDAXX_TRY(make())).first->second;
  }

  /// The caller holds `mutex`.
  Result<std::shared_ptr<IndexFlag>> make() {
    constexpr std::size_t words_of_page = 512;
    auto place = std::ranges::find_if(all, [](const auto& flag) { return !flag->is_held; });
    if (place != all.end()) {
      *place = std::make_shared<IndexFlag>((*place)->give_up_word());
    } else {
      const std::size_t index = all.size() % words_of_page;
      if (index == 0) pages.push_back(CUDAXX_TRY(PinnedBuffer<const char*>::allocate(context, words_of_page)));
      place = all.insert(all.end(), std::make_shared<IndexFlag>(&(pages.back()[index] = nullptr)));
    }
    install(*place, *Access::state(context));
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
  ~GraphsFlag() override { flag->release(); }

  Result<void> note_launch(const Stream& stream) override {
    note_piece(flag, *Access::state(stream));
    return {};
  }

  const std::shared_ptr<IndexFlags> flags;
  const std::shared_ptr<IndexFlag> flag;
};

}  // namespace

Result<void> with_index_report(const StreamState& stream, const char* message,
                               FunctionRef<Result<void>(BadIndexReport)> enqueue) {
  RecordedWork* const recording = CUDAXX_TRY(recording_of(stream));
  const auto flags = stream.context->attachment<IndexFlags>();
  if (recording == nullptr) {
    const auto flag = CUDAXX_TRY(flags->of(stream.handle));
    Result<void> enqueued = enqueue({flag->word(), message});
    note_piece(flag, stream);
    return enqueued;
  }
  if (recording->index_flag == nullptr) {
    const std::scoped_lock lock(flags->mutex);
    const auto flag = CUDAXX_TRY(flags->make());
    // Another library's launches are taken to be on this stream.
    if (recording->is_foreign) note_unseen_pieces(flag, stream);
    const auto observer = std::make_shared<GraphsFlag>(flags, flag);
    recording->keep(observer);
    recording->observers.insert(observer.get());
    recording->index_flag = flag.get();
  }
  return enqueue({recording->index_flag->word(), message});
}

void finish_index_flag(const StreamState& stream) noexcept {
  if (!stream.context->has_alarms) return;
  const auto flags = stream.context->attachment<IndexFlags>();
  std::unique_lock lock(flags->mutex);
  const auto own = flags->of_streams.extract(stream.handle);
  lock.unlock();
  if (!own) return;
  wait_before_release("a stream", stream);
  own.mapped()->release();
}

}  // namespace cudaxx::detail
