#!/usr/bin/env python3
"""Runs every benchmark of a build, prints a table, and writes the rows and their charts into the build folder."""

import argparse
import json
import shutil
import subprocess
import sys
from pathlib import Path

import charts
import table
from rows import Row

HERE = Path(__file__).resolve().parent


def measure(command: list[str], label: str, failed: list[str]) -> list[Row]:
    """The rows that a program prints, one JSON object a line. If it fails, its label goes into `failed`."""
    rows: list[Row] = []
    print(label, end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        for line in program.stdout or ():
            rows.append(json.loads(line))
            if sys.stderr.isatty():
                print(f"\033[K{label}: {rows[-1]['name']}", end="\r", file=sys.stderr)
    if program.returncode != 0:
        failed.append(label)
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder; the rows go to bench.json there")
    parser.add_argument("--redraw", action="store_true", help="measure nothing, and use the bench.json that is there")
    parser.add_argument("--update-manual", action="store_true", help="put the rows and the charts in docs/ too")
    arguments = parser.parse_args()
    results = arguments.build / "bench.json"

    failed: list[str] = []
    if not arguments.redraw:
        programs = [path for path in sorted(arguments.build.glob("bench/bench-*")) if path.is_file()]
        if not programs:
            sys.exit(f"{arguments.build} holds no benchmarks; use ./dev bench")
        commands = {path.name: [str(path), "--json"] for path in programs}
        commands["PyTorch and CuPy"] = [sys.executable, str(HERE / "peers.py")]
        measured = [
            row
            for number, (name, command) in enumerate(commands.items(), 1)
            for row in measure(command, f"[{number}/{len(commands)}] {name}", failed)
        ]
        results.write_text("[\n" + ",\n".join(map(json.dumps, measured)) + "\n]\n")
    if failed:
        sys.exit(f"{', '.join(failed)} failed. The rows that were measured are in {results}.")

    rows: list[Row] = json.loads(results.read_text())
    print(table.summarize(rows))
    charts.draw(rows, arguments.build / "charts")
    print(f"\nEvery row is in {results}, and the charts are beside it.")
    if arguments.update_manual:
        shutil.copy(results, HERE.parent / "docs")
        shutil.copytree(arguments.build / "charts", HERE.parent / "docs/charts", dirs_exist_ok=True)
        print("docs/ has them too. Bring the figures in docs/performance.md and README.md into line.")


if __name__ == "__main__":
    main()
