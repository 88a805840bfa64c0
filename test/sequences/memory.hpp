#pragma once

// Memory of any element type and kind, and the host's images of what it holds.

#include "sequences/dense.hpp"

#include <cudaxx/span.hpp>

#include <memory>
#include <string>

namespace sequences {

using cudaxx::Result;
using cudaxx::Stream;

enum class Kind { device, managed, pinned, growable, exported };

/// An owner of memory.
class Memory {
 public:
  virtual ~Memory() = default;

  /// These two wait for the stream.
  virtual Result<void> upload(const Stream& stream, const std::byte* from) = 0;
  virtual Result<void> download(const Stream& stream, std::byte* to) const = 0;
  /// Enqueues a copy from memory of the same type and size. They cannot both be pinned.
  virtual Result<void> copy_from(const Stream& stream, const Memory& source) = 0;
  /// Changes the pages, but not the elements: managed memory migrates, and growable memory grows or shrinks back.
  virtual Result<void> move_pages(const Stream& stream) = 0;

  std::byte* host = nullptr;  ///< Null unless it is pinned.
};

/// The views of a `Memory` of `T`. The one that does not apply is empty.
template <class T>
struct Spans : Memory {
  cudaxx::DeviceSpan<T> device;
  cudaxx::PinnedSpan<T> pinned;
};

/// An element type. There is one object for each.
struct Type {
  [[nodiscard]] bool is_complex() const { return part != nullptr; }
  [[nodiscard]] const Type& real() const { return is_complex() ? *part : *this; }

  const char* name;
  std::size_t size;
  double epsilon;
  const Type* part;
  Number (*load)(const std::byte*);
  void (*store)(std::byte*, Number);
  std::unique_ptr<Memory> (*allocate)(const Stream&, Kind, std::size_t);
};

extern const Type f32, f64, c32, c64, f16, bf16, e4m3, i8, i32, i64;

/// Larger buffers are mostly zeros, which keeps their sums exact and their model fast.
inline constexpr Index most_dense = 4096;

/// What a whole buffer holds at some time.
struct Image {
  /// All zeros.
  Image(const Type& element, Index count)
      : type(element),
        size(count),
        bytes(static_cast<std::size_t>(count) * type.size),
        is_unspecified(static_cast<std::size_t>(count)) {}

  [[nodiscard]] Number at(Index i) const { return type.load(&bytes[static_cast<std::size_t>(i) * type.size]); }
  void set(Index i, Number value);
  /// Whether it holds only small integers, so that a routine's results on it are exact.
  [[nodiscard]] bool is_tame() const;
  /// Describes the first element of `actual` that is wrong. Empty if none is.
  [[nodiscard]] std::string mismatch(const Image& actual) const;

  const Type& type;
  Index size;
  std::vector<std::byte> bytes;
  std::vector<bool> is_unspecified;
  double tolerance = 0;
  std::string origin = "data that nothing should change";
};
using ImagePtr = std::shared_ptr<const Image>;

}  // namespace sequences
