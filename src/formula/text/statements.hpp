#pragma once

#include <string>
#include <string_view>

namespace cudaxx::detail {

/// The text with `separator` between each two of its outermost statements. It expands no macro, so it misses the ends
/// of statements that those hold.
std::string between_statements(std::string_view text, std::string_view separator);

}  // namespace cudaxx::detail
