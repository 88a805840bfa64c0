"""The public headers, under each compiler and mode that they promise to work in."""

import re
import shutil
import signal

from compile.building import CFLAGS, LIBS, Building
from support.cases import ROOT, flags, main, run

HERE = ROOT / "test/compile"
STRICT = ["-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror", *CFLAGS]
HEADERS = sorted(str(path.relative_to(ROOT / "include")) for path in ROOT.glob("include/**/*.hpp"))
# These need nothing but the standard library. test/interop and test/consumer include the rest, each before any other.
PLAIN = [header for header in HEADERS if not re.search("/interop/|/catch2", header)]
COMPILERS = ["g++", "clang++-19"]


def including(headers: list[str]) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


class Headers(Building):
    def test_each_compiles_alone(self) -> None:
        for header in [*PLAIN, "cudaxx/interop/mdspan.hpp", *(header for header in HEADERS if "/catch2_" in header)]:
            with self.subTest(header):
                catch2 = flags("--cflags", "catch2") if "catch2" in header else []
                run("g++", *STRICT, *catch2, "-fsyntax-only", self.write("alone.cpp", including([header])))

    def program(self, name: str) -> str:
        return str(self.write(name, including(PLAIN) + (ROOT / "test/consumer/program.cpp").read_text()))

    def test_all_work_without_exceptions_or_rtti(self) -> None:
        for compiler in COMPILERS:
            with self.subTest(compiler):
                run(compiler, *STRICT, "-fno-exceptions", "-fno-rtti", self.program("all.cpp"), *LIBS, "-o", self.folder / "all")
                self.assertRegex(run(self.folder / "all"), "^60 ")

    def test_all_work_under_nvcc(self) -> None:
        if not shutil.which("nvcc"):
            self.skipTest("needs nvcc")
        libraries = [flag for flag in LIBS if flag.startswith(("-L", "-l"))]
        includes = [flag for flag in CFLAGS if flag.startswith("-I")]
        program = self.folder / "all"
        run("nvcc", "-std=c++20", "-Werror", "all-warnings", *includes, self.program("all.cu"), *libraries, "-o", program)
        self.assertRegex(run(program), "^60 ")

    def test_exported_templates_have_no_constraints(self) -> None:
        # clang 18 and g++ 14 put them in the symbol and older compilers do not, so the two would not link.
        text = "".join((ROOT / "include" / header).read_text() for header in HEADERS)
        exported = re.findall(r"template <([^>]*)>\s*(requires[^;{]*)?CUDAXX_EXPORT ([^;(]*)", text)
        self.assertTrue(exported)
        for parameters, clause, function in exported:
            self.assertRegex(parameters + clause, r"^(class \w+(, )?)+$", function)

    def test_misuse_does_not_compile(self) -> None:
        source = HERE / "misuse.cpp"
        wrong = {number for number, line in enumerate(source.read_text().splitlines(), 1) if line.startswith("  WRONG(")}
        self.assertTrue(wrong)
        for compiler, every_error in zip(COMPILERS, ["-ftrack-macro-expansion=0", "-ferror-limit=0"]):
            with self.subTest(compiler):
                command = [compiler, *STRICT, "-Wno-shadow", "-fsyntax-only", every_error, source]
                run(*command)
                output = run(*command, "-DMISUSE", status=None)
                refused = re.findall(r"misuse\.cpp:(\d+):\d+: +(?:error|required from here|.*requested here)", output)
                self.assertEqual(set(map(int, refused)), wrong)

    def test_cpp20_and_cpp23_objects_make_one_program(self) -> None:
        # Link-time optimisation compares the two objects' types.
        objects = [self.folder / "20.o", self.folder / "23.o"]
        for path in objects:
            run("g++", *STRICT, f"-std=c++{path.stem}", "-fno-exceptions", "-flto", "-c", HERE / "modes.cpp", "-o", path)
        run("g++", "-flto", "-Werror=odr", "-Werror=lto-type-mismatch", *objects, *LIBS, "-o", self.folder / "modes")

        # Without exceptions, value() on an error prints it and aborts.
        self.assertRegex(run(self.folder / "modes", status=-signal.SIGABRT), "^3\n.*there is no device -1")


if __name__ == "__main__":
    main()
