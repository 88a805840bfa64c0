#include "driver/bad_index.hpp"

#include <cudaxx/pinned.hpp>

#include "driver/call.hpp"

#include <algorithm>
#include <list>

namespace cudaxx::detail {

struct IndexFlag {
  [[nodiscard]] std::atomic_ref<const char*> message() const noexcept { return std::atomic_ref(*word); }

  const char** word;
  enum class Holder { none, stream, graph } holder = Holder::none;
  std::set<CUstream> streams{};  ///< Those whose waits look at it.
};

namespace {

/// A context's attachment. Freeing pinned memory waits for the device, so its flags are used again.
struct IndexFlags {
  explicit IndexFlags(ContextState& owner) noexcept : context(owner.unowned()) {}

  /// The stream's own flag, or null. The caller holds `mutex`.
  IndexFlag* of(CUstream stream) {
    const auto found = std::ranges::find_if(all, [&](const IndexFlag& flag) {
      return flag.holder == IndexFlag::Holder::stream && flag.streams.contains(stream);
    });
    return found != all.end() ? &*found : nullptr;
  }

  /// Likewise. One whose message has yet to be taken is not free.
  Result<IndexFlag*> take(IndexFlag::Holder holder, CUstream stream) {
    constexpr std::size_t words_of_page = 512;
    auto found = std::ranges::find_if(
        all, [](const IndexFlag& flag) { return flag.holder == IndexFlag::Holder::none && flag.message() == nullptr; });
    if (found == all.end()) {
      const std::size_t place = all.size() % words_of_page;
      if (place == 0) pages.push_back(CUDAXX_TRY(PinnedBuffer<const char*>::allocate(context, words_of_page)));
      found = all.insert(all.end(), {&(pages.back()[place] = nullptr)});
    }
    *found = {found->word, holder, {stream}};
    return &*found;
  }

  DeviceContext context;
  std::mutex mutex;
  std::vector<PinnedBuffer<const char*>> pages;
  std::list<IndexFlag> all;
};

/// A graph's flag, which each stream that launches the graph comes to look at.
struct GraphsFlag : LaunchObserver {
  GraphsFlag(std::shared_ptr<IndexFlags> owner, IndexFlag& own) noexcept : flags(std::move(owner)), flag(own) {}
  ~GraphsFlag() override {
    const std::scoped_lock lock(flags->mutex);
    flag.holder = IndexFlag::Holder::none;
  }

  Result<void> note_launch(const Stream& stream) override {
    const std::scoped_lock lock(flags->mutex);
    flag.streams.insert(Access::state(stream)->handle);
    return {};
  }

  const std::shared_ptr<IndexFlags> flags;
  IndexFlag& flag;
};

}  // namespace

Result<BadIndexReport> bad_index_report(const StreamState& stream, const char* message) {
  RecordedWork* const recording = CUDAXX_TRY(recording_of(stream));
  const auto flags = stream.context->attachment<IndexFlags>();
  stream.context->has_index_flags = true;
  const std::scoped_lock lock(flags->mutex);
  IndexFlag* flag = recording != nullptr ? recording->index_flag : flags->of(stream.handle);
  if (flag != nullptr) return BadIndexReport{flag->word, message};
  using Holder = IndexFlag::Holder;
  flag = CUDAXX_TRY(flags->take(recording != nullptr ? Holder::graph : Holder::stream, stream.handle));
  if (recording != nullptr) {
    if (!recording->is_foreign) flag->streams.clear();
    const auto observer = std::make_shared<GraphsFlag>(flags, *flag);
    recording->keep(observer);
    recording->observers.insert(observer.get());
    recording->index_flag = flag;
  }
  return BadIndexReport{flag->word, message};
}

Result<void> take_flagged_index(ContextState& context, std::optional<CUstream> stream) {
  const auto flags = context.attachment<IndexFlags>();
  const std::scoped_lock lock(flags->mutex);
  const char* first = nullptr;
  for (const IndexFlag& flag : flags->all) {
    if (flag.message() == nullptr || (stream && !flag.streams.contains(*stream))) continue;
    const char* const message = flag.message().exchange(nullptr);
    if (first == nullptr) first = message;
  }
  return first == nullptr ? Result<void>() : unexpected(Error(Errc::invalid_argument, first));
}

void finish_index_flags(const StreamState& stream) noexcept {
  if (!stream.context->has_index_flags) return;
  const auto flags = stream.context->attachment<IndexFlags>();
  std::unique_lock lock(flags->mutex);
  IndexFlag* const own = flags->of(stream.handle);
  lock.unlock();
  if (own != nullptr) wait_before_release("a stream", stream);
  report_release("a stream", take_flagged_index(*stream.context, stream.handle));
  lock.lock();
  for (IndexFlag& flag : flags->all) flag.streams.erase(stream.handle);
  if (own != nullptr) own->holder = IndexFlag::Holder::none;
}

}  // namespace cudaxx::detail
