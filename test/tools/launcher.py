"""cudaxx-nvcc and cudaxx-run of this build, on small programs. CUDAXX_NVCC is the toolkit's own compiler."""

import json
import os
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import ClassVar

from support.cases import main, run

TOOLS = Path(os.environ["CUDAXX_BUILD"], "tools/run")
NVCC, RUN = TOOLS / "cudaxx-nvcc", TOOLS / "cudaxx-run"
REPORTED = 66
PROGRAM = r"""#include <cstdio>
#include <string>
static __global__ void mark(int* x) { *x = architecture(); }
__global__ void collide(int* x) { *x = threadIdx.x; }
void mark_elsewhere(int* x);
int main(int, char** words) {
  const std::string what = words[1];
  int* x = nullptr;
  int devices = 0;
  if (cudaGetDeviceCount(&devices) != cudaSuccess || cudaMallocManaged(&x, 8) != cudaSuccess) return 9;
  if (what == "race") for (int i = 0; i < 3; ++i) collide<<<1, 2>>>(x + i % 2);
  if (what == "race") return 0;
  if (what == "texture") return cudaDestroyTextureObject(0) != cudaErrorNotSupported;
  mark<<<1, 1>>>(x);
  mark_elsewhere(x + 1);
  if (cudaGetLastError() != cudaSuccess || cudaDeviceSynchronize() != cudaSuccess) return 8;
  std::printf("%d %d %d", devices, x[0], x[1]);
}
"""
ARCHITECTURE = """__device__ inline int architecture() {
#ifdef __CUDA_ARCH__
  return __CUDA_ARCH__;
#else
  return 0;
#endif
}
"""
ELSEWHERE = """static __global__ void mark(int* x) { *x = -1; }
void mark_elsewhere(int* x) { mark<<<1, 1>>>(x); }
"""


class Launcher(unittest.TestCase):
    folder: ClassVar[Path]
    program: ClassVar[Path]
    sources: ClassVar[list[Path]]

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.TemporaryDirectory(prefix="a folder ")
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        (cls.folder / "inner").mkdir()
        cls.sources = [cls.folder / "main.cu", cls.folder / "inner/../elsewhere.cu"]
        (cls.folder / "architecture.h").write_text(ARCHITECTURE)
        cls.sources[0].write_text('#include "architecture.h"\n' + PROGRAM)
        cls.sources[1].write_text(ELSEWHERE)
        cls.program = cls.folder / "program"
        targets = [f"-gencode=arch=compute_{number},code=sm_{number}" for number in (80, 90)]
        run(NVCC, *cls.sources, *targets, "-cudart", "static", "-Xlinker=-z,now,--disable-new-dtags", "-o", cls.program)

    def test_each_source_keeps_its_own_kernels_and_the_device_picks_the_architecture(self) -> None:
        self.assertEqual(run(RUN, self.program, "marks"), "1 800 -1")
        self.assertEqual(run(RUN, "--capability", "9.0", "--devices", "3", "--seed", "5", self.program, "marks"), "3 900 -1")

    def test_a_device_that_is_too_old_is_reported(self) -> None:
        self.assertIn("--capability", run(RUN, "--capability", "7.5", self.program, "marks", status=8))

    def test_a_race_is_reported_once_for_all_launches_and_processes_even_with_no_wait(self) -> None:
        reports = self.folder / "reports.json"
        printed = run(RUN, "--json", reports, "sh", "-c", '"$0" race; "$0" race', self.program, status=REPORTED)
        [report] = json.loads(reports.read_text())["reports"]
        self.assertEqual(printed, f"cudaxx-run: race: {report['message']}\n")
        self.assertEqual((report["kernel"], Path(report["file"]).name, report["line"], report["count"]), ("collide", "main.cu", 5, 6))

    def test_coverage_adds_up_processes_and_has_kernels_that_never_ran(self) -> None:
        run(RUN, "--coverage", self.folder / "%p.info", "sh", "-c", '"$0" marks; "$0" marks', self.program)
        [written] = self.folder.glob("[0-9]*.info")
        self.assertIn(f"SF:{self.sources[0]}\nDA:4,2\nDA:5,0\nLF:2\nLH:1\n", written.read_text())

    def test_a_function_that_the_emulator_lacks_fails_by_name(self) -> None:
        self.assertIn("unsupported: cudaDestroyTextureObject", run(RUN, self.program, "texture", status=REPORTED))

    def test_a_program_of_plain_nvcc_gets_one_message(self) -> None:
        plain = self.folder / "plain"
        for runtime in ("static", "shared"):
            with self.subTest(runtime):
                run(os.environ["CUDAXX_NVCC"], *self.sources, "-cudart", runtime, "-o", plain)
                [message] = run(RUN, plain, "marks", status=None).splitlines()
                self.assertIn("cudaxx-nvcc", message)

    def test_what_the_compiler_cannot_carry_is_refused_by_name(self) -> None:
        self.assertIn("-rdc", run(NVCC, "-dc", self.sources[1], "-o", self.folder / "a.o", status=2))
        twin = self.folder / "inner/elsewhere.cu"
        twin.write_text("")
        self.assertIn("have the same name", run(NVCC, self.sources[1], twin, "-o", self.folder / "twins", status=2))

    def test_clang_as_the_host_compiler_takes_one_source_at_a_time(self) -> None:
        clang = shutil.which("clang++-19")
        if clang is None or "release 12." in run(NVCC, "--version"):
            self.skipTest("needs Clang 19 and nvcc 13")
        other, program = self.folder / "clang.o", self.folder / "clang"
        self.assertIn("with -c", run(NVCC, "-ccbin", clang, *self.sources, "-o", program, status=2))
        run(NVCC, "-ccbin", clang, "-c", self.sources[1], "-o", other)
        run(NVCC, "-ccbin", clang, "-arch=sm_80", self.sources[0], other, "-o", program)
        self.assertEqual(run(RUN, program, "marks"), "1 800 -1")

    def test_the_compiler_passes_on_what_nvcc_says(self) -> None:
        self.assertEqual(run(NVCC, "--version"), run(os.environ["CUDAXX_NVCC"], "--version"))
        self.assertIn("no-such-option", run(NVCC, "--no-such-option", status=None))

    def test_arguments_output_and_status_are_the_programs_own(self) -> None:
        self.assertEqual(run(RUN, "echo", "--", "--json", "a b", "--"), "-- --json a b --\n")
        run(RUN, "sh", "-c", "exit 77", status=77)
        self.assertIn("killed", run(RUN, "sh", "-c", "kill -KILL $$", status=128 + signal.SIGKILL))
        self.assertIn("No such file", run(RUN, self.folder / "missing", status=127))

    def test_a_signal_to_the_launcher_reaches_the_program(self) -> None:
        command: list[str | Path] = [RUN, "sh", "-c", "trap 'exit 5' TERM; echo; while :; do sleep 0.05; done"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as launcher:
            assert launcher.stdout
            launcher.stdout.readline()
            launcher.terminate()
            self.assertEqual(launcher.wait(), 5)

    def test_bad_options_are_refused_before_the_program_starts_and_change_nothing(self) -> None:
        kept, mark = self.folder / "kept.json", self.folder / "started"
        kept.write_text("old")
        for option, value, sign in [
            ("--seed", "-1", "--seed"),
            ("--seed", str(2**64), "is not a number"),
            ("--devices", "65", "from 0 to 64"),
            ("--capability", "90", "is not a compute capability"),
            ("--coverage", f"{self.folder}/missing/a.info", "cannot write"),
            ("--coverage", str(self.folder), "cannot write"),
            ("--coverage", str(kept), "the same file"),
            ("--cover", "a.info", "--cover"),
        ]:
            with self.subTest(f"{option} {value}"):
                self.assertIn(sign, run(RUN, "--json", kept, f"{option}={value}", "touch", mark, status=2))
                self.assertEqual((kept.read_text(), mark.exists()), ("old", False))


if __name__ == "__main__":
    main()
