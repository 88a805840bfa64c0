// The driver's rules for a launch with clusters.
#include <optional>
#include <string>

#include "raw.hpp"

namespace {

struct Clusters : raw::Hopper {
  ~Clusters() { RAW(cuModuleUnload)(module); }

  /// The kernel writes how many blocks its cluster has.
  void load(const std::string& directives) {
    const std::string text = ".version 8.0\n.target sm_90\n.address_size 64\n.entry size(.param .u64 x) " + directives +
                             " { .reg .b64 %x; .reg .b32 %r; ld.param.u64 %x, [x]; mov.u32 %r, %cluster_nctarank;"
                             " atom.exch.b32 %r, [%x], %r; }";
    raw::ok(RAW(cuModuleLoadData)(&module, text.c_str()));
    raw::ok(RAW(cuModuleGetFunction)(&kernel, module, "size"));
  }

  CUlaunchConfig config(unsigned grid, unsigned cluster) {
    attribute.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    attribute.value.clusterDim = {cluster, cluster == 0 ? 0U : 1U, cluster == 0 ? 0U : 1U};
    return {grid, 1, 1, 32, 1, 1, 0, stream, &attribute, 1};
  }

  /// None if the launch is refused for its clusters. A `cluster` of 0 asks for none.
  std::optional<int> launched_size(unsigned grid, unsigned cluster) {
    const CUlaunchConfig shape = config(grid, cluster);
    void* argument = static_cast<void*>(&size);
    const CUresult status = RAW(cuLaunchKernelEx)(&shape, kernel, &argument, nullptr);
    if (status == CUDA_ERROR_INVALID_CLUSTER_SIZE) return {};
    raw::ok(status);
    return download(size, 1)[0];
  }

  [[nodiscard]] int get(CUfunction_attribute which) const {
    int value = -1;
    raw::ok(RAW(cuFuncGetAttribute)(&value, which, kernel));
    return value;
  }
  [[nodiscard]] CUresult set(CUfunction_attribute which, int value) const {
    return RAW(cuFuncSetAttribute)(kernel, which, value);
  }

  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  CUlaunchAttribute attribute{};
  int* size = allocate<int>(1);
};

}  // namespace

TEST_CASE_METHOD(Clusters, "a cluster divides its grid, and has more than 8 blocks only if the kernel allows",
                 "[contract]") {
  load("");
  CHECK(launched_size(3, 0) == 1);
  CHECK(launched_size(16, 8) == 8);
  CHECK(!launched_size(3, 2));
  CHECK(!launched_size(16, 16));
  int found = 0;
  const CUlaunchConfig pairs = config(16, 2);
  raw::ok(RAW(cuOccupancyMaxPotentialClusterSize)(&found, kernel, &pairs));
  CHECK(found == 8);
  raw::ok(RAW(cuOccupancyMaxActiveClusters)(&found, kernel, &pairs));
  CHECK(found >= 8);

  raw::ok(set(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
  CHECK(launched_size(32, 16) == 16);
  CHECK(!launched_size(32, 32));
}

TEST_CASE_METHOD(Clusters, "a kernel that was compiled for one shape of cluster takes no other", "[contract]") {
  load(".explicitcluster .reqnctapercluster 2, 1, 1");
  CHECK(get(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET) == 1);
  CHECK(get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH) == 2);
  CHECK(launched_size(4, 0) == 2);
  CHECK(launched_size(4, 2) == 2);
  CHECK(!launched_size(4, 1));
  CHECK(!launched_size(3, 0));
  CHECK(set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2) == CUDA_SUCCESS);
  CHECK(set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 4) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(Clusters, "a kernel may need clusters, and limit their size", "[contract]") {
  load(".explicitcluster .maxclusterrank 2");
  CHECK(!launched_size(4, 0));
  CHECK(launched_size(4, 2) == 2);
  CHECK(!launched_size(4, 4));
  CHECK(set(CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET, 1) == CUDA_ERROR_INVALID_VALUE);
}

TEST_CASE_METHOD(Clusters, "a shape that is set on a kernel must be whole", "[contract]") {
  load("");
  raw::ok(set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2));
  CHECK(!launched_size(4, 0));
  raw::ok(set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT, 1));
  raw::ok(set(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH, 1));
  CHECK(launched_size(4, 0) == 2);
  CHECK(!launched_size(4, 4));
}
