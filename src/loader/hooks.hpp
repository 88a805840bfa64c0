#pragma once

namespace cudaxx::loader {

/// What a driver may tell cudaxx beyond NVIDIA's interface. The defaults are NVIDIA's own, and the emulator supplies
/// others.
struct Hooks {
  /// It wants PTX, with line numbers, where there is a choice.
  bool runs_ptx = false;
  /// Its cuBLAS is faster than any kernel, so the automatic engine takes nothing from it.
  bool favours_cublas = false;
  /// How many queries it takes to tell that work which could end has ended.
  int queries_for_an_answer = 1;
  /// Why the launch that has just failed with `CUDA_ERROR_NOT_SUPPORTED` did so, or nothing.
  const char* (*last_refusal)() = [] { return ""; };
  /// For each parameter of a `CUfunction`, as far as it is known: `i` for an integer, `f` for floating point, or `?`.
  /// Like a refusal, it lasts until this thread asks again.
  const char* (*parameter_kinds)(const void* kernel) = [](const void*) { return ""; };
};

}  // namespace cudaxx::loader
