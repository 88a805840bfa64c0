#pragma once

#include <optional>
#include <span>
#include <vector>

#include "chacha8.hpp"
#include "entry.hpp"

namespace cudaxx::pospace::detail {

/// The seven tables of one seed on the host: complete, sorted, and with no limit on any size.
class Tables {
 public:
  /// An entry without its metadata. Parents are ranks in the table before; in table 1, `left` is x.
  struct Node {
    Word y;
    Word left;
    Word right;
  };

  explicit Tables(const Key& key);

  /// Table `number`, from 1 to 7, in the format's order: by y, then `left`, then `right`.
  [[nodiscard]] std::span<const Node> table(int number) const { return tables_[static_cast<std::size_t>(number - 1)]; }

  /// The proof of the first entry that answers `challenge`, if any does.
  [[nodiscard]] std::optional<Proof> find_proof(Word challenge) const;

 private:
  std::vector<std::vector<Node>> tables_;
};

}  // namespace cudaxx::pospace::detail
