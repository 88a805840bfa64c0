// The rules for the clusters of a launch, as an H100's driver has them.
#pragma once

#include "emulator/model/module.hpp"

namespace cudaxx::emulator {

/// The shape that the launch or its kernel asks for, if any. Fails with `CUDA_ERROR_INVALID_CLUSTER_SIZE` unless it
/// suits the kernel, the grid and the device.
std::optional<ptx::Extent> cluster_of(const Function& function, const CUlaunchConfig& config);

/// For the attributes from `CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET` on.
int cluster_attribute(const Function& function, CUfunction_attribute attribute);
void set_cluster_attribute(Function& function, CUfunction_attribute attribute, int value);

}  // namespace cudaxx::emulator
