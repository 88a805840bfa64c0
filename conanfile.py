"""The Conan recipe. It builds with the Meson, Ninja and CUDA toolkit that the machine has."""

import re
from pathlib import Path

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.files import copy
from conan.tools.layout import basic_layout
from conan.tools.meson import Meson, MesonToolchain

FEATURES = ("kernels", "emulator", "nvrtc", "cudnn", "nccl", "pospace", "tools")


class Cudaxx(ConanFile):
    name = "cudaxx"
    description = "A thin RAII C++20 SDK over the CUDA driver and cuBLAS"
    license = "MIT"
    package_type = "library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"shared": [True, False], "gpu_architectures": ["ANY"], **dict.fromkeys(FEATURES, [True, False])}
    default_options = {
        "shared": True,
        "gpu_architectures": "75,80,90,100,120",
        **{feature: feature not in ("cudnn", "nccl") for feature in FEATURES},
    }
    exports_sources = "LICENSE", "meson*", "cmake/*", "cuda/*", "include/*", "src/*", "tools/*", "docs/meson.build", "test/meson.build"

    def set_version(self) -> None:
        self.version = re.findall(r"\bversion: '(.*)'", Path(self.recipe_folder, "meson.build").read_text())[0]

    def validate(self) -> None:
        if self.settings.os != "Linux":  # type: ignore[attr-defined]
            raise ConanInvalidConfiguration("cudaxx needs Linux")

    def package_id(self) -> None:
        """It is built as C++20, and serves programs of any later standard."""
        self.info.settings.rm_safe("compiler.cppstd")

    def layout(self) -> None:
        basic_layout(self)

    def generate(self) -> None:
        chosen = dict(self.options.items())
        toolchain = MesonToolchain(self)
        toolchain.cpp_std = "c++20"
        toolchain.project_options |= {feature: "enabled" if chosen[feature] == "True" else "disabled" for feature in FEATURES}
        toolchain.project_options |= dict.fromkeys(("tests", "examples", "benchmarks", "docs"), "disabled")
        toolchain.project_options |= {"gpu_architectures": chosen["gpu_architectures"], "unity": "on", "unity_size": 12}
        toolchain.generate()

    def build(self) -> None:
        meson = Meson(self)
        meson.configure()
        meson.build()

    def package(self) -> None:
        Meson(self).install()
        copy(self, "LICENSE", self.source_folder, str(Path(self.package_folder, "licenses")))

    def package_info(self) -> None:
        """CMake gets cudaxx's own package files, which have `cudaxx_embed` too."""
        self.cpp_info.set_property("cmake_find_mode", "none")
        self.cpp_info.set_property("pkg_config_name", "none")
        chosen = dict(self.options.items())
        for part in ("sdk", "testing", *(part for part in ("emulator", "pospace") if chosen[part] == "True")):
            component = self.cpp_info.components[part]
            component.libs = ["cudaxx" if part == "sdk" else f"cudaxx-{part}"]
            component.set_property("pkg_config_name", component.libs[0])
            component.requires = [] if part == "sdk" else ["sdk"]
        self.cpp_info.components["sdk"].builddirs = ["lib/cmake/cudaxx"]
        self.cpp_info.components["sdk"].system_libs = ["dl", "pthread"]
