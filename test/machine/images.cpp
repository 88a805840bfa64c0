// Module images that are damaged. The driver's loader takes no length, so it would read past their ends.

#include <elf.h>

#include <cstring>

#include "support/common.hpp"
#include "support/scale_kernel.hpp"

using cudaxx::Module;

namespace {

/// `value`'s bytes, followed by zeros up to `size`.
template <class T>
std::vector<std::byte> image_of(const T& value, std::size_t size) {
  std::vector<std::byte> image(size);
  std::memcpy(image.data(), &value, std::min(sizeof value, size));
  return image;
}

}  // namespace

TEST_CASE_METHOD(Gpu, "bad PTX gives the compiler's log and does no harm", "[machine]") {
  std::string ptx = scale_ptx;
  ptx.replace(ptx.find("mul.f32"), 3, "multiply");
  const auto module = Module::load(stream.context(), ptx);
  CHECK_THAT(module, fails_with(Errc::compilation_failed, "multiply"));
  CHECK_THAT(module, fails_with(Errc::compilation_failed, "line 22"));
  CHECK_OK(load_scale_kernel(stream.context()));
}

TEST_CASE_METHOD(Gpu, "an empty image is refused", "[machine]") {
  CHECK_THAT(Module::load(stream.context(), std::span<const std::byte>()), is_refused("empty"));
  CHECK_THAT(Module::load(stream.context(), std::string_view()), is_refused("empty"));
  CHECK_THAT(Module::load_file(stream.context(), "/dev/null"), is_refused("empty"));
}

TEST_CASE_METHOD(Gpu, "PTX needs a terminator only when it is passed as bytes", "[machine]") {
  const std::string padded = scale_ptx + std::string("this is not part of it");
  const std::string_view ptx = std::string_view(padded).substr(0, std::strlen(scale_ptx));
  CHECK_THAT(Module::load(stream.context(), std::as_bytes(std::span(ptx))), is_refused("zero byte"));
  CHECK_OK(Module::load(stream.context(), ptx));
}

TEST_CASE_METHOD(Gpu, "PTX that is cut short is an error", "[machine]") {
  const std::string_view ptx = scale_ptx;
  for (std::size_t size = ptx.find(".entry"); size < ptx.rfind('}'); size += 37) {
    CAPTURE(size);
    CHECK_THAT(Module::load(stream.context(), ptx.substr(0, size)), fails_with(Errc::compilation_failed));
  }
}

TEST_CASE_METHOD(Gpu, "a cubin or fatbin that is cut short anywhere is refused", "[machine]") {
  constexpr std::size_t whole = 256;
  Elf64_Ehdr cubin{};
  std::memcpy(cubin.e_ident, ELFMAG, SELFMAG);
  cubin.e_shnum = 2;
  cubin.e_shentsize = sizeof(Elf64_Shdr);
  cubin.e_shoff = whole - 2 * sizeof(Elf64_Shdr);
  const struct {
    std::uint32_t magic = 0xba55ed50;
    std::uint16_t version = 1;
    std::uint16_t header_size = 16;
    std::uint64_t payload_size = whole - 16;
  } fatbin;
  for (std::size_t size = 1; size < whole; ++size) {
    CAPTURE(size);
    const auto refused = is_refused(size < 4 ? "not a cubin or fatbin" : "cut short");
    CHECK_THAT(Module::load(stream.context(), image_of(cubin, size)), refused);
    CHECK_THAT(Module::load(stream.context(), image_of(fatbin, size)), refused);
  }
  cubin.e_shoff = UINT64_MAX - 1;
  CHECK_THAT(Module::load(stream.context(), image_of(cubin, whole)), is_refused("cut short"));
}

TEST_CASE_METHOD(Gpu, "the runtime's wrapper of a fatbin is refused, since it holds only an address", "[machine]") {
  const struct {
    std::uint32_t magic = 0x466243b1;
    std::uint32_t version = 1;
    std::uint64_t address = 8;
  } wrapper;
  CHECK_THAT(Module::load(stream.context(), image_of(wrapper, 24)), is_refused("wrapper"));
}
