#!/usr/bin/env python3
"""Reads Meson's JSON test log and prints the backend, what was skipped, what failed and a count of test cases."""

import json
import re
import sys
from collections import Counter
from pathlib import Path


def tagged(tag: str, output: str) -> list[str]:
    """The lines that support/report.cpp prints under `tag`."""
    return re.findall(rf"^{tag}: (.*)$", output, re.MULTILINE)


def count(result: str, output: str) -> Counter[str]:
    """A program that reports no cases is one case. One that crashes or times out has at least one failure."""
    outcome = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}.get(result, "failed")
    reports = tagged("cases", output)
    if not reports:
        return Counter([outcome])
    cases = Counter({word: int(number) for number, word in re.findall(r"(\d+) (\w+)", reports[-1])})
    return cases | Counter(["failed"]) if outcome == "failed" else cases


def main(log: Path) -> int:
    total: Counter[str] = Counter()
    backends: set[str] = set()
    for test in map(json.loads, log.read_text().splitlines()):
        output = test.get("stdout", "")
        cases = count(test["result"], output)
        total += cases
        backends.update(tagged("backend", output)[-1:])
        for skip in tagged("skipped", output) or [test["name"]] * cases["skipped"]:
            print("skipped:", skip)
        if cases["failed"]:
            print(f"failed: {cases['failed']} in {test['name']}")
    for backend in sorted(backends):
        print("backend:", backend)
    print(f"{total['passed']} passed, {total['failed']} failed, {total['skipped']} skipped")
    return 0 if total["passed"] and not total["failed"] else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
