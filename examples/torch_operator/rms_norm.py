"""Registers rms_norm.cpp as a PyTorch operator. RMS_NORM_LIBRARY names the library that is built from it."""

import ctypes
import os

import torch

library = ctypes.CDLL(os.environ["RMS_NORM_LIBRARY"])
library.rms_norm.restype, library.rms_norm.argtypes = ctypes.c_char_p, [ctypes.c_void_p] * 4
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))


@torch.library.custom_op("example::rms_norm", mutates_args=(), device_types="cuda")
def rms_norm(x: torch.Tensor, gain: torch.Tensor) -> torch.Tensor:
    y = torch.empty_like(x)
    capsules = [torch.to_dlpack(tensor.detach()) for tensor in (x, gain, y)]
    with torch.cuda.device(x.device):
        stream = torch.cuda.current_stream().cuda_stream
        error = library.rms_norm(stream, *(pointer_in(capsule, b"dltensor") for capsule in capsules))
    if error:
        raise RuntimeError(error.decode())
    return y
