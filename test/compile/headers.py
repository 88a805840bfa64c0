"""The public headers, under each compiler and mode that they promise to work in."""

import itertools
import os
import re
import shutil
import signal

from compile.building import CFLAGS, LIBS, Building
from support.cases import ROOT, flags, main, run

HERE = ROOT / "test/compile"
STRICT = ["-std=c++20", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror", *CFLAGS]
NVCC_STRICT = ["-std=c++20", "-Werror", "all-warnings", *(flag for flag in CFLAGS if flag.startswith("-I"))]
HEADERS = sorted(str(path.relative_to(ROOT / "include")) for path in ROOT.glob("include/**/*.hpp"))
# These need nothing but the standard library. test/interop and test/consumer include the rest, each before any other.
PLAIN = [header for header in HEADERS if not re.search("/interop/|/catch2", header)]
COMPILERS = ["g++", "clang++-19"]
EVERY_ERROR = ["-ftrack-macro-expansion=0", "-ferror-limit=0"]


def including(headers: list[str]) -> str:
    return "".join(f"#include <{header}>\n" for header in headers)


class Headers(Building):
    def test_each_compiles_alone(self) -> None:
        for header in [*PLAIN, "cudaxx/interop/mdspan.hpp", *(header for header in HEADERS if "/catch2_" in header)]:
            with self.subTest(header):
                catch2 = flags("--cflags", "catch2") if "catch2" in header else []
                run("g++", *STRICT, *catch2, "-fsyntax-only", self.write("alone.cpp", including([header])))

    def test_the_version_is_the_project_s(self) -> None:
        macros = "CUDAXX_VERSION_MAJOR CUDAXX_VERSION_MINOR CUDAXX_VERSION_PATCH CUDAXX_VERSION_STRING"
        source = self.write("version.cpp", including(["cudaxx/version.hpp"]) + macros)
        version = os.environ["CUDAXX_VERSION"]
        self.assertEqual(run("g++", *CFLAGS, "-E", "-P", source).split(), [*version.split("."), f'"{version}"'])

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
        program = self.folder / "all"
        run("nvcc", *NVCC_STRICT, self.program("all.cu"), *LIBS, "-o", program)
        self.assertRegex(run(program), "^60 ")

    def test_all_compile_under_the_oldest_nvcc(self) -> None:
        toolkit = os.environ.get("CUDAXX_OLDEST_TOOLKIT")
        if toolkit is None:
            self.skipTest("set CUDAXX_OLDEST_TOOLKIT to a folder with CUDA 12.4's nvcc")
        # The controls of misuse.cpp make every kind of view and call.
        source = self.write("all.cu", including(PLAIN) + (HERE / "misuse.cpp").read_text())
        run(f"{toolkit}/bin/nvcc", *NVCC_STRICT, "-c", source, "-o", self.folder / "all.o")

    def test_another_form_of_the_standard_library_does_not_link(self) -> None:
        for flag, named in [("-D_GLIBCXX_USE_CXX11_ABI=0", "_GLIBCXX_USE_CXX11_ABI_0"), ("-D_GLIBCXX_DEBUG", "_GLIBCXX_DEBUG")]:
            with self.subTest(flag):
                trimming = ["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
                command = ["g++", *STRICT, flag, *trimming, ROOT / "test/consumer/program.cpp", *LIBS]
                output = run(*command, "-o", self.folder / "program", status=None)
                self.assertRegex(output, f"undefined reference to .*cudaxx_built_with{named}")

    def test_no_view_of_a_temporary_owner_compiles(self) -> None:
        source = HERE / "dangling.cpp"
        marked = {number for number, line in enumerate(source.read_text().splitlines(), 1) if line.endswith("// dangles")}
        self.assertTrue(marked)
        for compiler, every_error in zip(COMPILERS, EVERY_ERROR):
            with self.subTest(compiler):
                output = run(compiler, *STRICT, "-fsyntax-only", every_error, source, status=None)
                self.assertEqual(set(map(int, re.findall(r"dangling\.cpp:(\d+):\d+: error", output))), marked)
                self.assertEqual(set(map(int, re.findall(r"dangling\.cpp:(\d+):\d+: error: .*deleted", output))), marked)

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
        for compiler, every_error in zip(COMPILERS, EVERY_ERROR):
            with self.subTest(compiler):
                command = [compiler, *STRICT, "-Wno-shadow", "-fsyntax-only", every_error, source]
                run(*command)
                output = run(*command, "-DMISUSE", status=None)
                refused = re.findall(r"misuse\.cpp:(\d+):\d+: +(?:error|required from here|.*requested here)", output)
                self.assertEqual(set(map(int, refused)), wrong)

    def test_a_bias_of_another_type_is_named(self) -> None:
        call = "matmul(blas, a, a, d, {.bias = per_row(bias)})"
        parameters = "Context& blas, MatrixView<Narrow> a, MatrixView<float> d, VectorView<Narrow> bias"
        program = f"struct __nv_bfloat16 {{ short bits; }};\nusing namespace cudaxx::cublas;\nusing Narrow = __nv_bfloat16;\nauto f({parameters}) {{ return {call}; }}"
        for compiler in COMPILERS:
            with self.subTest(compiler):
                source = self.write("bias.cpp", including(["cudaxx/cublas.hpp"]) + program)
                errors = re.findall("error: .*", run(compiler, *STRICT, "-fsyntax-only", source, status=None))
                self.assertRegex(errors[0], "bias must have the element type of the result")

    def test_two_element_types_are_named_in_the_first_lines(self) -> None:
        parameters = "Context& blas, MatrixView<float> a, MatrixView<double> b, MatrixView<__half> h, VectorView<float> x, VectorView<double> y"
        calls = ["gemm(blas, 1, a, b, 0, b)", "gemm(blas, 1, a, h, 0, h)", "matmul(blas, a, b, b)", "gemv(blas, 1, a, y, 0, y)", "axpy(blas, 1, x, y)", "dot(blas, x, y)"]
        for compiler, call in itertools.product(COMPILERS, calls):
            with self.subTest(f"{compiler}: {call}"):
                program = f"struct __half {{ short bits; }};\nusing namespace cudaxx::cublas;\nvoid f({parameters}) {{ (void){call}; }}"
                lines = run(compiler, "-std=c++20", *CFLAGS, "-fsyntax-only", self.write("types.cpp", including(["cudaxx/cublas.hpp"]) + program), status=None).splitlines()
                self.assertRegex("".join(lines[:6]), "element[ _]type")
                self.assertEqual(sum("error:" in line for line in lines), 1)

    def test_a_wrong_argument_of_a_typed_kernel_is_named(self) -> None:
        parameters = "Stream stream, TypedKernel<int, float*> kernel, DeviceSpan<double> x"
        program = f"using namespace cudaxx;\nauto f({parameters}) {{ return launch(stream, kernel, {{}}, 1, x); }}"
        for compiler in COMPILERS:
            with self.subTest(compiler):
                source = self.write("typed.cpp", including(["cudaxx/launch.hpp"]) + program)
                output = run(compiler, *STRICT, "-fsyntax-only", source, status=None)
                (error,) = re.findall("error: .*", output)
                self.assertRegex(error, "elements are of another type")
                self.assertRegex(output, r"position = 1; Parameter = float\*|kernel_argument<1UL, float \*")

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
