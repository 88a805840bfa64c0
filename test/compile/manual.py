"""Every C++ block of the manual and of the public headers compiles, and the whole programs pass on the emulator.

A block that is no program becomes the body of a function, after fragment.hpp. Its `#include` lines go before that.
consumer/kernels.py builds the program that embeds a kernel, and consumer/projects.py the one for nvcc.
"""

import os
import re
import shlex
import shutil

from compile.blocks import Block, blocks_of, pages_in
from compile.building import CFLAGS, Building
from support.cases import ROOT, flags, main, run

HEADERS = [path for path in sorted(ROOT.glob("include/**/*.hpp")) if "detail" not in path.parts]
BLOCKS = [block for file in [*pages_in(ROOT), *HEADERS] for block in blocks_of(file)]
# This one is built as an example, so a block that quotes it needs no further check.
OPERATOR = (ROOT / "examples/torch_operator/rms_norm.cpp").read_text()
FRAGMENTS = [block for block in BLOCKS if not block.is_program and not OPERATOR.endswith(block.code)]
OPTIONS = [*CFLAGS, f"-I{ROOT}/test"]
TOOLKIT = shlex.split(os.environ["CUDAXX_TOOLKIT_FLAGS"])


def needs_cpp23(block: Block) -> bool:
    return block.file.name.startswith("std_")


def as_functions(fragments: list[Block]) -> str:
    """Includes and kernels stay at file scope."""
    text = '#include "compile/fragment.hpp"\n'
    for number, block in enumerate(fragments):
        if block.file.suffix == ".hpp":
            text += f'#include "{block.file}"\n'
        outer = re.compile(r'^#include.*$|^(?:extern "C" )?__global__.*(?:\}$|\{\n(?:.*\n)*?\}$)', re.MULTILINE)
        text += "".join(line + "\n" for line in outer.findall(block.source))
        text += f"cudaxx::Result<void> fragment_{number}() {{\n{outer.sub('', block.source)}\nreturn {{}};\n}}\n"
    return text


class Manual(Building):
    def test_programs_pass(self) -> None:
        programs = [block for block in BLOCKS if block.runs_alone]
        self.assertGreaterEqual(len(programs), 10)
        for block in programs:
            with self.subTest(f"{block.file}:{block.line}"):
                block.run(self.folder)

    def test_fragments_compile(self) -> None:
        plain = [block for block in FRAGMENTS if block.language != "cuda" and not needs_cpp23(block)]
        source = self.write("fragments.cpp", "#include <cudaxx/interop/cuda_mdspan.hpp>\n" + as_functions(plain))
        run("g++", "-std=c++20", "-Werror", *OPTIONS, *TOOLKIT, *flags("--cflags", "catch2", "eigen3"), "-fsyntax-only", source)

    def test_fragments_in_cpp23_compile(self) -> None:
        source = self.write("fragments.cpp", as_functions([block for block in FRAGMENTS if needs_cpp23(block)]))
        run("clang++-19", "-std=c++23", "-stdlib=libc++", "-Werror", *OPTIONS, *TOOLKIT, "-fsyntax-only", source)

    def test_fragments_in_cuda_compile(self) -> None:
        if not shutil.which("nvcc"):
            self.skipTest("needs nvcc")
        source = self.write("fragments.cu", as_functions([block for block in FRAGMENTS if block.language == "cuda"]))
        includes = [option for option in OPTIONS if option.startswith("-I")]
        run("nvcc", "-std=c++20", *includes, "-c", source, "-o", self.folder / "fragments.o")

    def test_pages_are_short(self) -> None:
        words = {page.name: len(page.read_text().split()) for page in ROOT.glob("docs/*.md")}
        self.assertEqual({name for name, count in words.items() if count > 2000}, {"performance.md"})

    def test_each_public_header_has_an_example(self) -> None:
        without = {header.name for header in HEADERS if not blocks_of(header)}
        self.assertEqual(without, {"export.hpp", "native.hpp"})  # These declare nothing for users.


if __name__ == "__main__":
    main()
