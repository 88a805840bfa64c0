#!/usr/bin/env python3
"""Fails if a library breaks the binary interface that abi/ records for its soname."""

import argparse
import lzma
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
STORED = ROOT / "abi"
LIBRARIES = ["src/libcudaxx.so", "src/libcudaxx-testing.so", "src/pospace/libcudaxx-pospace.so"]


def describe(library: Path) -> bytes:
    """Its exported functions and the types of the public headers, with nothing that depends on where it was built."""
    public = ["--headers-dir", ROOT / "include", "--drop-private-types", "--exported-interfaces-only"]
    placeless = ["--no-corpus-path", "--no-comp-dir-path", "--no-show-locs", "--no-elf-needed", "--short-locs"]
    command = ["abidw", *public, *placeless, "--suppressions", STORED / "ignored.txt", library]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def changes(old: bytes, new: bytes) -> str:
    """abidiff's report of whatever went or changed. Additions break nothing."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, "old"), Path(folder, "new")]
        for file, description in zip(files, (old, new)):
            file.write_bytes(description)
        command = ["abidiff", "--no-added-syms", "--leaf-changes-only", "--suppressions", STORED / "ignored.txt", *files]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return f"{done.stdout}abidiff exited with {done.returncode}" if done.returncode != 0 else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder, with debug information")
    parser.add_argument("--record", action="store_true", help="store the interface, unless it breaks the stored one")
    arguments = parser.parse_args()
    for name in LIBRARIES:
        library = (arguments.build / name).resolve()  # The link leads to the soname.
        stored, description = STORED / f"{library.name}.xml.xz", describe(library)
        if not stored.exists() and not arguments.record:
            sys.exit(f"{library.name} is a new soname; record it with: .ci/abi.py --record {arguments.build}")
        if stored.exists() and (report := changes(lzma.decompress(stored.read_bytes()), description)):
            sys.exit(f"{report}\n{library.name} has a binary break; raise abi_version in meson.build")
        if arguments.record:
            for outdated in STORED.glob(f"{library.stem}.*.xml.xz"):
                outdated.unlink()
            stored.write_bytes(lzma.compress(description))


if __name__ == "__main__":
    main()
