"""cudaxx-info, run as a user would. CUDAXX_INFO is the program and CUDAXX_VERSION the project's version."""

import json
import os
import shutil
import tempfile
import unittest
from pathlib import Path
from typing import Any

from support.cases import main, run

INFO = os.environ["CUDAXX_INFO"]
EMULATOR = {"CUDAXX_BACKEND": "emulator"}
NO_GPU = {"CUDAXX_BACKEND": "cuda", "CUDA_VISIBLE_DEVICES": ""}


def report(status: int = 0, **environment: str) -> dict[str, Any]:
    return json.loads(run(INFO, "--json", status=status, **environment))


class Info(unittest.TestCase):
    def test_json_describes_the_device_and_the_libraries(self) -> None:
        found = report()
        device = found["devices"][0]
        attributes = device["attributes"]
        self.assertEqual(attributes["warp_size"], 32)
        self.assertEqual(
            device["compute_capability"],
            f"{attributes['compute_capability_major']}.{attributes['compute_capability_minor']}",
        )
        self.assertTrue(0 < device["free_memory"] <= device["total_memory"])
        self.assertRegex(device["uuid"], r"^GPU-[0-9a-f-]{36}$")
        self.assertEqual([x["name"] for x in found["libraries"]], ["CUDA driver", "cuBLAS", "cuBLASLt", "NVRTC", "cuDNN", "NCCL"])
        for library in found["libraries"][:2]:
            self.assertTrue(Path(library["path"]).is_file(), library)
            self.assertRegex(library["version"], r"^\d\d\.\d+\.\d+$")

    def test_the_table_agrees_with_the_json(self) -> None:
        found = report()
        device = found["devices"][0]
        table = run(INFO)
        self.assertIn(f"device 0: {device['name']}\n", table)
        self.assertIn(f" {device['total_memory'] >> 20} MiB,", table)
        self.assertRegex(table, r"\n  warp_size +32\n")
        self.assertNotIn("max_grid_dim_x", table)
        for library in found["libraries"]:
            self.assertIn(library.get("path") or library["error"], table)
        everything = run(INFO, "--all")
        for name, value in device["attributes"].items():
            self.assertRegex(everything, rf"\n  {name} +{value}\n")

    def test_every_device_is_listed(self) -> None:
        devices = report(**EMULATOR, CUDAXX_EMULATOR_DEVICES="3")["devices"]
        self.assertEqual([device["id"] for device in devices], [0, 1, 2])
        self.assertEqual(len({device["uuid"] for device in devices}), 3)

    def test_a_library_that_does_not_load_has_a_reason_and_a_remedy(self) -> None:
        self.assertRegex(run(INFO, **EMULATOR), r"\ncuDNN +- +.*the emulator does not cover it; use a GPU\n")

    def test_no_device_is_status_1(self) -> None:
        self.assertIn("the driver sees no device", run(INFO, status=1, **EMULATOR, CUDAXX_EMULATOR_DEVICES="0"))
        found = report(status=1, **NO_GPU)
        self.assertEqual(found["devices"], [])
        self.assertRegex(found["error"], "libcuda.so.1.*install NVIDIA's driver|check CUDA_VISIBLE_DEVICES")

    def test_a_driver_that_is_too_old_is_named_with_the_remedy(self) -> None:
        table = run(INFO, status=1, **EMULATOR, CUDAXX_EMULATOR_DRIVER_VERSION="11.8")
        self.assertRegex(table, r"not usable: cudaxx was built for CUDA 1\d, but the driver supports only CUDA 11\.8; update")

    def test_json_survives_any_character_in_a_path(self) -> None:
        with tempfile.TemporaryDirectory(prefix='a "b" \\ \t é') as folder:
            build = Path(INFO).parents[1]
            for file in filter(Path.is_file, [Path(INFO), *build.glob("src/libcudaxx*.so*")]):
                (Path(folder) / file.parent.name).mkdir(exist_ok=True)
                shutil.copy(file, Path(folder) / file.parent.name)
            found = json.loads(run(f"{folder}/tools/cudaxx-info", "--json", **EMULATOR, LD_LIBRARY_PATH=f"{folder}/src"))
            self.assertIn(folder, found["libraries"][0]["path"])

    def test_help_and_version_need_no_device(self) -> None:
        self.assertIn("usage: cudaxx-info", run(INFO, "--help", **NO_GPU))
        self.assertEqual(run(INFO, "--version", **NO_GPU), f"cudaxx-info {os.environ['CUDAXX_VERSION']}\n")

    def test_a_wrong_option_or_backend_is_named(self) -> None:
        self.assertIn("unknown option '--jsn'", run(INFO, "--jsn", status=2))
        self.assertIn('"gpu" is neither', run(INFO, status=2, CUDAXX_BACKEND="gpu"))


if __name__ == "__main__":
    main()
