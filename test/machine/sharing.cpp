#include "machine/child.hpp"
#include "support/common.hpp"

#include <bit>
#include <cstdlib>
#include <sstream>

namespace sharing {
namespace {

using cudaxx::ExportedBufferHandle;
using Exported = cudaxx::ExportedBuffer<float>;
using Imported = cudaxx::ImportedBuffer<float>;
using HandleBytes = std::array<unsigned char, sizeof(ExportedBufferHandle)>;

/// Runs `body` on the handle in another process, or in this one on the emulator. Gives whether this is the owner's.
template <class Body>
bool elsewhere(const ExportedBufferHandle& handle, Body body) {
  if (cudaxx::backend().value() == cudaxx::Backend::emulator) {
    body(handle);
    return true;
  }
  std::string variable = "HANDLE=";
  for (const unsigned char byte : std::bit_cast<HandleBytes>(handle)) variable += std::to_string(byte) + ' ';
  if (!in_child_process({variable})) return true;
  std::istringstream numbers(std::getenv("HANDLE"));
  HandleBytes bytes{};
  for (unsigned char& byte : bytes) {
    unsigned number = 0;
    numbers >> number;
    byte = static_cast<unsigned char>(number);
  }
  body(std::bit_cast<ExportedBufferHandle>(bytes));
  return false;
}

}  // namespace

TEST_CASE_METHOD(Gpu, "another process reads and writes an exported buffer", "[machine][child]") {
  auto x = REQUIRE_OK(Exported::allocate(stream, 3));
  REQUIRE_OK(x.span().copy_from(stream, std::vector<float>{1, 2, 3}));

  const bool is_owner = elsewhere(x.handle(), [&](const ExportedBufferHandle& handle) {
    CHECK(handle.size() == 3);
    CHECK(handle.element_size() == 4);
    auto same = REQUIRE_OK(Imported::open(stream, handle));
    CHECK(same.size() == 3);
    REQUIRE_OK(cublas::scal(blas, 2, same));  // Dropping it waits for this.
  });

  if (is_owner) CHECK(x.span().to_vector(stream).value() == std::vector<float>{2, 4, 6});
}

TEST_CASE_METHOD(Gpu, "a handle whose buffer is gone is an error, though its memory is in use again",
                 "[machine][child]") {
  const ExportedBufferHandle stale = REQUIRE_OK(Exported::allocate(stream, 3)).handle();
  const auto next = REQUIRE_OK(Exported::allocate(stream, 3));
  elsewhere(stale, [&](const ExportedBufferHandle& handle) {
    const auto opened = Imported::open(stream, handle);
    REQUIRE_FALSE(opened);
    CHECK(opened.error().message().find("gone") != std::string::npos);
    CHECK_OK(stream.synchronize());
  });
}

TEST_CASE_METHOD(Gpu, "a garbled handle, or one for other elements, is refused", "[machine]") {
  const auto x = REQUIRE_OK(Exported::allocate(stream, 0));
  STATIC_CHECK(std::has_unique_object_representations_v<ExportedBufferHandle>);
  for (std::size_t place = 0; place < sizeof(ExportedBufferHandle); ++place) {
    auto bytes = std::bit_cast<HandleBytes>(x.handle());
    bytes[place] ^= 1U;
    CHECK_THAT(Imported::open(stream, std::bit_cast<ExportedBufferHandle>(bytes)), is_refused("garbled"));
  }
  CHECK_THAT(Imported::open(stream, {}), is_refused("garbled"));
  CHECK_THAT(cudaxx::ImportedBuffer<double>::open(stream, x.handle()), is_refused("have 4 bytes, but this type has 8"));
}

TEST_CASE_METHOD(Gpu, "the token tells a stale handle that the driver would open", "[machine][child]") {
  auto x = REQUIRE_OK(Exported::allocate(stream, 1));
  // This stands for memory that was freed, and that the driver has kept.
  REQUIRE_OK(REQUIRE_OK(cudaxx::DeviceSpan<float>::from_raw(x.data(), 1U << 19U)).fill(stream, 0));
  REQUIRE_OK(stream.synchronize());
  elsewhere(x.handle(), [&](const ExportedBufferHandle& handle) {
    CHECK_THAT(Imported::open(stream, handle), is_refused("the buffer is gone"));
  });
}

}  // namespace sharing
