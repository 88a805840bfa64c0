#include "emulator/cublas/openblas.hpp"

#include <dlfcn.h>
#include <sched.h>

namespace cudaxx::emulator {
namespace {

constinit void* library = nullptr;

void* find(const std::string& symbol) {
  void* address = dlsym(library, symbol.c_str());
  if (!address) refuse(CUDA_ERROR_NOT_SUPPORTED, "OpenBLAS lacks " + symbol);
  return address;
}

/// As it loads, OpenBLAS starts a thread for each further processor that the loading thread may use. Its variable for
/// that cannot be set safely while the program has other threads.
void* open_on_one_processor(const char* file) {
  cpu_set_t allowed{};
  const bool is_known = sched_getaffinity(0, sizeof allowed, &allowed) == 0;
  cpu_set_t one = allowed;
  for (std::size_t cpu = 0; is_known && CPU_COUNT(&one) > 1; ++cpu) CPU_CLR(cpu, &one);
  if (is_known) sched_setaffinity(0, sizeof one, &one);
  void* const handle = dlopen(file, RTLD_NOW | RTLD_LOCAL);
  if (is_known) sched_setaffinity(0, sizeof allowed, &allowed);
  return handle;
}

}  // namespace

void require_host_room(std::size_t bytes) { ::operator delete(::operator new(bytes)); }

void load_openblas() {
  constexpr std::size_t code_bytes = std::size_t{64} << 20U;
  constexpr std::size_t buffer_bytes = std::size_t{129} << 20U;
  static constinit bool is_ready = false;
  if (is_ready) return;
  if (!library) {
    // dlopen does not tell a full address space from a broken file, and some builds map a buffer as they load.
    require_host_room(code_bytes + buffer_bytes);
    library = open_on_one_processor("libopenblas.so.0");
    if (!library) refuse(CUDA_ERROR_NOT_INITIALIZED, format("install OpenBLAS: %s", dlerror()));
  }
  // The program may have loaded it first. One thread gives the same bits on every machine size, and leaves nothing for
  // a fork to break.
  reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"))(1);
  // The first routine that needs OpenBLAS's buffer maps it for good, and tries for ever if there is no room. trsm is
  // one.
  require_host_room(buffer_bytes);
  const float a = 1;
  float x = 1;
  openblas<float>("trsm", 'L', 'L', 'N', 'N', 1, 1, 1.F, &a, 1, &x, 1);
  is_ready = true;
}

void* openblas_routine(char type, const char* name) { return find(type + std::string(name) + '_'); }

}  // namespace cudaxx::emulator
