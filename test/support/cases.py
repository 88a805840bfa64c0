"""What the tests in Python share: running a command, and reporting cases as report.cpp does."""

import os
import shlex
import subprocess
import sys
import unittest
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]


def run(*command: str | Path, status: int | None = 0, **environment: str) -> str:
    """Gives the command's output and errors. Fails the case unless it exits with `status`; None is any but 0."""
    done = subprocess.run(
        command, env=os.environ | environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if done.returncode == 0 if status is None else done.returncode != status:
        raise AssertionError(f"exit status {done.returncode} from {shlex.join(map(str, command))}\n{done.stdout}")
    return done.stdout


def flags(*arguments: str, **environment: str) -> list[str]:
    """What pkg-config prints for `arguments`."""
    return shlex.split(run("pkg-config", *arguments, **environment))


def main() -> NoReturn:
    result = unittest.main(exit=False, verbosity=2).result
    failed = {getattr(case, "test_case", case).id() for case, _ in result.failures + result.errors}
    for case, why in result.skipped:
        print(f"skipped: {case.id().rpartition('.')[2]} ({why})")
    passed = max(result.testsRun - len(failed) - len(result.skipped), 0)
    print(f"cases: {passed} passed, {len(failed)} failed, {len(result.skipped)} skipped")
    sys.exit(not result.wasSuccessful())
