#pragma once

namespace cudaxx::nvrtc::detail {

inline constexpr const char* builtins_name = "cudaxx/builtins.cuh";

/// What nvcc declares for every kernel and NVRTC does not. They are templates, so that a definition in the source or in
/// CUDA's headers takes their place without a clash. Below 9.0 launches do not overlap, and there is nothing to do.
inline constexpr const char* builtins_source = R"(
#if __cplusplus >= 201103L
template <class = void>
__device__ __forceinline__ void cudaGridDependencySynchronize() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
template <class = void>
__device__ __forceinline__ void cudaTriggerProgrammaticLaunchCompletion() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}
#endif
)";

}  // namespace cudaxx::nvrtc::detail
