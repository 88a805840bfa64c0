// The video instructions behind intrinsics such as `__vabsdiffu4`, without their selectors.
#include "emulator/ptx/decoder.hpp"

namespace cudaxx::emulator::ptx {
namespace {

enum class VideoOperation : std::uint8_t { add, sub, avrg, absdiff, min, max, eq, ne, lt, le, gt, ge };

/// `second_mode` holds these.
enum VideoFlag : std::uint8_t { accumulates = 1, second_is_signed = 2, four_elements = 4, wraps = 8 };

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

Bits packed_video(const Form& form, Bits a, Bits b, Bits c) {
  const std::uint8_t width = (form.second_mode & four_elements) != 0 ? 8 : 16;
  const Type result{form.type.kind, width};
  const Type left{form.source.kind, width};
  const Type right{((form.second_mode & second_is_signed) != 0 ? s32 : u32).kind, width};
  Bits merged = 0;
  for (unsigned shift = 0; shift < 32; shift += width) {
    const Wide exact =
        video_element(static_cast<VideoOperation>(form.mode), left.value_of(a >> shift), right.value_of(b >> shift));
    const Bits element = form.saturates ? result.saturate(exact) : static_cast<Bits>(exact);
    c += element;
    merged |= result.truncate(element) << shift;
  }
  return (form.second_mode & accumulates) != 0 ? c : merged;
}

Bits shift_and_add(const Form& form, Bits a, Bits count, Bits c) {
  count = (form.second_mode & wraps) != 0 ? count % 32 : std::min<Bits>(u32.truncate(count), 32);
  return c + (form.mode == 0 ? a << count : static_cast<Bits>(form.source.value_of(a) >> count));
}

}  // namespace

Handler decode_video(Decoder& d) {
  if (d.is({"vshl", "vshr"})) {
    d.form.mode = d.name == "vshr" ? 1 : 0;
    d.take_type();
    d.form.source = d.take_type();
    d.take_type();
    d.form.second_mode = d.choose({"clamp", "wrap"}) == 1 ? wraps : 0;
    d.choose({"add"});
    return computes(d, inlined<shift_and_add>);
  }
  constexpr std::array<std::string_view, 7> stems{"vadd", "vsub", "vavrg", "vabsdiff", "vmin", "vmax", "vset"};
  const auto* const stem = std::ranges::find(stems, d.name.substr(0, d.name.size() - 1));
  if (stem == stems.end() || (!d.name.ends_with('2') && !d.name.ends_with('4'))) return nullptr;
  const bool compares = *stem == "vset";
  d.form.mode =
      static_cast<std::uint8_t>(stem - stems.begin() + (compares ? d.choose({"eq", "ne", "lt", "le", "gt", "ge"}) : 0));
  d.form.type = compares ? u32 : d.take_type();
  d.form.source = d.take_type();
  d.form.saturates = d.take("sat");
  d.form.second_mode =
      static_cast<std::uint8_t>((d.take_type().is_signed() ? second_is_signed : 0) | (d.take("add") ? accumulates : 0) |
                                (d.name.ends_with('4') ? four_elements : 0));
  return computes(d, inlined<packed_video>);
}

}  // namespace cudaxx::emulator::ptx
