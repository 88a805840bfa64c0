// The video instructions behind intrinsics such as `__vabsdiffu4`, without their selectors.
#include "emulator/ptx/instructions/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

enum class VideoOperation : std::uint8_t { add, sub, avrg, absdiff, min, max, eq, ne, lt, le, gt, ge };

struct PackedVideo {
  VideoOperation operation;
  std::uint8_t width;  ///< Of an element, in bits.
  Type::Kind second_kind;
  bool accumulates;
};

struct VideoShift {
  bool goes_right;
  bool wraps;
};

Wide video_element(VideoOperation operation, Wide a, Wide b) {
  switch (operation) {
    case VideoOperation::add: return a + b;
    case VideoOperation::sub: return a - b;
    case VideoOperation::avrg: return (a + b + (a + b >= 0 ? 1 : 0)) >> 1;
    case VideoOperation::absdiff: return a < b ? b - a : a - b;
    case VideoOperation::min: return std::min(a, b);
    case VideoOperation::max: return std::max(a, b);
    case VideoOperation::eq: return Wide{a == b};
    case VideoOperation::ne: return Wide{a != b};
    case VideoOperation::lt: return Wide{a < b};
    case VideoOperation::le: return Wide{a <= b};
    case VideoOperation::gt: return Wide{a > b};
    case VideoOperation::ge: break;
  }
  return Wide{a >= b};
}

Bits packed_video(const Form& form, PackedVideo video, Bits a, Bits b, Bits c) {
  const std::uint8_t width = video.width;
  const Type result{form.type.kind, width};
  const Type left{form.source.kind, width};
  const Type right{video.second_kind, width};
  Bits merged = 0;
  for (unsigned shift = 0; shift < 32; shift += width) {
    const Wide exact = video_element(video.operation, left.value_of(a >> shift), right.value_of(b >> shift));
    const Bits element = form.saturates ? result.saturate(exact) : static_cast<Bits>(exact);
    c += element;
    merged |= result.truncate(element) << shift;
  }
  return video.accumulates ? c : merged;
}

Bits shift_and_add(const Form& form, VideoShift shift, Bits a, Bits count, Bits c) {
  count = shift.wraps ? count % 32 : std::min<Bits>(u32.truncate(count), 32);
  return c + (shift.goes_right ? static_cast<Bits>(form.source.value_of(a) >> count) : a << count);
}

}  // namespace

Handler decode_video(Decoder& d) {
  if (d.is({"vshl", "vshr"})) {
    d.take_type();
    d.form.source = d.take_type();
    d.take_type();
    const VideoShift shift{.goes_right = d.name == "vshr", .wraps = d.choose({"clamp", "wrap"}) == 1};
    d.choose({"add"});
    return computes(d, inlined<shift_and_add>, shift);
  }
  constexpr std::array<std::string_view, 7> stems{"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset"};
  const auto* const stem = std::ranges::find(stems, d.name.substr(0, d.name.size() - 1));
  if (stem == stems.end() || (!d.name.ends_with('2') && !d.name.ends_with('4'))) return nullptr;
  const bool compares = *stem == "vset";
  const auto operation = static_cast<VideoOperation>(stem - stems.begin() +
                                                     (compares ? d.choose({"eq", "ne", "lt", "le", "gt", "ge"}) : 0));
  d.form.type = compares ? u32 : d.take_type();
  d.form.source = d.take_type();
  d.form.saturates = d.take("sat");
  const std::uint8_t width = d.name.ends_with('4') ? 8 : 16;
  return computes(d, inlined<packed_video>, PackedVideo{operation, width, d.take_type().kind, d.take("add")});
}

}  // namespace cudaxx::emulator::ptx
