#include "heap/watch.hpp"
#include "support/common.hpp"

TEST_CASE("a host with too little memory is out_of_memory", "[driver]") {
  const Gpu gpu;
  const std::vector<float> host(10'000);
  auto x = gpu.upload(host);
  const auto backwards = cublas::VectorView<float>(x).reversed();
  const auto starved = [](auto call) {
    const HeapWatch watch(30'000);
    return call();
  };
  const auto no_room = fails_with(Errc::out_of_memory, "the host has no room for 40000 bytes");

  CHECK_THAT(starved([&] { return x.to_vector(); }), no_room);
  CHECK_THAT(starved([&] { return backwards.to_vector(gpu.stream); }), no_room);
  CHECK_THAT(starved([&] { return backwards.copy_from(gpu.stream, host); }), no_room);
  CHECK_THAT(starved([&] { return cublas::as_matrix(x, 100, 100)->to_vector(gpu.stream); }), no_room);
}

TEST_CASE("making a stream does no work for the host functions that are pending on others", "[driver]") {
  skip_unless_emulator("needs host functions that stay pending");
  const Gpu gpu;
  std::vector<cudaxx::Stream> streams;
  const auto bytes_for_one_more = [&] {
    const HeapWatch watch;
    return cudaxx::Stream::create(gpu.device).transform([&](const auto&) { return watch.bytes; }).value();
  };
  static_cast<void>(bytes_for_one_more());
  const std::size_t alone = bytes_for_one_more();

  while (streams.size() < 1000) {
    REQUIRE_OK(streams.emplace_back(REQUIRE_OK(cudaxx::Stream::create(gpu.device))).call_on_host([] {}));
  }

  CHECK(bytes_for_one_more() == alone);
}
