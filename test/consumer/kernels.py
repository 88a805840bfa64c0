"""docs/testing.md, followed from a .cu file to a test that fails at its racing line, with Meson and with CMake."""

import re
import shutil
from pathlib import Path

from consumer.checks import BUILD, OUTER_PACKAGES, Consumer
from support.cases import ROOT, main, run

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
        self.assertEqual(header.read_text(), "old")


if __name__ == "__main__":
    main()
