"""Finds the C++ blocks of pages and of headers' comments, and runs those that are whole programs."""

import re
from pathlib import Path
from typing import NamedTuple

from support.cases import flags, run

# What a program includes, and the package that it then needs.
PACKAGES = {
    "<cudaxx/testing/": "cudaxx-testing",
    "<cudaxx/testing/catch2": "catch2-with-main",
    "<gtest/": "gtest_main",
    "<cudaxx/pospace": "cudaxx-pospace",
    "<cudaxx/": "cudaxx",
}


class Block(NamedTuple):
    file: Path
    line: int
    language: str
    code: str

    @property
    def is_program(self) -> bool:
        """Whether it has a `main`, or test cases that a framework's `main` runs."""
        return re.search(r"^(int main\(|TEST)", self.code, re.MULTILINE) is not None

    @property
    def runs_alone(self) -> bool:
        """Whether it is a program that needs neither nvcc nor a header that cudaxx-embed makes."""
        return self.is_program and self.language != "cuda" and "_image.hpp" not in self.code

    @property
    def source(self) -> str:
        return f'#line {self.line} "{self.file}"\n{self.code}'

    def run(self, folder: Path, *options: str, **environment: str) -> None:
        (folder / "block.cpp").write_text(self.source)
        found = flags("--cflags", "--libs", *(name for sign, name in PACKAGES.items() if sign in self.code), **environment)
        run("g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", *options, folder / "block.cpp", *found, "-o", folder / "block")
        run(folder / "block")


def blocks_of(file: Path) -> list[Block]:
    text = re.sub(r"^ */// ?", "", file.read_text(), flags=re.MULTILINE)
    found = re.finditer(r"^ *```(cpp|c\+\+|cuda)\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL)
    return [Block(file, text.count("\n", 0, block.start(2)) + 1, block[1], block[2]) for block in found]


def pages_in(root: Path) -> list[Path]:
    return [root / "README.md", *sorted(root.glob("docs/*.md"))]
