#!/usr/bin/env python3
"""Times compiling the README's example against a file that includes only vector, string, span and complex."""

import argparse
import os
import resource
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BASELINE = "#include <complex>\n#include <span>\n#include <string>\n#include <vector>\nint main() {}\n"


def seconds_to_compile(source: str, level: str) -> float:
    """Processor time, which other work on the machine disturbs less than the clock's."""
    command = [os.environ.get("CXX", "c++"), "-std=c++20", level, f"-I{ROOT}/include", "-c", "-xc++", "-", "-o", os.devnull]
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, input=source, text=True, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="turns that the two files take; the best of each counts")
    rounds = max(parser.parse_args().rounds, 1)
    example = (ROOT / "test/consumer/program.cpp").read_text()
    for level in ("-O0", "-O2"):
        turns = [(seconds_to_compile(example, level), seconds_to_compile(BASELINE, level)) for _ in range(rounds)]
        ours, baseline = map(min, zip(*turns))
        print(f"{level}: example {ours:.2f} s, standard headers {baseline:.2f} s, ratio {ours / baseline:.2f}")


if __name__ == "__main__":
    main()
