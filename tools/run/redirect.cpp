// An auditor of the dynamic linker, which cudaxx-run names in LD_AUDIT. In place of one of NVIDIA's libraries it gives
// an empty one of that soname, which depends on the emulator. Unlike a search path, that also overrides a program's
// rpath.
//
// Every process of the program loads it before its own libraries, so it uses only libc.

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <climits>
#include <cstdint>
#include <cstdio>
#include <string_view>

namespace {

struct Library {
  const char* stem;
  const char* version;
};

constexpr std::array libraries{Library{"cuda", "1"}, Library{"cudart", CUDAXX_CUDA_MAJOR},
                               Library{"cublas", CUDAXX_CUDA_MAJOR}, Library{"cublasLt", CUDAXX_CUDA_MAJOR},
                               Library{"nccl", "2"}};

/// Takes `prefix` off the front of `text`, if it is there.
bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view file_name(std::string_view path) {
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

char* path_in_place_of(const Library& library) {
  static char path[PATH_MAX];
  Dl_info self{};
  dladdr(path, &self);
  const auto folder = static_cast<int>(file_name(self.dli_fname).data() - self.dli_fname);
  std::snprintf(path, sizeof(path), "%.*slibcudaxx-as-%s.so", folder, self.dli_fname, library.stem);
  return path;
}

}  // namespace

extern "C" unsigned la_version(unsigned) { return 1; }

extern "C" char* la_objsearch(const char* name, std::uintptr_t*, unsigned flag) {
  for (const Library& library : libraries) {
    std::string_view rest = file_name(name);
    if (flag != LA_SER_ORIG || !take(rest, "lib") || !take(rest, library.stem) || !take(rest, ".so")) continue;
    if (rest.empty() || (take(rest, ".") && take(rest, library.version))) return path_in_place_of(library);
    std::fprintf(stderr,
                 "cudaxx-run: the program needs %s, but the emulator is lib%s.so.%s; build both with one major version "
                 "of CUDA\n",
                 name, library.stem, library.version);
    return nullptr;
  }
  return const_cast<char*>(name);
}
