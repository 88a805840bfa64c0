"""Projects that know nothing of cudaxx, built and tested with an installed cudaxx-nvcc and cudaxx-run."""

import json
import os
import re
import shutil

from consumer.checks import BUILD, Consumer
from support.cases import ROOT, main, run

PAGE = (ROOT / "docs/existing-projects.md").read_text()
BLOCKS: list[tuple[str, str]] = re.findall(r"^```(\w+)\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
MESON_PROJECT = """project('marks', 'cpp', 'cuda')
fixed = static_library('fixed', 'fixed.cu', pic: true)
shared = shared_library('shared', 'shared.cu')
test('marks', executable('marks', 'main.cu', link_with: [fixed, shared]))
"""
MARK = """static __global__ void mark(int* x) {{ *x = {number}; }}
void {name}(int* x) {{ mark<<<1, 1>>>(x); }}
"""
MARKS_MAIN = """void fixed(int*);
void shared(int*);
int main() {
  int* x = nullptr;
  if (cudaMallocManaged(&x, 2 * sizeof(int)) != cudaSuccess) return 1;
  fixed(x);
  shared(x + 1);
  return cudaDeviceSynchronize() != cudaSuccess || x[0] != 1 || x[1] != 2;
}
"""


def blocks_in(language: str) -> list[str]:
    return [code for name, code in BLOCKS if name == language]


class Projects(Consumer):
    def setUp(self) -> None:
        if not shutil.which("nvcc"):
            self.skipTest("needs nvcc")
        super().setUp()
        prefix = self.install_and_move(BUILD).rename(self.folder / "my tools")
        self.path = f"{prefix}/bin:{os.environ['PATH']}"
        self.source = self.folder / "my project"
        self.source.mkdir()

    def shell(self, script: str, status: int | None = 0) -> str:
        return run("sh", "-ec", f'cd "$0"\n{script}', self.source, status=status, PATH=self.path)

    def test_the_manual_from_a_race_to_its_coverage(self) -> None:
        [program], [lists], [testing, _, covering], [report] = map(blocks_in, ("cuda", "cmake", "sh", "text"))
        (self.source / "sum.cu").write_text(program)
        (self.source / "CMakeLists.txt").write_text(lists)
        printed = self.shell(testing, status=None).replace(f"{self.source}/", "")
        self.assertIn(" ".join(report.split()), " ".join(printed.split()))

        lines = program.splitlines(keepends=True)
        (self.source / "sum.cu").write_text("".join([*lines[:7], "  __syncthreads();\n", *lines[7:]]))
        self.shell(testing)
        self.assertIn("55\n", self.shell(covering))
        counts = dict(re.findall(r"^DA:(\d+),(\d+)$", (self.source / "device.info").read_text(), re.MULTILINE))
        self.assertEqual((counts["8"], counts["14"]), ("32", "0"))
        self.assertIn("total = 0;", next(self.source.glob("coverage/**/sum.cu.gcov.html")).read_text())

    def test_the_example_with_thrust_cub_and_cublas(self) -> None:
        shutil.copytree(ROOT / "examples/nearest", self.source, dirs_exist_ok=True)
        self.shell("cmake -GNinja -B build -DCMAKE_CUDA_COMPILER=cudaxx-nvcc -DCMAKE_CUDA_ARCHITECTURES=80\ncmake --build build")
        self.assertIn("no work to do", self.shell("cmake --build build"))
        self.assertIn("100% tests passed", self.shell("cudaxx-run --json all.json ctest --test-dir build"))
        self.assertEqual(json.loads((self.source / "all.json").read_text()), {"status": 0, "reports": []})

    def test_meson_with_static_and_shared_libraries(self) -> None:
        (self.source / "meson.build").write_text(MESON_PROJECT)
        (self.source / "main.cu").write_text(MARKS_MAIN)
        for number, name in enumerate(("fixed", "shared"), 1):
            (self.source / f"{name}.cu").write_text(MARK.format(number=number, name=name))
        tested = self.shell(blocks_in("sh")[1])
        self.assertRegex(tested, r"Ok: +1")


if __name__ == "__main__":
    main()
