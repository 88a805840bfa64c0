#include "emulator/driver/clusters.hpp"

#include <cinttypes>
#include <span>

#include "emulator/model/entry.hpp"
#include "emulator/model/schedule.hpp"

namespace cudaxx::emulator {
namespace {

bool has_clusters() { return state().settings.architecture >= 90; }

int largest_cluster_for(const Function& function) {
  return function.allows_large_clusters ? limits::largest_cluster : limits::portable_cluster;
}

void require_cluster_rule(bool holds, const char* rule) {
  if (!holds) refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE, rule);
}

int resident_blocks_of(const Function& function, const CUlaunchConfig& config) {
  const auto threads = ptx::count_of({config.blockDimX, config.blockDimY, config.blockDimZ});
  require(threads > 0 && threads <= limits::threads_per_block);
  return limits::multiprocessors * active_blocks(function, static_cast<int>(threads), config.sharedMemBytes);
}

}  // namespace

std::optional<ptx::Extent> cluster_of(const Function& function, const CUlaunchConfig& config) {
  constexpr ptx::Extent none{};
  const ptx::ClusterRule& rule = function.clusters;
  ptx::Extent shape = rule.shape;
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    if (attribute.id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) continue;
    const ptx::Extent given{attribute.value.clusterDim.x, attribute.value.clusterDim.y, attribute.value.clusterDim.z};
    if (given != none) shape = given;
  }
  require_cluster_rule(shape != none || !rule.is_needed, "the kernel needs a launch with clusters");
  if (shape == none) return {};
  require_cluster_rule(rule.shape == none || shape == rule.shape, "the kernel needs clusters of another shape");
  const ptx::Extent grid{config.gridDimX, config.gridDimY, config.gridDimZ};
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    require_cluster_rule(shape[axis] > 0 && grid[axis] % shape[axis] == 0, "the cluster must divide the grid");
  require_cluster_rule(std::ranges::max(shape) <= limits::largest_cluster, "the cluster is too large");
  const std::uint64_t blocks = ptx::count_of(shape);
  if (blocks > 1 && !has_clusters()) refuse(CUDA_ERROR_NOT_SUPPORTED, "clusters need compute capability 9.0");
  if (const unsigned most = std::min(rule.most_blocks, static_cast<unsigned>(largest_cluster_for(function)));
      blocks > most)
    refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE,
           format("the cluster has %" PRIu64 " blocks, but the kernel allows %u", blocks, most));
  return shape;
}

int cluster_attribute(const Function& function, CUfunction_attribute attribute) {
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return function.clusters.is_needed;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return static_cast<int>(function.clusters.shape[0]);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return static_cast<int>(function.clusters.shape[1]);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return static_cast<int>(function.clusters.shape[2]);
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED: return function.allows_large_clusters;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return function.cluster_policy;
    default: require(attribute < CU_FUNC_ATTRIBUTE_MAX); return 0;
  }
}

void set_cluster_attribute(Function& function, CUfunction_attribute attribute, int value) {
  require(value >= 0);
  if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
    function.allows_large_clusters = value != 0;
  } else if (attribute == CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE) {
    require(value <= CU_CLUSTER_SCHEDULING_POLICY_LOAD_BALANCING);
    function.cluster_policy = value;
  } else {
    const auto axis = static_cast<std::size_t>(attribute) - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    require(axis < function.clusters.shape.size());
    const unsigned compiled = function.code != nullptr ? function.code->clusters.shape[axis] : 0;
    require(compiled == 0 || compiled == static_cast<unsigned>(value));
    function.clusters.shape[axis] = static_cast<unsigned>(value);
  }
}

}  // namespace cudaxx::emulator

using namespace cudaxx::emulator;

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction handle, const CUlaunchConfig* config) {
  return enter(__func__, [&] {
    healthy_context();
    require(has_clusters(), CUDA_ERROR_NOT_SUPPORTED);
    const auto function = lookup<Function>(handle);
    const auto shape = cluster_of(*function, out(config));
    out(clusters) = shape ? resident_blocks_of(*function, *config) / static_cast<int>(ptx::count_of(*shape)) : 0;
  });
}

CUresult cuOccupancyMaxPotentialClusterSize(int* size, CUfunction handle, const CUlaunchConfig* config) {
  return enter(__func__, [&] {
    healthy_context();
    require(has_clusters(), CUDA_ERROR_NOT_SUPPORTED);
    const auto function = lookup<Function>(handle);
    cluster_of(*function, out(config));
    out(size) = std::min(largest_cluster_for(*function), resident_blocks_of(*function, *config));
  });
}
