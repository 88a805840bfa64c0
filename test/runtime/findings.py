"""What cudaxx-run reports of programs that use the runtime."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from support.cases import main, run

RUN = os.environ["CUDAXX_RUN"]
FOLDER = Path(os.environ["CUDAXX_PROGRAMS"])
CASES = FOLDER / "test-runtime"


def emulate(*command: str | Path, reports: int = 0) -> tuple[str, list[dict]]:
    """The output and the reports of a program that itself succeeds."""
    with tempfile.NamedTemporaryFile() as file:
        output = run(RUN, "--json", file.name, *command, status=66 if reports else 0)
        found = json.loads(Path(file.name).read_text())["reports"]
    assert len(found) == reports, output
    return output, found


class Findings(unittest.TestCase):
    def test_a_fault_is_sticky_and_a_reset_starts_afresh(self) -> None:
        emulate(CASES, "sticky", reports=1)
        emulate(CASES, "reset")
        if os.environ.get("CUDAXX_BACKEND") == "cuda":
            run(CASES, "sticky")
            run(CASES, "reset")

    def test_what_the_emulator_lacks_fails_by_name(self) -> None:
        _, found = emulate(CASES, "lacking", reports=2)
        self.assertEqual([report["kind"] for report in found], ["unsupported"] * 2)
        self.assertEqual([report["message"].split(":")[0] for report in found], ["cudaMallocArray", "cudaStreamWaitEvent"])

    def test_a_mistake_is_shown_once_whatever_its_handle(self) -> None:
        _, (stale, backwards, nested) = emulate(CASES, "forgiven", reports=3)
        self.assertEqual(stale["count"], 3)
        self.assertIn("cudaMemcpy: the destination must be host memory", backwards["message"])
        self.assertIn("a host callback or stand-in called cudaDeviceSynchronize", nested["message"])

    def test_a_leak_check_sees_the_runtime_s_work_and_not_its_own_objects(self) -> None:
        self.assertIn("cases: 1 passed", run(RUN, CASES, "fixture", status=66))

    def test_a_library_that_is_opened_again_has_fresh_variables(self) -> None:
        self.assertEqual(emulate(CASES, "[library]")[0].count("launch 1\n"), 2)

    def test_the_capability_rises_to_the_ptx_s_and_work_left_at_exit_runs(self) -> None:
        self.assertEqual(emulate(FOLDER / "small-90")[0], "capability 9: cudaSuccess\nlaunch 1\nlaunch 2\n")

    def test_a_chosen_capability_stays(self) -> None:
        output, [report] = emulate("--capability", "8.6", FOLDER / "small-90", reports=1)
        self.assertIn("capability 8: cudaErrorNoKernelImageForDevice", output)
        self.assertIn("--capability 9.0", report["message"])

    def test_a_program_from_plain_nvcc_is_told_once_to_rebuild(self) -> None:
        for program in ["small-static", "small-shared"]:
            with self.subTest(program):
                output, [report] = emulate(FOLDER / program, reports=1)
                self.assertIn("rebuild it with cudaxx-nvcc", report["message"])
                self.assertRegex(output, r"capability \d: cudaError")

    def test_coverage_has_the_kernels_of_a_program_that_never_calls_cuda(self) -> None:
        with tempfile.NamedTemporaryFile() as file:
            emulate("--coverage", file.name, FOLDER / "small-90", "idle")
            self.assertRegex(Path(file.name).read_text(), r"small\.cu\nDA:7,0\n")


if __name__ == "__main__":
    main()
