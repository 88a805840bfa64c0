"""Every C++ block of these pages is a whole program or test file, which must build and pass on the emulator."""

import re

from compile.building import Building
from support.cases import ROOT, flags, main, run

# What a block includes, and the package that it then needs.
PACKAGES = {
    "<cudaxx/testing/": "cudaxx-testing",
    "<cudaxx/testing/catch2": "catch2-with-main",
    "<gtest/": "gtest_main",
    "<cudaxx/pospace": "cudaxx-pospace",
    "<cudaxx/": "cudaxx",
}


class Manual(Building):
    def check(self, page: str) -> None:
        text = (ROOT / page).read_text()
        blocks = list(re.finditer(r"^```cpp\n(.*?)^```$", text, re.MULTILINE | re.DOTALL))
        self.assertTrue(blocks, f"{page} shows no code")
        for block in blocks:
            line = text.count("\n", 0, block.start(1)) + 1
            with self.subTest(f"{page}:{line}"):
                source = self.write("block.cpp", f'#line {line} "{page}"\n{block[1]}')
                found = flags("--cflags", "--libs", *(name for sign, name in PACKAGES.items() if sign in block[1]))
                run("g++", "-std=c++20", "-Wall", "-Wextra", "-Werror", source, *found, "-o", self.folder / "block")
                run(self.folder / "block")

    def test_readme(self) -> None:
        self.check("README.md")

    def test_tutorial(self) -> None:
        self.check("docs/tutorial.md")

    def test_blas(self) -> None:
        self.check("docs/blas.md")

    def test_framework(self) -> None:
        self.check("docs/framework.md")

    def test_testing(self) -> None:
        self.check("docs/testing.md")


if __name__ == "__main__":
    main()
