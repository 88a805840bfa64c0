"""Builds of the latest commit, each unlike the usual one in several ways at once."""

import os
import shutil

from consumer.checks import BUILD, HERE, VERSION, Consumer
from support.cases import ROOT, main, run

QUICK = ["--buildtype=plain", "--unity=on", "--unity-size=100"]


class Sources(Consumer):
    def test_static_build_of_the_archive_with_the_oldest_headers(self) -> None:
        toolkit = os.environ.get("CUDAXX_OLDEST_TOOLKIT")
        if toolkit is None:
            self.skipTest("set CUDAXX_OLDEST_TOOLKIT to a folder with CUDA 12.4's headers")
        run("meson", "dist", "-C", BUILD, "--no-tests", "--allow-dirty")
        shutil.unpack_archive(BUILD / f"meson-dist/cudaxx-{VERSION}.tar.xz", self.folder)
        source, build = self.folder / f"cudaxx-{VERSION}", self.folder / "build"
        enabled = [f"-D{name}=enabled" for name in ("emulator", "nvrtc", "cudnn", "pospace", "tools")]
        options = ["--werror", "--default-library=static", "--auto-features=disabled", "-Dkernels=disabled", f"-Dtoolkit_path={toolkit}"]
        run("meson", "setup", build, source, *QUICK, *options, *enabled)
        run("meson", "compile", "-C", build)

        prefix = self.install_and_move(build)
        shutil.rmtree(build)

        # The folder cudaxx/ has what cudaxx-run loads.
        shared = [library.name for library in prefix.glob("**/*.so*") if library.parent.name != "cudaxx"]
        self.assertEqual(shared, ["libcudaxx-emulator.so"])
        self.check_pkg_config(prefix, "--static")
        self.check_cmake(prefix)
        self.check_info(prefix)

    def test_an_nvcc_that_cannot_compile_is_an_error_unless_the_kernels_may_be_left_out(self) -> None:
        if not shutil.which("nvcc"):
            self.skipTest("needs nvcc")
        setup = ["meson", "setup", self.folder / "build", ROOT, "-Dtests=disabled"]
        broken = {"NVCC_APPEND_FLAGS": "--pre-include=missing.h"}
        self.assertRegex(run(*setup, status=None, **broken), "(?s)ERROR: .*nvcc works with neither.*-Dkernels=disabled")
        self.assertIn("building without the kernels", run(*setup, "-Dkernels=auto", **broken))
        self.assertNotIn("fatbin", (self.folder / "build/build.ninja").read_text())

    def test_subproject_from_a_git_url_with_clang_and_libcxx(self) -> None:
        source, build = self.folder / "source", self.folder / "build"
        shutil.copytree(HERE / "subproject", source)
        for name in ("program.cpp", "controls.cpp"):
            shutil.copy(HERE / name, source)
        (source / "subprojects").mkdir()
        (source / "subprojects/cudaxx.wrap").write_text(
            f"[wrap-git]\nurl = {ROOT.as_uri()}\nrevision = HEAD\n\n[provide]\ndependency_names = cudaxx, cudaxx-testing\n"
        )
        run("meson", "setup", build, source, *QUICK, "-Dcudaxx:kernels=disabled", CXX="clang++-19 -stdlib=libc++")

        run("meson", "test", "-C", build, "--print-errorlogs")  # builds only what the tests need
        run("meson", "compile", "-C", build)

        self.check_program(build / "program", build)
        self.assertEqual(run("meson", "test", "-C", build, "--list").count("cudaxx"), 0)
        self.assertFalse((build / "subprojects/cudaxx/examples").exists())


if __name__ == "__main__":
    main()
