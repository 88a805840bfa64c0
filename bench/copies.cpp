// Copies between a std::vector and the device: staged through pinned chunks, beside the driver's own.

#include "harness.hpp"

#include <numeric>

int main(int argc, char** argv) {
  const bench::Run run(argc, argv);
  if (!run.wants("copies")) return 0;
  const cudaxx::Stream& stream = run.stream();
  auto copier = cudaxx::StagedCopier::create(stream.context()).value();

  for (const std::size_t mebibytes : {4U, 32U, 512U}) {
    const std::size_t bytes = mebibytes << 20U;
    std::vector<unsigned> source(bytes / sizeof(unsigned));
    std::iota(source.begin(), source.end(), 0U);
    std::vector<unsigned> sink(source.size());
    auto pinned = cudaxx::PinnedBuffer<unsigned>::allocate(stream.context(), source.size()).value();
    auto device = cudaxx::DeviceBuffer<unsigned>::zeros(stream, source.size()).value();
    copier.upload(stream, source, device).value();
    copier.download(stream, device, sink).value();
    bench::require(sink == source, "the staged copies changed the data");

    const std::string size = std::to_string(mebibytes) + " MiB";
    const bench::Effort effort{7, 1e-2};
    const auto up = bench::take_turns(stream,
                                      {{"cudaxx", [&] { copier.upload(stream, source, device).value(); }},
                                       {"pageable", [&] { device.copy_from(source).value(); }},
                                       {"pinned", [&] { device.copy_from_async(pinned).value(); }}},
                                      effort);
    run.report({"copies", "upload " + size, up, mebibytes == 512 ? 3.0 : 0.0, source.size(), bytes});
    const auto down = bench::take_turns(stream,
                                        {{"cudaxx", [&] { copier.download(stream, device, sink).value(); }},
                                         {"pageable", [&] { device.copy_to(sink).value(); }},
                                         {"pinned", [&] { device.copy_to_async(pinned).value(); }}},
                                        effort);
    run.report({"copies", "download " + size, down, mebibytes == 512 ? 2.0 : 0.0, source.size(), bytes});
  }
}
