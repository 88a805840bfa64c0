#include "loader/open.hpp"

#include "build_name.hpp"
#include "core/immortal.hpp"
#include "core/message.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <ostream>

namespace cudaxx {
namespace {

using detail::concat;

constexpr int cuda_major = CUDA_VERSION / 1000;

struct Description {
  const char* name;
  std::string soname;
  std::string remedy;
};

Description describe(Library library) {
  const auto toolkit_part = [](const char* name, const char* stem) -> Description {
    return {name, concat({stem, ".so.", cuda_major}),
            concat({"install ", name, " for CUDA ", cuda_major, ", or add its folder to LD_LIBRARY_PATH"})};
  };
  switch (library) {
    case Library::driver:
      return {"CUDA driver", "libcuda.so.1",
              "install NVIDIA's driver, or set CUDAXX_BACKEND=emulator to run tests without a GPU"};
    case Library::cublas: return toolkit_part("cuBLAS", "libcublas");
    case Library::cublas_lt: return toolkit_part("cuBLASLt", "libcublasLt");
    case Library::nvrtc: return toolkit_part("NVRTC", "libnvrtc");
    case Library::nccl: return {"NCCL", "libnccl.so.2", "install NCCL 2, or add its folder to LD_LIBRARY_PATH"};
    case Library::cudnn: break;
  }
  return {"cuDNN", "libcudnn.so.9", "install all of cuDNN 9, or add its folder to LD_LIBRARY_PATH"};
}

void* open_file(const std::string& file) { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); }

/// Opens `file` in the folder of `neighbour`, or else wherever the dynamic linker finds it.
void* open_beside(const std::string& neighbour, const std::string& file) {
  const std::string beside = neighbour.substr(0, neighbour.rfind('/') + 1) + file;
  return open_file(access(beside.c_str(), F_OK) == 0 ? beside : file);
}

unexpected<Error> did_not_load(std::string_view name, std::string_view remedy) {
  return detail::failure(Errc::unavailable, name, {dlerror(), "; ", remedy});
}

Result<void*> open_emulator() {
  Dl_info self{};
  dladdr(&cuda_major, &self);
  // A program that also calls the runtime has it already, and must not get a second.
  constexpr const char* file = "libcudaxx-emulator.so";
  void* handle = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
  if (handle == nullptr) handle = open_beside(self.dli_fname, file);
  if (handle == nullptr) return did_not_load("emulator", "build and install cudaxx with -Demulator=enabled");
  const auto ask = [&](const char* question) {
    void* answer = dlsym(handle, question);
    return answer != nullptr ? reinterpret_cast<const char* (*)()>(answer)() : "unknown";
  };
  if (const char* build = ask("cudaxx_emulator_build_name"); std::strcmp(build, CUDAXX_BUILD_NAME) != 0) {
    return detail::failure(Errc::unavailable, "emulator",
                           {loader::path_of(handle), " is of build ", build, ", but libcudaxx is of build ",
                            CUDAXX_BUILD_NAME, "; install both from one build"});
  }
  const std::string problem = ask("cudaxx_emulator_bad_variable");
  if (!problem.empty()) return unexpected(Error(Errc::invalid_argument, problem));
  return handle;
}

/// Opens what a library would load by itself later, and would fail or abort without.
Result<void> open_companions(Library library, void* handle, const Description& description) {
  const std::string path = loader::path_of(handle);
  if (library == Library::cudnn) {
    for (const char* part : {"libcudnn_graph.so.9", "libcudnn_ops.so.9", "libcudnn_cnn.so.9", "libcudnn_adv.so.9"}) {
      if (open_beside(path, part) == nullptr) return did_not_load(description.name, description.remedy);
    }
  }
  if (library == Library::nvrtc) {
    int major = 0;
    int minor = 0;
    reinterpret_cast<int (*)(int*, int*)>(dlsym(handle, "nvrtcVersion"))(&major, &minor);
    if (open_beside(path, concat({"libnvrtc-builtins.so.", major, ".", minor})) == nullptr) {
      return did_not_load(description.name, description.remedy);
    }
  }
  return {};
}

Result<void*> try_to_open(Library library) {
  const Description description = describe(library);
  // NVRTC needs no GPU, so the real one serves both backends.
  if (CUDAXX_TRY(backend()) == Backend::emulator && library != Library::nvrtc) {
    if (library == Library::cudnn) {
      return detail::failure(Errc::not_supported, description.name, {"the emulator does not cover it; use a GPU"});
    }
    void* emulator = CUDAXX_TRY(open_emulator());
    if (library != Library::nccl || dlsym(emulator, "ncclGetVersion") != nullptr) return emulator;
    return detail::failure(Errc::unavailable, description.name,
                           {"the emulator was built without it; use -Dnccl=enabled"});
  }
  void* handle = open_file(description.soname);
  if (handle == nullptr) return did_not_load(description.name, description.remedy);
  CUDAXX_TRY(open_companions(library, handle, description));
  return handle;
}

struct OpenLibraries {
  std::mutex mutex;
  std::map<Library, void*> handles;
};

struct ChosenBackend {
  static Result<Backend> read() {
    const char* variable = std::getenv("CUDAXX_BACKEND");
    const std::string_view name = variable != nullptr ? variable : "cuda";
    if (name == "cuda") return Backend::cuda;
    if (name == "emulator") return Backend::emulator;
    return detail::refusal("CUDAXX_BACKEND", {"\"", name, "\" is neither \"cuda\" nor \"emulator\""});
  }

  Result<Backend> value = read();
};

}  // namespace

Result<void*> loader::open(Library library) {
  auto& libraries = detail::immortal<OpenLibraries>();
  const std::scoped_lock lock(libraries.mutex);
  void*& handle = libraries.handles[library];
  if (handle == nullptr) handle = CUDAXX_TRY(try_to_open(library));
  return handle;
}

Result<const loader::Hooks*> loader::hooks() {
  static constexpr Hooks plain;
  if (CUDAXX_TRY(backend()) == Backend::cuda) return &plain;
  return static_cast<const Hooks*>(dlsym(CUDAXX_TRY(open(Library::driver)), "cudaxx_emulator_hooks"));
}

std::string loader::path_of(void* handle) {
  link_map* map = nullptr;
  dlinfo(handle, RTLD_DI_LINKMAP, &map);
  return map->l_name;
}

Result<Backend> backend() { return detail::immortal<ChosenBackend>().value; }

Result<std::string> library_path(Library library) { return loader::open(library).transform(loader::path_of); }

std::ostream& operator<<(std::ostream& out, Backend value) {
  return out << (value == Backend::cuda ? "cuda" : "emulator");
}

std::ostream& operator<<(std::ostream& out, Library library) { return out << describe(library).name; }

}  // namespace cudaxx
