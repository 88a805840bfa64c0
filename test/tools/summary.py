"""The count that `./dev test` ends with."""

import json
import sys
import tempfile
import unittest

from support.cases import ROOT, main, run

REPORT = "backend: emulator\nskipped: a case (why)\ncases: 5 passed, {} failed, 1 skipped\n"


def summary(status: int, *programs: tuple[str, str]) -> list[str]:
    """What is printed for programs with these results and outputs."""
    with tempfile.NamedTemporaryFile("w") as log:
        for result, output in programs:
            print(json.dumps({"name": "program", "result": result, "stdout": output}), file=log, flush=True)
        return run(sys.executable, ROOT / "test/summarize.py", log.name, status=status).splitlines()


class Summary(unittest.TestCase):
    def test_cases_add_up_and_a_plain_program_is_one(self) -> None:
        self.assertEqual(
            summary(0, ("OK", REPORT.format(0)), ("OK", ""), ("SKIP", "")),
            ["skipped: a case (why)", "skipped: program", "backend: emulator", "6 passed, 0 failed, 2 skipped"],
        )

    def test_failed_cases_count_once(self) -> None:
        self.assertEqual(summary(1, ("FAIL", REPORT.format(2)))[-1], "5 passed, 2 failed, 1 skipped")

    def test_a_crash_fails_before_or_after_the_report(self) -> None:
        self.assertEqual(summary(1, ("TIMEOUT", ""), ("FAIL", REPORT.format(0)))[-1], "5 passed, 2 failed, 1 skipped")

    def test_running_nothing_is_no_success(self) -> None:
        self.assertEqual(summary(1), ["0 passed, 0 failed, 0 skipped"])


if __name__ == "__main__":
    main()
