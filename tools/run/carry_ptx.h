// cudaxx-nvcc puts this before each source. It carries the source's PTX, and hands it to the emulator just before
// nvcc's own constructor registers the source's kernels. On a GPU nothing takes it.
#pragma once
#pragma GCC system_header

#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)

#ifdef CUDAXX_PTX_BY_SOURCE
#define CUDAXX_PTX_LIST __BASE_FILE__ ".cudaxx.s"
#else
#define CUDAXX_PTX_LIST "cudaxx.s"
#endif

// PTX texts that each end in a zero byte, then one more zero byte.
asm(".pushsection .rodata.cudaxx_ptx, \"a\"\n"
    "cudaxx_carried_ptx:\n"
    ".include \"./" CUDAXX_PTX_LIST
    "\"\n"
    ".byte 0\n"
    ".popsection");

extern "C" __attribute__((visibility("hidden"))) const char cudaxx_carried_ptx[];
extern "C" __attribute__((weak, visibility("default"))) void cudaxx_emulator_carry_ptx(const char* texts);

__attribute__((constructor)) static void cudaxx_hand_over_ptx() {
  if (cudaxx_emulator_carry_ptx) cudaxx_emulator_carry_ptx(cudaxx_carried_ptx);
}

#endif
