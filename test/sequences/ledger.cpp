#include "sequences/ledger.hpp"

#include <algorithm>
#include <cstring>

namespace sequences {
namespace {

/// Managed memory is slow to move, and pinned memory to get.
bool is_small(const Type& type, Index size) { return static_cast<std::size_t>(size) * type.size <= 1 << 16; }

std::string place_of(Kind kind, Lane home) {
  if (kind == Kind::pinned || kind == Kind::managed) return kind == Kind::pinned ? "pinned" : "managed";
  return std::to_string(home) + (kind == Kind::growable ? "+growable" : kind == Kind::exported ? "+exported" : "");
}

void merge(std::map<std::size_t, Index>& clock, const std::map<std::size_t, Index>& other) {
  for (const auto& [stream, time] : other) clock[stream] = std::max(clock[stream], time);
}

}  // namespace

Ledger::Ledger(cudaxx::DeviceContext context, Draw& draw) : context_(std::move(context)), draw_(draw) {
  for (std::size_t& lane : lanes_) {
    lane = queues_.size();
    queues_.push_back({Stream::create(context_).value()});
  }
}

void Ledger::replace_stream(Lane lane) {
  Queue& old = queues_[std::exchange(lanes_[lane], queues_.size())];
  old.end = cudaxx::Event::create_recorded(*old.stream).value();
  old.stream.reset();
  queues_.push_back({Stream::create(context_).value()});
}

BufferPtr Ledger::allocate(const Type& type, Index size, std::optional<Kind> kind, std::optional<Lane> home) {
  if (!kind && draw_.one_in(32)) kind = draw_.coin() ? Kind::growable : Kind::exported;
  if (!kind) kind = is_small(type, size) && draw_.one_in(8) ? Kind::managed : Kind::device;
  if (!home) home = any_lane();
  const std::string place = place_of(*kind, *home);
  return buffers_.emplace_back(new Buffer{type, size, *kind, *home, '#' + std::to_string(allocations_++) + '@' + place,
                                          type.allocate(stream(*home), *kind, static_cast<std::size_t>(size))});
}

void Ledger::drop(const BufferPtr& buffer) {
  buffer->memory.reset();
  std::erase_if(buffers_, [](const BufferPtr& each) { return !each->memory; });
}

void Ledger::drop_and_reuse(const BufferPtr& buffer) {
  // A copy would order the free by itself, so some results go unchecked.
  if (!draw_.one_in(4)) keep_result(buffer);
  drop(buffer);
  const auto sevens = std::make_shared<Image>(buffer->type, buffer->size);
  for (Index i = 0; i < sevens->size; ++i) sevens->set(i, 7);
  sevens->origin = "the sevens that followed the drop of " + buffer->name;
  load(allocate(buffer->type, buffer->size, buffer->kind, buffer->home), sevens);
}

bool Ledger::can_prepare(const Uses& uses) {
  return std::ranges::all_of(uses, [](const Use& use) { return use.buffer->memory || use.buffer->held == use.before; });
}

void Ledger::prepare(const Uses& uses) {
  for (const Use& use : uses) {
    if (use.writes() || use.buffer->held != use.before) keep_result(use.buffer);
    if (use.buffer->held != use.before) load(use.buffer, use.before);
  }
}

void Ledger::submit(Lane lane, const Uses& uses, const std::function<Result<void>()>& enqueue) {
  for (const Use& use : uses) {
    if (use.buffer->written) wait_for(lane, *use.buffer->written);
    if (!use.writes()) continue;
    for (const Access& reader : use.buffer->read) wait_for(lane, reader);
  }
  enqueue().value();
  const Access now{lanes_[lane], ++time_};
  queues_[now.stream].after[now.stream] = now.time;
  for (const Use& use : uses) {
    Buffer& buffer = *use.buffer;
    if (use.writes()) {
      buffer.read.clear();
      buffer.written = now;
      buffer.held = use.after;
      buffer.holds_new_result = true;
    } else {
      buffer.read.push_back(now);
    }
  }
}

void Ledger::check() {
  for (const BufferPtr& buffer : buffers_) {
    if (!buffer->held) continue;
    Image actual(buffer->type, buffer->size);
    complete({buffer, buffer->held, buffer->held},
             [&](const Stream& on) { return buffer->memory->download(on, actual.bytes.data()); });
    const std::string mismatch = buffer->held->mismatch(actual);
    if (!mismatch.empty()) throw std::runtime_error("in " + buffer->name + ", " + mismatch);
    buffer->holds_new_result = false;
  }
}

void Ledger::load(const BufferPtr& buffer, const ImagePtr& image) {
  if (buffer->kind == Kind::pinned && !buffer->held) {
    std::memcpy(buffer->memory->host, image->bytes.data(), image->bytes.size());
    buffer->held = image;
  } else if (buffer->kind == Kind::pinned || !is_small(buffer->type, buffer->size) || draw_.one_in(16)) {
    complete({buffer, nullptr, image},
             [&](const Stream& on) { return buffer->memory->upload(on, image->bytes.data()); });
  } else {
    const BufferPtr source = allocate(buffer->type, buffer->size, Kind::pinned);
    load(source, image);
    copy(source, buffer);
  }
  buffer->holds_new_result = false;
}

void Ledger::copy(const BufferPtr& from, const BufferPtr& to) {
  const Lane lane = any_lane();
  submit(lane, {{from, from->held, from->held}, {to, nullptr, from->held}},
         [&] { return to->memory->copy_from(stream(lane), *from->memory); });
}

void Ledger::keep_result(const BufferPtr& buffer) {
  if (!buffer->memory || !std::exchange(buffer->holds_new_result, false)) return;
  const bool to_host = buffer->kind != Kind::pinned && is_small(buffer->type, buffer->size) && draw_.coin();
  copy(buffer, allocate(buffer->type, buffer->size, to_host ? Kind::pinned : Kind::device));
}

void Ledger::wait_for(Lane lane, const Access& access) {
  Clock& known = queues_[lanes_[lane]].after;
  if (access.time <= std::max(known[access.stream], finished_[access.stream])) return;
  const Queue& other = queues_[access.stream];
  (other.stream ? stream(lane).wait(*other.stream) : stream(lane).wait(*other.end)).value();
  merge(known, other.after);
}

void Ledger::complete(const Use& use, const std::function<Result<void>(const Stream&)>& call) {
  const Lane lane = any_lane();
  submit(lane, {use}, [&] { return call(stream(lane)); });
  merge(finished_, queues_[lanes_[lane]].after);
}

}  // namespace sequences
