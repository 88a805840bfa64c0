"""Includes point one way: core <- loader <- driver <- {cublas, nvrtc, cudnn, nccl} <- {formula, framework}."""

import graphlib
import re
import unittest
from pathlib import Path

from support.cases import ROOT, main

BASE = {"core", "loader", "driver"}
API = BASE | {"cublas", "nvrtc", "cudnn", "nccl", "framework"}
# The other layers that each may include.
BELOW = {
    "core": set(),
    "loader": {"core"},
    "driver": {"core", "loader"},
    "cublas": BASE,
    "nvrtc": BASE,
    "cudnn": BASE,
    "nccl": BASE,
    "formula": BASE | {"cublas", "nvrtc"},
    "framework": API,
    "interop": API,
    "testing": API,
    "pospace": API,
    "emulator": set(),
}
# Within these layers, the other folders that each folder may include. "" is the layer's own.
INNER: dict[str, dict[str, set[str]]] = {
    "driver": {
        "": set(),
        "device": {""},
        "stream": {"", "device"},
        "memory": {"", "device"},
        "module": {"", "memory"},
        "graph": {"", "memory", "module"},
    },
    "cublas": {
        "plan": set(),
        "state": {"plan"},
        "call": {"plan", "state"},
        "kernels": {"plan", "state", "call"},
        "routines": {"plan", "state", "call", "kernels"},
        "matmul": {"plan", "state", "call", "kernels"},
        "": {"state", "kernels"},
    },
    "emulator": {
        "ptx": set(),
        "model": {"ptx"},
        "driver": {"model", "ptx"},
        "cublas": {"model", "ptx"},
        "nccl": {"model"},
        "runtime": {"model", "driver"},
        "": set(),
    },
}
PUBLIC_API_ONLY = {"testing", "pospace"}
EXCEPTIONS = {
    ("testing", "src/emulator/control.hpp"),  # the controls' interface
    ("emulator", "src/emulator/control.hpp"),
    ("emulator", "src/loader/hooks.hpp"),  # the table that it supplies
    ("pospace", "src/core/own_kernels.hpp"),  # needs nothing but public headers
}
# The public headers whose path does not name their layer. Any other such is the driver's.
HEADER_LAYERS = {
    "error": "core",
    "expected": "core",
    "export": "core",
    "standard_library": "core",
    "temporary": "core",
    "version": "core",
    "formula": "formula",
    "library": "loader",
    "view_checks": "cublas",
}


def layer(file: Path) -> str:
    if file.parts[0] == "src":
        return file.parts[1]
    name = Path(file.parts[2]).stem
    return name if name in BELOW else HEADER_LAYERS.get(file.stem, "driver")


def folder(file: Path) -> str:
    return file.parts[2] if len(file.parts) > 3 else ""


def locate(name: str, file: Path) -> Path | None:
    """The project's own file that `file` means by including `name`."""
    bases = [file.parent, Path("src"), Path("include")]
    found = next((ROOT / base / name for base in bases if (ROOT / base / name).is_file()), None)
    return found.resolve().relative_to(ROOT) if found else None


def fault(file: Path, name: str) -> str | None:
    """Why `file` may not include `name`."""
    own, target, public = layer(file), locate(name, file), file.parts[0] == "include"
    if target is None:
        standard = re.fullmatch("[a-z_]+", name) or own == "testing" and name.startswith("catch2/")
        return "a public header may not need a vendor's" if public and own != "interop" and not standard else None
    if public and target.parts[0] == "src":
        return "a public header may not need a private one"
    if file.is_relative_to("src/cublas/plan") and target.parts[:2] in {("src", "driver"), ("src", "loader")}:
        return "the planner may not reach the driver"
    if (own, str(target)) in EXCEPTIONS:
        return None
    if layer(target) == own:
        is_inner = own in INNER and target.parts[0] == "src" and folder(target) != folder(file)
        if is_inner and folder(target) not in INNER[own][folder(file)]:
            return f"{own}/{folder(file)} may not use {own}/{folder(target)}"
        return None
    if layer(target) not in BELOW[own]:
        return f"{own} may not use {layer(target)}"
    if own in PUBLIC_API_ONLY and (target.parts[0] == "src" or "detail" in target.parts):
        return f"{own} may use only the public API"
    return None


INCLUDES = {
    path.relative_to(ROOT): re.findall(r'^\s*#\s*include\s*[<"](.+?)[>"]', path.read_text(), re.MULTILINE)
    for path in [*ROOT.glob("include/**/*"), *ROOT.glob("src/**/*")]
    if path.suffix in {".hpp", ".cpp", ".cuh", ".cu"}
}


class Layers(unittest.TestCase):
    def test_includes_point_one_way(self) -> None:
        faults = [
            f"{file} includes {name}: {why}"
            for file, names in INCLUDES.items()
            for name in names
            if (why := fault(file, name))
        ]
        self.assertFalse(faults, "\n" + "\n".join(faults))

    def test_includes_have_no_cycle(self) -> None:
        graph = {file: {locate(name, file) for name in names} for file, names in INCLUDES.items()}
        graphlib.TopologicalSorter(graph).prepare()

    def test_folders_have_no_cycle(self) -> None:
        graph: dict[Path, set[Path]] = {}
        for file, names in INCLUDES.items():
            used = {target.parent for name in names if (target := locate(name, file)) and target.parts[0] == "src"}
            graph.setdefault(file.parent, set()).update(used - {file.parent})
        self.assertGreater(len(graph), 30)
        graphlib.TopologicalSorter(graph).prepare()

    def test_above_the_loader_no_code_knows_of_the_emulator(self) -> None:
        knowing = {layer(file) for file in INCLUDES if file.parts[0] == "src" and "emulator" in (ROOT / file).read_text().lower()}
        self.assertEqual(knowing, {"loader", "testing", "emulator"})

    def test_the_emulator_s_model_has_no_cycle_through_its_sources(self) -> None:
        """A header and its source count as one."""
        graph: dict[Path, set[Path]] = {}
        for file, names in INCLUDES.items():
            if file.is_relative_to("src/emulator"):
                used = {target.with_suffix("") for name in names if (target := locate(name, file))}
                graph.setdefault(file.with_suffix(""), set()).update(used - {file.with_suffix("")})
        self.assertGreater(len(graph), 20)
        graphlib.TopologicalSorter(graph).prepare()

    def test_only_the_emulator_s_outer_folders_define_vendor_symbols(self) -> None:
        definition = re.compile(r"(CUresult|cublasStatus_t|cudaError_t) cu[A-Zbd]\w+\(|^ncclResult_t nccl\w+\(|^CUDAXX_(ROUTINE|SYMBOL)", re.MULTILINE)
        files = [file for file in INCLUDES if file.is_relative_to("src/emulator")]
        self.assertEqual({folder(file) for file in files if definition.search((ROOT / file).read_text())}, {"driver", "cublas", "nccl", "runtime"})

    def test_each_rule_can_fail(self) -> None:
        for file, name in [
            ("src/loader/open.cpp", "driver/call.hpp"),
            ("include/cudaxx/stream.hpp", "cudaxx/cublas/context.hpp"),
            ("include/cudaxx/stream.hpp", "cuda.h"),
            ("include/cudaxx/stream.hpp", "core/message.hpp"),
            ("src/emulator/model/state.cpp", "cudaxx/error.hpp"),
            ("src/emulator/model/state.cpp", "emulator/cublas/call.hpp"),
            ("src/emulator/ptx/limits.hpp", "emulator/model/memory.hpp"),
            ("src/cublas/call/call.cpp", "cublas/kernels/run/run.hpp"),
            ("src/cublas/plan/plan.cpp", "driver/call.hpp"),
            ("src/driver/call.cpp", "driver/memory/visit.hpp"),
            ("src/pospace/pospace.cpp", "../driver/call.hpp"),
            ("src/pospace/pospace.cpp", "cudaxx/detail/access.hpp"),
        ]:
            self.assertIsNotNone(fault(Path(file), name), f"{file} may include {name}")


if __name__ == "__main__":
    main()
