"""Builds a CMake project against the package, and runs it on the emulator."""

from pathlib import Path

from conan import ConanFile
from conan.tools.build import can_run
from conan.tools.cmake import CMake, cmake_layout


class TestPackage(ConanFile):
    settings = "os", "arch", "compiler", "build_type"
    generators = "CMakeDeps", "CMakeToolchain"

    def requirements(self) -> None:
        self.requires(self.tested_reference_str)

    def layout(self) -> None:
        cmake_layout(self)

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def test(self) -> None:
        if can_run(self) and self.dependencies["cudaxx"].options.emulator:
            self.run(f'CUDAXX_BACKEND=emulator "{Path(self.cpp.build.bindir, "dot").absolute()}"', env="conanrun")
