#!/usr/bin/env python3
"""Writes a definition, which fails by name, of every function that the vendors' headers declare.

usage: list_functions.py OUTPUT HEADER,... COMPILER [FLAG...]
"""

import re
import subprocess
import sys
from pathlib import Path


# These need the headers of other interfaces, so they are read as they stand.
GRAPHICS_HEADERS = ["cudaEGL.h", "cudaGL.h", "cudaVDPAU.h", "cuda_egl_interop.h", "cuda_gl_interop.h", "cuda_vdpau_interop.h"]
# nvcc's code may call these, and no header declares them.
UNDECLARED = {"__cudaRegisterHostVar", "__cudaRegisterUnifiedTable"}


def functions_in(text: str) -> set[str]:
    return set(re.findall(r"\b((?:cu|cuda|cublas|nccl)[A-Z]\w*)\s*\((?!\s*\*)", text))


def preprocessed(headers: list[str], compiler: list[str]) -> str:
    source = "".join(f"#if __has_include(<{header}>)\n#include <{header}>\n#endif\n" for header in headers)
    return subprocess.run([*compiler, "-E", "-w", "-x", "c++", "-"], input=source, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    output, headers, *compiler = sys.argv[1:]
    commands = (compiler, [*compiler, "-DCUDA_API_PER_THREAD_DEFAULT_STREAM"])
    text = "".join(preprocessed(headers.split(","), command) for command in commands)
    folder = Path(re.findall(r'^# 1 "(.*)/cuda\.h"', text, re.MULTILINE)[0])
    graphics = "".join((folder / name).read_text(errors="replace") for name in GRAPHICS_HEADERS if (folder / name).exists())
    names = functions_in(text + graphics) | set(re.findall(r"\bcu\w+_v2\b", graphics)) | UNDECLARED
    definitions = "".join(f'int {name}() {{ return cudaxx_emulator_lacks("{name}"); }}\n' for name in sorted(names))
    Path(output).write_text(f'// NOLINTBEGIN\nextern "C" {{\nint cudaxx_emulator_lacks(const char*);\n{definitions}}}\n// NOLINTEND\n')


if __name__ == "__main__":
    main()
