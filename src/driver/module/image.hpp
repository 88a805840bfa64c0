#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

namespace cudaxx::detail {

/// Why the driver, which takes no length, would read past the end of `image`; nothing if it would not.
std::optional<std::string> find_image_defect(std::span<const std::byte> image);

/// Whether `image` starts as a cubin or a fatbin does.
bool is_binary_image(std::span<const std::byte> image);

/// Whether `image` is a cubin that was compiled with `-rdc=true`, and has not been linked.
bool is_relocatable_cubin(std::span<const std::byte> image);

/// A cubin or fatbin may carry PTX behind it, where NVIDIA's driver does not look: this line, then texts
/// that each end in a zero byte, then an empty one.
inline constexpr std::string_view twins_marker = "cudaxx ptx\n";

/// That part of a sound image, from its marker on. Empty if it has none.
std::span<const std::byte> twins_of(std::span<const std::byte> image);

}  // namespace cudaxx::detail
