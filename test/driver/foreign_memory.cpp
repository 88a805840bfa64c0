// Memory that the program has mapped itself.

#include <cuda.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/common.hpp"

#include <array>

TEST_CASE("a read-only file mapping is pinned for uploads", "[driver]") {
  const Gpu gpu;
  constexpr std::array values{1.F, 2.F, 3.F};
  const int file = memfd_create("values", MFD_CLOEXEC);
  REQUIRE(write(file, values.data(), sizeof values) == sizeof values);
  auto* const mapped = static_cast<float*>(mmap(nullptr, sizeof values, PROT_READ, MAP_SHARED, file, 0));
  REQUIRE(mapped != MAP_FAILED);
  auto x = gpu.upload<float>({0, 0, 0});
  {
    const auto pinned =
        REQUIRE_OK(cudaxx::PinnedBuffer<const float>::register_memory(gpu.stream.context(), {mapped, 3}));
    REQUIRE_OK(x.copy_from_async(pinned));
    CHECK_THAT(x, holds({1, 2, 3}));
  }
  {
    auto pinned = REQUIRE_OK(cudaxx::PinnedBuffer<float>::register_memory(gpu.stream.context(), {mapped, 3}));
    CHECK_THAT(x.copy_to_async(pinned), is_refused("registered read-only"));
  }
  munmap(mapped, sizeof values);
  close(file);
}

TEST_CASE("from_raw takes virtual memory only as far as it is mapped and open to its device", "[driver]") {
  skip_on_emulator("needs virtual memory");
  const Gpu gpu;
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  std::size_t page = 0;
  REQUIRE(RAW(driver, cuMemGetAllocationGranularity)(&page, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM) == 0);
  CUdeviceptr start = 0;
  REQUIRE(RAW(driver, cuMemAddressReserve)(&start, 5 * page, 0, 0, 0) == 0);
  // Page 2 is a gap, and page 4 is mapped with no access.
  constexpr std::array<std::size_t, 4> mapped{0, 1, 3, 4};
  for (const std::size_t i : mapped) {
    CUmemGenericAllocationHandle memory{};
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    REQUIRE(RAW(driver, cuMemCreate)(&memory, page, &properties, 0) == 0);
    REQUIRE(RAW(driver, cuMemMap)(start + i * page, page, 0, memory, 0) == 0);
    REQUIRE(RAW(driver, cuMemRelease)(memory) == 0);
    if (i != 4) REQUIRE(RAW(driver, cuMemSetAccess)(start + i * page, page, &access, 1) == 0);
  }
  const auto pages = [&](std::size_t first, std::size_t count) {
    return cudaxx::DeviceSpan<char>::from_raw(reinterpret_cast<char*>(start + first * page), count * page);
  };

  CHECK_OK(pages(0, 2));
  CHECK_OK(pages(3, 1));
  CHECK_THAT(pages(0, 4), is_refused("is reserved, but not mapped"));
  CHECK_THAT(pages(2, 1), is_refused("is reserved, but not mapped"));
  CHECK_THAT(pages(3, 2), is_refused("has no access"));

  for (const std::size_t i : mapped) CHECK(RAW(driver, cuMemUnmap)(start + i * page, page) == 0);
  CHECK(RAW(driver, cuMemAddressFree)(start, 5 * page) == 0);
}
