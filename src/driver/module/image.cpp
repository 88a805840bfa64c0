#include "driver/module/image.hpp"

#include "core/message.hpp"
#include "core/text.hpp"

#include <elf.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>

namespace cudaxx::detail {
namespace {

using Image = std::span<const std::byte>;

constexpr std::uint32_t elf_magic = 0x464c457f;
constexpr std::uint32_t fatbin_magic = 0xba55ed50;
constexpr std::uint32_t fatbin_wrapper_magic = 0x466243b1;

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t payload_size;
};

/// Zeros if the image is too short.
template <class T>
T read(Image image, std::uint64_t offset = 0) {
  T value{};
  if (offset <= image.size() && sizeof(T) <= image.size() - offset) std::memcpy(&value, &image[offset], sizeof(T));
  return value;
}

std::uint64_t end_of(std::uint64_t offset, std::uint64_t size) {
  return offset + std::min(size, std::numeric_limits<std::uint64_t>::max() - offset);
}

std::uint64_t cubin_size(Image image) {
  const auto header = read<Elf64_Ehdr>(image);
  std::uint64_t size = std::max({std::uint64_t{sizeof(header)},
                                 end_of(header.e_shoff, std::uint64_t{header.e_shnum} * header.e_shentsize),
                                 end_of(header.e_phoff, std::uint64_t{header.e_phnum} * header.e_phentsize)});
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = read<Elf64_Shdr>(image, end_of(header.e_shoff, i * header.e_shentsize));
    // NVIDIA's own section types include some that, like SHT_NOBITS, take no room in the file.
    const bool in_file = section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC;
    if (in_file) size = std::max(size, end_of(section.sh_offset, section.sh_size));
  }
  return size;
}

std::uint64_t fatbin_size(Image image) {
  const auto header = read<FatbinHeader>(image);
  return std::max(std::uint64_t{sizeof(header)}, end_of(header.header_size, header.payload_size));
}

std::uint64_t binary_size(Image image) {
  return read<std::uint32_t>(image) == elf_magic ? cubin_size(image) : fatbin_size(image);
}

}  // namespace

bool is_binary_image(Image image) {
  const auto magic = read<std::uint32_t>(image);
  return magic == elf_magic || magic == fatbin_magic;
}

bool is_relocatable_cubin(Image image) {
  return read<std::uint32_t>(image) == elf_magic && read<Elf64_Ehdr>(image).e_type == ET_REL;
}

Image twins_of(Image image) {
  if (!is_binary_image(image)) return {};
  const std::size_t start = as_text(image).find(twins_marker, binary_size(image));
  return start == std::string_view::npos ? Image() : image.subspan(start);
}

std::optional<std::string> find_image_defect(Image image) {
  if (image.empty() || image.front() == std::byte{0}) return "the image is empty";
  if (read<std::uint32_t>(image) == fatbin_wrapper_magic) {
    return "the image is the runtime's wrapper, which holds only the address of a fatbin; pass the fatbin itself";
  }
  if (!is_binary_image(image)) {
    if (std::find(image.begin(), image.end(), std::byte{0}) != image.end()) return {};
    return "the image is not a cubin or fatbin, and lacks the zero byte that ends PTX; pass PTX as a string_view";
  }
  const bool is_cubin = read<std::uint32_t>(image) == elf_magic;
  const std::uint64_t needed = binary_size(image);
  if (needed <= image.size()) {
    const std::string_view rest = as_text(image).substr(needed);
    const bool has_twins = !twins_of(image).empty() || (!rest.empty() && twins_marker.starts_with(rest));
    if (!has_twins || rest.ends_with(std::string_view("\0\0", 2))) return {};
    return concat({"the ", is_cubin ? "cubin" : "fatbin", " is cut short: the PTX that it carries has no end"});
  }
  return concat({"the ", is_cubin ? "cubin" : "fatbin", " is cut short: it has ", image.size(),
                 " bytes, but its headers describe ", needed});
}

}  // namespace cudaxx::detail
