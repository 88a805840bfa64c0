"""The programs of each release, taken from git, build and run unchanged against this build."""

import os
import shlex
import shutil
from pathlib import Path

from compile.blocks import Block, blocks_of, pages_in
from consumer.checks import BUILD, OUTER_PACKAGES, Consumer
from support.cases import ROOT, flags, main, run

# The version that its programs ask for, and its commit.
RELEASES = {"0.1": "8b4611d", "0.2": "1a6001f", "0.3": "d70c9ba"}
# One needs MPI, and the other instructions that the emulator refuses.
ONLY_COMPILED = {"distributed_cg_mpi.cpp", "tile_sums.cpp"}


class Released(Consumer):
    def setUp(self) -> None:
        super().setUp()
        self.prefix = self.install_and_move(BUILD)
        self.path = f"{next(self.prefix.glob('**/pkgconfig'))}:{OUTER_PACKAGES}"

    def sources(self) -> dict[str, Path]:
        for version, commit in RELEASES.items():
            run("git", "-C", ROOT, "archive", "--output", self.folder / "release.tar", commit)
            shutil.unpack_archive(self.folder / "release.tar", self.folder / version)
        return {version: self.folder / version for version in RELEASES}

    def test_examples(self) -> None:
        toolkit = shlex.split(os.environ["CUDAXX_TOOLKIT_FLAGS"])
        for version, source in self.sources().items():
            found = flags("--cflags", "--libs", f"cudaxx >= {version}", PKG_CONFIG_PATH=self.path)
            examples = sorted([*source.glob("examples/*.cpp"), *source.glob("examples/llama/*.cpp")])
            self.assertTrue(examples)
            for example in examples:
                with self.subTest(f"{version} {example.name}"):
                    command = ["g++", "-std=c++20", "-Wall", "-Werror", *toolkit, example, *found]
                    if example.name in ONLY_COMPILED:
                        run(*command, "-fsyntax-only", "-DMPICH_SKIP_MPICXX", *flags("--cflags", "mpich"))
                    else:
                        run(*command, "-o", self.folder / "example")
                        run(self.folder / "example")

    def test_consumers_through_cmake(self) -> None:
        for version, source in self.sources().items():
            build = source / "build"
            options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DVERSION={version}"]
            run("cmake", "-GNinja", "-S", source / "test/consumer/cmake", "-B", build, *options)
            run("cmake", "--build", build)
            self.check_programs(build, self.prefix)

    def test_consumers_through_meson_and_pkg_config(self) -> None:
        for source in self.sources().values():
            project = source / "test/consumer/subproject"
            for name in ("program.cpp", "controls.cpp"):
                shutil.copy(project.parent / name, project)
            run("meson", "setup", source / "build", project, "--buildtype=plain", PKG_CONFIG_PATH=self.path)
            run("meson", "test", "-C", source / "build", "--print-errorlogs", "controls")
            # This one needs libc++'s <mdspan>, and so cannot link with this build.
            found = flags("--cflags", "cudaxx-testing", PKG_CONFIG_PATH=self.path)
            run("clang++-19", "-std=c++23", "-stdlib=libc++", *found, "-fsyntax-only", project / "standard_types.cpp")

    def test_programs_of_the_manual(self) -> None:
        distinct: dict[str, Block] = {}  # Most are the same in each release.
        for source in self.sources().values():
            programs = [block for page in pages_in(source) for block in blocks_of(page) if block.runs_alone]
            self.assertGreaterEqual(len(programs), 10)
            distinct |= {block.code: block for block in programs}
        for block in distinct.values():
            with self.subTest(f"{block.file}:{block.line}"):
                block.run(self.folder, PKG_CONFIG_PATH=self.path)


if __name__ == "__main__":
    main()
