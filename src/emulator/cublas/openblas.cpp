#include "emulator/cublas/openblas.hpp"

#include <dlfcn.h>

namespace cudaxx::emulator {
namespace {

constinit void* library = nullptr;

void* find(const std::string& symbol) {
  void* address = dlsym(library, symbol.c_str());
  if (!address) refuse(CUDA_ERROR_NOT_SUPPORTED, "OpenBLAS lacks " + symbol);
  return address;
}

}  // namespace

void load_openblas() {
  if (library) return;
  library = dlopen("libopenblas.so.0", RTLD_NOW | RTLD_LOCAL);
  if (!library) refuse(CUDA_ERROR_NOT_INITIALIZED, format("install OpenBLAS: %s", dlerror()));
  // One thread gives the same bits on every machine size, and leaves nothing for a fork to break.
  reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"))(1);
}

void* openblas_routine(char type, const char* name) { return find(type + std::string(name) + '_'); }

}  // namespace cudaxx::emulator
