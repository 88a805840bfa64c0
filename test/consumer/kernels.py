"""docs/testing.md, followed from a .cu file to a test that fails at its racing line, with Meson and with CMake.

Then what else cudaxx-embed promises: rebuilds, architectures and refusals.
"""

import re
import shutil
from pathlib import Path

from consumer.checks import BUILD, OUTER_PACKAGES, Consumer
from support.cases import ROOT, flags, main, run

SECTION = (ROOT / "docs/testing.md").read_text().split("## Testing a kernel")[1].split("\n## ")[0]
BLOCKS = dict(re.findall(r"^```(\w+)\n(.*?)^```$", SECTION, re.MULTILINE | re.DOTALL))
CMAKE_START = """cmake_minimum_required(VERSION 3.20)
project(kernels CXX)
find_package(cudaxx REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(catch2 REQUIRED IMPORTED_TARGET GLOBAL catch2-with-main)
add_library(Catch2::Catch2WithMain ALIAS PkgConfig::catch2)
"""
CATCH2_FAILED = 1
MARKING_KERNEL = """extern "C" __global__ void mark(int* x) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  *x = -1;
#else
  *x = __CUDA_ARCH__;
#endif
}
"""
MARKING_PROGRAM = """#include <cudaxx/cudaxx.hpp>
#include <cudaxx/testing/emulator.hpp>
#include <cstdio>
#include "mark_image.hpp"
int main(int, char** arguments) {
  cudaxx::testing::emulator::set_compute_capability({arguments[1][0] - '0', 0}).value();
  const auto stream = cudaxx::Stream::create(cudaxx::Device()).value();
  const auto code = cudaxx::Module::load(stream.context(), mark_image()).value();
  auto x = cudaxx::DeviceScalar<int>::create(stream).value();
  cudaxx::launch(stream, code.kernel("mark").value(), {}, x).value();
  std::printf("%d", x.read().value());
}
"""


class Kernels(Consumer):
    def setUp(self) -> None:
        if not shutil.which("nvcc"):
            self.skipTest("needs nvcc")
        super().setUp()
        self.prefix = self.install_and_move(BUILD)
        self.packages = f"{next(self.prefix.glob('**/pkgconfig'))}:{OUTER_PACKAGES}"
        self.build = self.folder / "build"
        self.write("reverse.cu", BLOCKS["cuda"])
        self.write("tests.cpp", BLOCKS["cpp"])

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    def check_race_and_cure(self) -> None:
        run("ninja", "-C", self.build)
        report = " ".join(run(self.build / "tests", status=CATCH2_FAILED).split())
        for sign in ("races with", "kernel reverse", "reverse.cu:3", "reverse.cu:4"):
            self.assertIn(sign, report)
        self.write("reverse.cu", BLOCKS["cuda"].replace("  x[threadIdx.x] =", "  __syncthreads();\n  x[threadIdx.x] ="))
        run("ninja", "-C", self.build)
        run(self.build / "tests")

    def test_meson(self) -> None:
        self.write("meson.build", BLOCKS["meson"])
        run("meson", "setup", self.build, self.folder, PKG_CONFIG_PATH=self.packages)
        self.check_race_and_cure()

    def test_cmake(self) -> None:
        self.write("CMakeLists.txt", CMAKE_START + BLOCKS["cmake"])
        run("cmake", "-GNinja", "-S", self.folder, "-B", self.build, f"-DCMAKE_PREFIX_PATH={self.prefix}", PKG_CONFIG_PATH=OUTER_PACKAGES)
        self.check_race_and_cure()

    def test_bad_input_is_refused_and_leaves_the_header(self) -> None:
        embed = self.prefix / "bin/cudaxx-embed"
        header = self.write("image.hpp", "old")
        self.assertIn("there is no file", run(embed, self.folder / "missing.cu", header, status=2))
        self.assertIn("it cannot be my-image", run(embed, self.folder / "reverse.cu", self.folder / "my-image.hpp", status=2))
        self.assertIn("bad.cu(1)", run(embed, self.write("bad.cu", "no kernel"), header, "--architectures", "80", status=1))
        self.assertIn("nvcc would misread the $", run(embed, self.write("a$b.cu", ""), header, status=2))
        for entry in ("9.0", "sm_90", "90b", "80a", "90f", " 90", ""):
            refusal = run(embed, self.folder / "reverse.cu", header, "--architectures", f"80,{entry}", status=2)
            self.assertIn(f'"{entry}" is no architecture', refusal)
        self.assertEqual(header.read_text(), "old")

    def test_architectures_are_sorted_and_unknown_ones_left_out_by_name(self) -> None:
        listed = run(self.prefix / "bin/cudaxx-embed", "--list", "--architectures", "90a,990f,80,90,80")
        self.assertEqual(listed, "cudaxx-embed: leaving out 990f, which this nvcc does not know\n80 90 90a\n")

    def test_the_emulator_runs_the_code_of_a_lettered_architecture(self) -> None:
        source, header = self.write("MARK.CU", MARKING_KERNEL), self.folder / "mark_image.hpp"
        run(self.prefix / "bin/cudaxx-embed", source, header, "--architectures", "80,90a")
        found = flags("--cflags", "--libs", "cudaxx-testing", PKG_CONFIG_PATH=self.packages)
        run("c++", "-std=c++20", self.write("mark.cpp", MARKING_PROGRAM), *found, "-o", self.folder / "mark")
        self.assertEqual([run(self.folder / "mark", major) for major in "89"], ["800", "-1"])

    def test_a_second_header_holds_the_same_fatbin_without_the_ptx(self) -> None:
        embed, source = self.prefix / "bin/cudaxx-embed", self.write("mark.cu", MARKING_KERNEL)
        whole, bare = self.folder / "whole.hpp", self.folder / "bare.hpp"
        self.assertIn("different files", run(embed, source, whole, "--without-ptx", whole, status=2))
        self.assertIn("must end in .hpp", run(embed, source, whole, "--without-ptx", "bare.txt", status=2))
        run(embed, source, whole, "--architectures", "80", "--without-ptx", bare)
        of_whole, of_bare = (bytes.fromhex("".join(re.findall(r"\\x(..)", each.read_text()))) for each in (whole, bare))
        self.assertTrue(of_whole.startswith(of_bare + b"cudaxx ptx\n"))
        self.assertIn(" bare() {", bare.read_text())

    def test_the_meson_option_takes_the_same_architectures(self) -> None:
        setup = ["meson", "setup", self.build, ROOT, "--auto-features=disabled", "-Dkernels=enabled"]
        self.assertIn('"9.0" is no architecture', run(*setup, "-Dgpu_architectures=80,9.0", status=None))
        run(*setup, "-Dgpu_architectures=90a,80,990")
        self.assertIn("--architectures 80,90a ", (self.build / "build.ninja").read_text())

    def check_one_rebuild(self, build: list[str | Path], included: Path, header: Path) -> None:
        def builds_again() -> bool:
            before = header.stat().st_mtime_ns
            run(*build)
            return header.stat().st_mtime_ns != before

        run(*build)
        self.assertFalse(builds_again())
        included.write_text("// edited\n")
        self.assertTrue(builds_again())
        self.assertFalse(builds_again())

    def test_cmake_rebuilds_once_after_an_edit_to_a_header_in_a_folder_with_spaces(self) -> None:
        source = self.folder / "my kernels, (é)"
        source.mkdir()
        (source / "main.cpp").write_text("int main() {}\n")
        (source / "k.cu").write_text('#include "a b.h"\n#if __CUDA_ARCH__ && !__CUDA_ARCH_FEAT_SM90_ALL\n#error\n#endif\nFLAG\n')
        (source / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.16)\nproject(k CXX)\nfind_package(cudaxx REQUIRED)\n"
            "add_executable(app main.cpp)\ncudaxx_embed(app k.cu ARCHITECTURES 90a -DFLAG=)\n"
        )
        for generator in ("Ninja", "Unix Makefiles"):
            with self.subTest(generator):
                build = source / f"by {generator}"
                (source / "a b.h").write_text("")
                run("cmake", "-G", generator, "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={self.prefix}")
                self.check_one_rebuild(["cmake", "--build", build], source / "a b.h", build / "app.kernels/k_image.hpp")

    def test_the_depfile_escapes_what_make_would_misread_and_covers_the_emulators_code(self) -> None:
        (self.folder / "a #$b").mkdir()
        included = self.write("a #$b/old.h", "")
        self.write("k.cu", '#if __CUDA_ARCH__ == 800\n#include "a #$b/old.h"\n#endif\n')
        command = f"{self.prefix}/bin/cudaxx-embed k.cu '$@' --architectures 90 --depfile k.d"
        self.write("Makefile", f"a\\ \\#$$b/k.hpp:\n\t{command}\n-include k.d\n")
        self.check_one_rebuild(["make", "-C", self.folder], included, self.folder / "a #$b/k.hpp")


if __name__ == "__main__":
    main()
