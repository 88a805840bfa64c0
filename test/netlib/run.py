#!/usr/bin/env python3
"""Runs one of netlib's BLAS testers through the shim, and reports each routine as a test case.

The testers exit 0 whatever they find, and take a routine that the shim lacks from the system's BLAS. So a routine
passes only if the tester says so and the shim counted its calls.

The testers come with Debian's libblas-test. CUDAXX_NETLIB_TESTERS names another folder that holds them. With
CUDAXX_NETLIB_TUNED set, the calls go to the tuned engine, and otherwise to cuBLAS.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SKIPPED = 77
NOT_IN_CUBLAS = {"sdsdot", "dsdot"}
SIZES = [0, 1, 7, 65]  # 65 is the most that the testers take.


class Count(NamedTuple):
    calls: int
    served: int


def find_tester(name: str) -> Path | None:
    if folder := os.environ.get("CUDAXX_NETLIB_TESTERS"):
        return Path(folder, name).resolve(strict=True)
    return next(Path("/usr/lib").glob(f"*/blas/{name}"), None)


def make_input(original: str, sizes: list[int]) -> str:
    """Sets the sizes, and turns off the checks of XERBLA: in cudaxx a bad argument never becomes a view."""
    text = re.sub(r"^T(?=.*ERROR EXITS)", "F", original, flags=re.M)
    text, found = re.subn(r".*NUMBER OF VALUES OF N\n.*", f"{len(sizes)}\n{' '.join(map(str, sizes))}", text)
    if found != 1:
        sys.exit("the tester's input file has no list of sizes")
    return text


def read_level1(output: str) -> dict[str, int | None]:
    """For each routine, the fewest calls that its test makes if it passed, and None if it failed."""
    tests = re.findall(r"subprogram number +\d+ +(\w+)\s+(-+ PASS)?", output)
    return {name.lower(): 1 if passed else None for name, passed in tests}


def read_summary(summary: str, asked: str) -> dict[str, int | None]:
    """As read_level1, for each routine that the input file asked for."""
    passed = dict(re.findall(r"(\w+) +PASSED THE COMPUTATIONAL TESTS \( *(\d+) CALLS", summary))
    names = re.findall(r"^(\w+) +T PUT F", asked, flags=re.M)
    return {name.lower(): int(passed[name]) if name in passed else None for name in names}


def judge(routine: str, calls: int | None, count: Count | None) -> tuple[str, str]:
    """The outcome and the reason."""
    if routine in NOT_IN_CUBLAS:
        return "skipped", "cuBLAS lacks it"
    if calls is None:
        return "failed", "the tester did not pass it"
    if count is None:
        return "failed", "it went past the shim"
    passed = count.calls >= calls and count.served > 0
    return "passed" if passed else "failed", f"{count.calls} calls through cudaxx, {count.served} on the device"


def finish(outcomes: list[str]) -> int:
    passed, failed, skipped = map(outcomes.count, ["passed", "failed", "skipped"])
    print(f"cases: {passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0 if passed else SKIPPED


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shim", type=Path)
    parser.add_argument("level", type=int, choices=[1, 2, 3])
    parser.add_argument("type", choices=list("sdcz"))
    parser.add_argument("--sizes", type=int, nargs="+", default=SIZES, help="up to 9 sizes, for levels 2 and 3")
    args = parser.parse_args()

    name = f"xblat{args.level}{args.type}"
    tester = find_tester(name)
    if tester is None:
        print(f"skipped: {name} (install libblas-test, or set CUDAXX_NETLIB_TESTERS)")
        return finish(["skipped"])

    stem = f"{args.type}blat{args.level}"
    asked = ""
    if args.level > 1:
        asked = make_input(tester.with_name(f"{stem}.in").read_text(), args.sizes)
    # LD_PRELOAD cannot hold a path with a space, so the shim is found by name.
    folders = [str(args.shim.resolve().parent), str(tester.parent), os.environ.get("LD_LIBRARY_PATH")]
    environment = os.environ | {"LD_PRELOAD": args.shim.name, "LD_LIBRARY_PATH": ":".join(filter(None, folders))}
    with tempfile.TemporaryDirectory() as folder:
        run = subprocess.run([tester], input=asked, cwd=folder, env=environment, capture_output=True, text=True)
        summary = Path(folder, f"{stem}.out")
        output = run.stdout + (summary.read_text() if summary.exists() else "")
    if run.returncode == SKIPPED:
        print(f"skipped: {name} ({run.stderr.strip()})")
        return finish(["skipped"])

    counts = {r: Count(int(c), int(s)) for r, c, s in re.findall(r"^shim: (\w+) (\d+) (\d+)$", run.stderr, flags=re.M)}
    results = read_level1(output) if args.level == 1 else read_summary(output, asked)
    print(re.sub(r"^shim: .*\n", "", run.stderr, flags=re.M), end="")
    outcomes = []
    for routine, calls in results.items():
        outcome, reason = judge(routine, calls, counts.get(routine))
        print(f"{outcome}: {routine} ({reason})")
        outcomes.append(outcome)
    if "failed" not in outcomes and (run.returncode != 0 or not results or re.search("FAIL|FATAL|SUSPECT", output)):
        print(f"failed: {name} (exit status {run.returncode})")
        outcomes.append("failed")
    if "failed" in outcomes:
        print(output)
    return finish(outcomes)


if __name__ == "__main__":
    sys.exit(main())
