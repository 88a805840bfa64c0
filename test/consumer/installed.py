"""This build, installed and then moved."""

import os
import shlex
import shutil

from consumer.checks import BUILD, HERE, Consumer
from support.cases import flags, main, run


class Installed(Consumer):
    def test_pkg_config(self) -> None:
        self.check_pkg_config(self.install_and_move(BUILD))

    def test_cmake(self) -> None:
        self.check_cmake(self.install_and_move(BUILD))

    def test_raw_calls_link_against_the_emulator(self) -> None:
        path = str(next(self.install_and_move(BUILD).glob("**/pkgconfig")))
        found = flags("--cflags", "--libs", "cudaxx-emulator", PKG_CONFIG_PATH=path)
        toolkit = shlex.split(os.environ["CUDAXX_TOOLKIT_FLAGS"])
        run("c++", "-std=c++20", *toolkit, HERE / "raw_calls.cpp", *found, "-o", self.folder / "raw_calls")
        run(self.folder / "raw_calls")

    def test_nvcc_takes_the_flags_of_pkg_config(self) -> None:
        if not shutil.which("nvcc"):
            self.skipTest("needs nvcc")
        prefix = self.install_and_move(BUILD)
        found = flags("--cflags", "--libs", "cudaxx-testing", PKG_CONFIG_PATH=str(next(prefix.glob("**/pkgconfig"))))
        source = shutil.copy(HERE / "program.cpp", self.folder / "program.cu")
        run("nvcc", "-std=c++20", source, *found, "-o", self.folder / "program")
        self.check_program(self.folder / "program", prefix)

    def test_cudaxx_info(self) -> None:
        self.check_info(self.install_and_move(BUILD))


if __name__ == "__main__":
    main()
