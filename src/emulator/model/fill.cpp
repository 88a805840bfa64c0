#include "emulator/model/fill.hpp"

#include <algorithm>

#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

template <class T>
void fill_lines(std::byte* first, const Fill2D& fill) {
  for (std::size_t line = 0; line < fill.height; ++line)
    std::fill_n(reinterpret_cast<T*>(first + line * fill.pitch), fill.width, static_cast<T>(fill.value));
}

}  // namespace

Region region_of(const Fill2D& fill) {
  return {.address = fill.dst,
          .item = fill.elementSize,
          .rows = Region::clamped(fill.width),
          .cols = Region::clamped(fill.height),
          .ld = Region::clamped(fill.pitch / fill.elementSize)};
}

Work fill_work(const Fill2D& fill, const Context& context) {
  const unsigned item = fill.elementSize;
  require((item == 1 || item == 2 || item == 4) && fill.dst % item == 0 && fill.width > 0 && fill.height > 0);
  require(fill.height == 1 || (fill.pitch % item == 0 && fill.pitch / item >= fill.width));
  const Use to = use("the destination", region_of(fill), true);
  require_reachable("the destination", to, context);
  const auto write = item == 1   ? fill_lines<std::uint8_t>
                     : item == 2 ? fill_lines<std::uint16_t>
                                 : fill_lines<std::uint32_t>;
  return {.uses = {to}, .run = [=] { write(to.bytes(), fill); }, .fill = fill};
}

void enqueue_fill(const StreamPtr& stream, const Fill2D& fill) {
  if (fill.width > 0 && fill.height > 0) enqueue(stream, fill_work(fill, *stream->context));
}

void fill_synchronously(const Fill2D& fill) {
  const auto stream = healthy_stream(nullptr);
  require_not_capturing(*stream);
  enqueue_fill(stream, fill);
  if (!is_device_address(fill.dst)) wait_for(stream);
}

}  // namespace cudaxx::emulator
