#pragma once

#include <filesystem>
#include <vector>

namespace cudaxx::nvrtc::detail {

/// The folders of CUDA's headers that were installed with the NVRTC at `library`.
inline std::vector<std::filesystem::path> include_folders_beside(const std::filesystem::path& library) {
  namespace fs = std::filesystem;
  std::error_code missing;
  const fs::path root = fs::weakly_canonical(library, missing).parent_path().parent_path();
  std::vector<fs::path> folders;
  // A toolkit, conda and CUDA 13's wheels; CUDA 12's wheels, which have a folder each; Debian's packages.
  for (const char* place :
       {"include", "include/cccl", "../cuda_runtime/include", "../cuda_cccl/include", "../include"}) {
    const fs::path folder = (root / place).lexically_normal();
    if (fs::exists(folder / "cuda_fp16.h", missing) || fs::exists(folder / "cuda/std", missing))
      folders.push_back(folder);
  }
  return folders;
}

}  // namespace cudaxx::nvrtc::detail
