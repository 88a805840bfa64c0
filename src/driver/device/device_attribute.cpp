#include <cudaxx/device_attribute.hpp>

#include <cuda.h>

#include <array>
#include <ostream>

#define CUDAXX_ATTRIBUTES_OF_12_4(X)                                                                                \
  X(max_threads_per_block, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)                                               \
  X(max_block_dim_x, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)                                                           \
  X(max_block_dim_y, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)                                                           \
  X(max_block_dim_z, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)                                                           \
  X(max_grid_dim_x, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)                                                             \
  X(max_grid_dim_y, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)                                                             \
  X(max_grid_dim_z, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)                                                             \
  X(max_shared_memory_per_block, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)                                   \
  X(total_constant_memory, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)                                               \
  X(warp_size, CU_DEVICE_ATTRIBUTE_WARP_SIZE)                                                                       \
  X(max_pitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH)                                                                       \
  X(max_registers_per_block, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)                                           \
  X(clock_rate, CU_DEVICE_ATTRIBUTE_CLOCK_RATE)                                                                     \
  X(texture_alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)                                                       \
  X(gpu_overlap, CU_DEVICE_ATTRIBUTE_GPU_OVERLAP)                                                                   \
  X(multiprocessor_count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)                                                 \
  X(kernel_exec_timeout, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)                                                   \
  X(integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED)                                                                     \
  X(can_map_host_memory, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY)                                                   \
  X(compute_mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)                                                                 \
  X(maximum_texture1d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH)                                           \
  X(maximum_texture2d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH)                                           \
  X(maximum_texture2d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT)                                         \
  X(maximum_texture3d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH)                                           \
  X(maximum_texture3d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT)                                         \
  X(maximum_texture3d_depth, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH)                                           \
  X(maximum_texture2d_layered_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH)                           \
  X(maximum_texture2d_layered_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT)                         \
  X(maximum_texture2d_layered_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS)                         \
  X(surface_alignment, CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT)                                                       \
  X(concurrent_kernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS)                                                     \
  X(ecc_enabled, CU_DEVICE_ATTRIBUTE_ECC_ENABLED)                                                                   \
  X(pci_bus_id, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)                                                                     \
  X(pci_device_id, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)                                                               \
  X(tcc_driver, CU_DEVICE_ATTRIBUTE_TCC_DRIVER)                                                                     \
  X(memory_clock_rate, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)                                                       \
  X(global_memory_bus_width, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)                                           \
  X(l2_cache_size, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)                                                               \
  X(max_threads_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR)                             \
  X(async_engine_count, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)                                                     \
  X(unified_addressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)                                                     \
  X(maximum_texture1d_layered_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH)                           \
  X(maximum_texture1d_layered_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS)                         \
  X(can_tex2d_gather, CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER)                                                         \
  X(maximum_texture2d_gather_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH)                             \
  X(maximum_texture2d_gather_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT)                           \
  X(maximum_texture3d_width_alternate, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE)                       \
  X(maximum_texture3d_height_alternate, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE)                     \
  X(maximum_texture3d_depth_alternate, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE)                       \
  X(pci_domain_id, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)                                                               \
  X(texture_pitch_alignment, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)                                           \
  X(maximum_texturecubemap_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH)                                 \
  X(maximum_texturecubemap_layered_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH)                 \
  X(maximum_texturecubemap_layered_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS)               \
  X(maximum_surface1d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH)                                           \
  X(maximum_surface2d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH)                                           \
  X(maximum_surface2d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT)                                         \
  X(maximum_surface3d_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH)                                           \
  X(maximum_surface3d_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT)                                         \
  X(maximum_surface3d_depth, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH)                                           \
  X(maximum_surface1d_layered_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH)                           \
  X(maximum_surface1d_layered_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS)                         \
  X(maximum_surface2d_layered_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH)                           \
  X(maximum_surface2d_layered_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT)                         \
  X(maximum_surface2d_layered_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS)                         \
  X(maximum_surfacecubemap_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH)                                 \
  X(maximum_surfacecubemap_layered_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH)                 \
  X(maximum_surfacecubemap_layered_layers, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS)               \
  X(maximum_texture1d_linear_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH)                             \
  X(maximum_texture2d_linear_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH)                             \
  X(maximum_texture2d_linear_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT)                           \
  X(maximum_texture2d_linear_pitch, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH)                             \
  X(maximum_texture2d_mipmapped_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH)                       \
  X(maximum_texture2d_mipmapped_height, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT)                     \
  X(compute_capability_major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)                                         \
  X(compute_capability_minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)                                         \
  X(maximum_texture1d_mipmapped_width, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH)                       \
  X(stream_priorities_supported, CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED)                                   \
  X(global_l1_cache_supported, CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED)                                       \
  X(local_l1_cache_supported, CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED)                                         \
  X(max_shared_memory_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR)                 \
  X(max_registers_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR)                         \
  X(managed_memory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)                                                             \
  X(multi_gpu_board, CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD)                                                           \
  X(multi_gpu_board_group_id, CU_DEVICE_ATTRIBUTE_MULTI_GPU_BOARD_GROUP_ID)                                         \
  X(host_native_atomic_supported, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED)                                 \
  X(single_to_double_precision_perf_ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO)               \
  X(pageable_memory_access, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)                                             \
  X(concurrent_managed_access, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS)                                       \
  X(compute_preemption_supported, CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED)                                 \
  X(can_use_host_pointer_for_registered_mem, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)           \
  X(can_use_stream_mem_ops_v1, CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_MEM_OPS_V1)                                       \
  X(can_use_64_bit_stream_mem_ops_v1, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS_V1)                         \
  X(can_use_stream_wait_value_nor_v1, CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR_V1)                         \
  X(cooperative_launch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)                                                     \
  X(cooperative_multi_device_launch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH)                           \
  X(max_shared_memory_per_block_optin, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)                       \
  X(can_flush_remote_writes, CU_DEVICE_ATTRIBUTE_CAN_FLUSH_REMOTE_WRITES)                                           \
  X(host_register_supported, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED)                                           \
  X(pageable_memory_access_uses_host_page_tables, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES) \
  X(direct_managed_mem_access_from_host, CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST)                   \
  X(virtual_memory_management_supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)                   \
  X(handle_type_posix_file_descriptor_supported, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED)   \
  X(handle_type_win32_handle_supported, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_HANDLE_SUPPORTED)                     \
  X(handle_type_win32_kmt_handle_supported, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_WIN32_KMT_HANDLE_SUPPORTED)             \
  X(max_blocks_per_multiprocessor, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)                               \
  X(generic_compression_supported, CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED)                               \
  X(max_persisting_l2_cache_size, CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE)                                 \
  X(max_access_policy_window_size, CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE)                               \
  X(gpu_direct_rdma_with_cuda_vmm_supported, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED)           \
  X(reserved_shared_memory_per_block, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)                         \
  X(sparse_cuda_array_supported, CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED)                                   \
  X(read_only_host_register_supported, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED)                       \
  X(timeline_semaphore_interop_supported, CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED)                 \
  X(memory_pools_supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)                                             \
  X(gpu_direct_rdma_supported, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED)                                       \
  X(gpu_direct_rdma_flush_writes_options, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS)                 \
  X(gpu_direct_rdma_writes_ordering, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING)                           \
  X(mempool_supported_handle_types, CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES)                             \
  X(cluster_launch, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)                                                             \
  X(deferred_mapping_cuda_array_supported, CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED)               \
  X(can_use_64_bit_stream_mem_ops, CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS)                               \
  X(can_use_stream_wait_value_nor, CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR)                               \
  X(dma_buf_supported, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED)                                                       \
  X(ipc_event_supported, CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED)                                                   \
  X(mem_sync_domain_count, CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT)                                               \
  X(tensor_map_access_supported, CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED)                                   \
  X(handle_type_fabric_supported, CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED)                                 \
  X(unified_function_pointers, CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS)                                       \
  X(numa_config, CU_DEVICE_ATTRIBUTE_NUMA_CONFIG)                                                                   \
  X(numa_id, CU_DEVICE_ATTRIBUTE_NUMA_ID)                                                                           \
  X(multicast_supported, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED)                                                   \
  X(mps_enabled, CU_DEVICE_ATTRIBUTE_MPS_ENABLED)                                                                   \
  X(host_numa_id, CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID)

#define CUDAXX_ATTRIBUTES_OF_13_0(X)                                                                                  \
  X(d3d12_cig_supported, CU_DEVICE_ATTRIBUTE_D3D12_CIG_SUPPORTED)                                                     \
  X(mem_decompress_algorithm_mask, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK)                                 \
  X(mem_decompress_maximum_length, CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_MAXIMUM_LENGTH)                                 \
  X(vulkan_cig_supported, CU_DEVICE_ATTRIBUTE_VULKAN_CIG_SUPPORTED)                                                   \
  X(gpu_pci_device_id, CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID)                                                         \
  X(gpu_pci_subsystem_id, CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID)                                                   \
  X(host_numa_virtual_memory_management_supported, CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) \
  X(host_numa_memory_pools_supported, CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED)                           \
  X(host_numa_multinode_ipc_supported, CU_DEVICE_ATTRIBUTE_HOST_NUMA_MULTINODE_IPC_SUPPORTED)                         \
  X(host_memory_pools_supported, CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED)                                     \
  X(host_virtual_memory_management_supported, CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)           \
  X(host_alloc_dma_buf_supported, CU_DEVICE_ATTRIBUTE_HOST_ALLOC_DMA_BUF_SUPPORTED)                                   \
  X(only_partial_host_native_atomic_supported, CU_DEVICE_ATTRIBUTE_ONLY_PARTIAL_HOST_NATIVE_ATOMIC_SUPPORTED)

#define CUDAXX_ATTRIBUTES(X) CUDAXX_ATTRIBUTES_OF_12_4(X) CUDAXX_ATTRIBUTES_OF_13_0(X)

namespace cudaxx {

#define CUDAXX_MIRRORS(ours, theirs) static_assert(static_cast<int>(DeviceAttribute::ours) == (theirs));
CUDAXX_ATTRIBUTES_OF_12_4(CUDAXX_MIRRORS)
#if CUDA_VERSION >= 13000
CUDAXX_ATTRIBUTES_OF_13_0(CUDAXX_MIRRORS)
#endif

std::span<const DeviceAttribute> device_attributes() noexcept {
#define CUDAXX_VALUE(ours, theirs) DeviceAttribute::ours,
  static constexpr std::array all{CUDAXX_ATTRIBUTES(CUDAXX_VALUE)};
  return all;
}

std::ostream& operator<<(std::ostream& out, DeviceAttribute attribute) {
#define CUDAXX_PRINT(ours, theirs) \
  case DeviceAttribute::ours: return out << #ours;
  switch (attribute) { CUDAXX_ATTRIBUTES(CUDAXX_PRINT) }
  return out << "attribute " << static_cast<int>(attribute);
}

}  // namespace cudaxx
