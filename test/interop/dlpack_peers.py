"""Passes tensors between cudaxx and PyTorch or CuPy, through the library that CUDAXX_BRIDGE names."""

import ctypes
import os
import runpy
import unittest
from importlib.util import find_spec

from support.cases import ROOT, main

POINTER = ctypes.c_void_p
FRESH, USED = b"dltensor", b"used_dltensor"  # A capsule keeps the address of its name.


def function(library, name, result, *parameters):
    found = getattr(library, name)
    found.restype, found.argtypes = result, parameters
    return found


BRIDGE = ctypes.CDLL(os.environ["CUDAXX_BRIDGE"])
own_stream = function(BRIDGE, "own_stream", POINTER)
make_sevens = function(BRIDGE, "make_sevens", POINTER, POINTER)
double_a_column = function(BRIDGE, "double_a_column", None, POINTER)
bytes_in_use = function(BRIDGE, "bytes_in_use", ctypes.c_size_t)
new_capsule = function(ctypes.pythonapi, "PyCapsule_New", ctypes.py_object, POINTER, ctypes.c_char_p, POINTER)
pointer_in = function(ctypes.pythonapi, "PyCapsule_GetPointer", POINTER, ctypes.py_object, ctypes.c_char_p)
rename = function(ctypes.pythonapi, "PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)


class Sevens:
    def __dlpack_device__(self):
        return (2, 0)

    def __dlpack__(self, stream=None, **newer_options):
        return new_capsule(make_sevens(stream), FRESH, None)


def take(tensor):
    capsule = tensor.__dlpack__(stream=own_stream())
    pointer = pointer_in(capsule, FRESH)
    rename(capsule, USED)
    return pointer


class Peers(unittest.TestCase):
    def check_both_ways(self, library, ones):
        before = bytes_in_use()
        sevens = library.from_dlpack(Sevens())
        self.assertEqual((tuple(sevens.shape), float(sevens.min()), float(sevens.max())), ((4096, 2048), 7, 7))
        self.assertGreater(bytes_in_use(), before)
        del sevens
        self.assertEqual(bytes_in_use(), before)

        for _ in range(200):
            ones += 1
        double_a_column(take(ones[:, 2:6]))
        self.assertEqual(ones[-1, 2:5].tolist(), [201, 402, 201])

    @unittest.skipUnless(find_spec("torch"), "needs PyTorch")
    def test_pytorch(self):
        import torch

        with torch.cuda.stream(torch.cuda.Stream()):
            self.check_both_ways(torch, torch.ones(4096, 4096, device="cuda"))

    @unittest.skipUnless(find_spec("torch"), "needs PyTorch")
    def test_the_example_operator_is_right_and_does_not_wait(self) -> None:
        import torch

        rms_norm = runpy.run_path(str(ROOT / "examples/torch_operator/rms_norm.py"))["rms_norm"]
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                x, gain = torch.randn(64, 100, device="cuda"), torch.randn(100, device="cuda")
                rms_norm(x, gain)
                torch.cuda._sleep(10**9)
                y = rms_norm(x, gain)
                self.assertFalse(stream.query())
                torch.testing.assert_close(y, torch.nn.functional.rms_norm(x, [100], gain, 1e-5))
                self.assertRaisesRegex(RuntimeError, "x is 64 x 100 but g is for 99 columns", rms_norm, x, gain[1:])

    @unittest.skipUnless(find_spec("cupy"), "needs CuPy")
    def test_cupy(self):
        import cupy

        with cupy.cuda.Stream(non_blocking=True):
            self.check_both_ways(cupy, cupy.ones((4096, 4096), dtype=cupy.float32))


if __name__ == "__main__":
    main()
