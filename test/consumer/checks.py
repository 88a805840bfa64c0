"""What must hold of a user's program, and of any installed cudaxx."""

import os
import tempfile
import unittest
from pathlib import Path

from support.cases import flags, run

HERE = Path(__file__).parent
BUILD = Path(os.environ["CUDAXX_BUILD"])
VERSION = os.environ["CUDAXX_VERSION"]
OUTER_PACKAGES = os.environ.get("PKG_CONFIG_PATH", "")

# Programs get no help in finding cudaxx.
for name in ("LD_LIBRARY_PATH", "PKG_CONFIG_PATH"):
    os.environ.pop(name, None)
os.environ["CUDAXX_BACKEND"] = "emulator"


class Consumer(unittest.TestCase):
    """Works in `self.folder`, outside the checkout."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name).resolve()

    def install_and_move(self, build: Path) -> Path:
        """Gives a prefix that is not the one that `build` was configured for."""
        run("meson", "install", "-C", build, "--no-rebuild", "--destdir", self.folder / "staged")
        return next(self.folder.glob("staged/**/include/cudaxx")).parents[1].rename(self.folder / "moved")

    def check_program(self, program: Path, emulator_under: Path) -> None:
        self.assertRegex(run(program), rf"^60 from {emulator_under}/.*libcudaxx-emulator\.so\n$")
        self.assertNotRegex(run("ldd", program), "libcuda[.r]|libcublas|emulator")
        has_driver = "libcuda.so.1" in run("/sbin/ldconfig", "-p")
        self.assertRegex(
            run(program, status=1, CUDAXX_BACKEND="cuda", CUDA_VISIBLE_DEVICES=""),
            "^failed: .*no device" if has_driver else "^unavailable: .*install NVIDIA's driver",
        )

    def check_pkg_config(self, prefix: Path, *options: str) -> None:
        path = str(next(prefix.glob("**/pkgconfig")))
        for name, package in {"program": "cudaxx", "controls": "cudaxx-testing", "pospace": "cudaxx-pospace"}.items():
            found = flags(*options, "--cflags", "--libs", package, PKG_CONFIG_PATH=path)
            run("c++", "-std=c++20", HERE / f"{name}.cpp", *found, "-o", self.folder / name)
        self.check_programs(self.folder, prefix)

    def check_cmake(self, prefix: Path) -> None:
        build = self.folder / "cmake"
        run("cmake", "-GNinja", "-S", HERE / "cmake", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}", f"-DVERSION={VERSION}")
        run("cmake", "--build", build)
        self.check_programs(build, prefix)

    def check_programs(self, folder: Path, prefix: Path) -> None:
        self.check_program(folder / "program", prefix)
        run(folder / "controls")
        run(folder / "pospace")

    def check_info(self, prefix: Path) -> None:
        self.assertIn(f" {prefix}/", run(prefix / "bin/cudaxx-info"))
