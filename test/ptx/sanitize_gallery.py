#!/usr/bin/env python3
"""On a GPU, prints which tools of compute-sanitizer catch each bug of the gallery."""

import argparse
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TOOLS = ["memcheck", "racecheck", "initcheck", "synccheck"]
CAUGHT = 99


def tools_that_catch(program: Path, bug: str) -> str:
    caught = []
    for tool in TOOLS:
        sanitizer = ["compute-sanitizer", "--tool", tool, "--report-api-errors", "no", "--error-exitcode", str(CAUGHT)]
        done = subprocess.run([*sanitizer, program, "a bug on a GPU", "-c", bug], capture_output=True, text=True, timeout=60, check=False)
        if "might never end" in done.stdout:
            return "not run"
        if "SUMMARY" not in done.stdout:
            raise RuntimeError(f"{tool} did not finish on {bug}:\n{done.stdout}{done.stderr}")
        if done.returncode == CAUGHT or re.search(r"SUMMARY: [1-9]", done.stdout):
            caught.append(tool)
    return ", ".join(caught) or "none"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="test/test-ptx in the build folder")
    program = parser.parse_args().program.resolve()
    sources = "".join(Path(__file__).with_name(name).read_text() for name in ["gallery.cu", "tile_gallery.cu"])
    bugs = re.findall(r"^KERNEL\((\w+)\)", sources, re.MULTILINE)
    with ThreadPoolExecutor(8) as pool:
        for bug, tools in zip(bugs, pool.map(lambda bug: tools_that_catch(program, bug), bugs)):
            print(f"| {bug} | {tools} |")


if __name__ == "__main__":
    main()
