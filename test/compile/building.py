"""Compiles against the build folder, with the flags that pkg-config gives a user."""

import os
import tempfile
import unittest
from pathlib import Path

from support.cases import flags

os.environ["CUDAXX_BACKEND"] = "emulator"
os.environ["PKG_CONFIG_PATH"] = f"{os.environ['CUDAXX_BUILD']}/meson-uninstalled:{os.environ.get('PKG_CONFIG_PATH', '')}"
os.environ["LD_LIBRARY_PATH"] = f"{os.environ['CUDAXX_BUILD']}/src:{os.environ['CUDAXX_BUILD']}/src/pospace"

CFLAGS = flags("--cflags", "cudaxx")
LIBS = flags("--libs", "cudaxx")


class Building(unittest.TestCase):
    """Works in `self.folder`."""

    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def write(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name
