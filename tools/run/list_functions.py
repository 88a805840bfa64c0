#!/usr/bin/env python3
"""Writes a definition, which fails by name, of every function that the vendors' headers declare.

usage: list_functions.py OUTPUT HEADER,... COMPILER [FLAG...]
"""

import re
import subprocess
import sys
from pathlib import Path


def declared(headers: list[str], compiler: list[str]) -> set[str]:
    source = "".join(f"#include <{header}>\n" for header in headers)
    text = subprocess.run([*compiler, "-E", "-P", "-w", "-x", "c", "-"], input=source, stdout=subprocess.PIPE, text=True, check=True)
    return set(re.findall(r"\b((?:cu|cuda|cublas|nccl)[A-Z]\w*)\s*\((?!\s*\*)", text.stdout))


def main() -> None:
    output, headers, *compiler = sys.argv[1:]
    names = declared(headers.split(","), compiler) | declared(headers.split(","), [*compiler, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
    definitions = "".join(f'int {name}() {{ return cudaxx_emulator_lacks("{name}"); }}\n' for name in sorted(names))
    Path(output).write_text(f'// NOLINTBEGIN\nextern "C" {{\nint cudaxx_emulator_lacks(const char*);\n{definitions}}}\n// NOLINTEND\n')


if __name__ == "__main__":
    main()
