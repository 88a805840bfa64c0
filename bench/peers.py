#!/usr/bin/env python3
"""Times level 1 on float vectors in PyTorch and CuPy, where they are installed, and prints rows as JSON."""

import itertools
import json
import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

from rows import Row

LARGEST = 2**28
PASSES = {"axpy": 3, "scal": 2, "copy": 2, "dot": 2, "asum": 1, "nrm2": 1}


class Peer(NamedTuple):
    random_vector: Callable[[int], Any]
    wait: Callable[[], None]
    routines: dict[str, Callable[[Any, Any], object]]  # a reduction returns its number to the host


def pytorch() -> Peer:
    import torch

    return Peer(
        lambda size: torch.rand(size, device="cuda"),
        torch.cuda.synchronize,
        {
            "axpy": lambda x, y: y.add_(x, alpha=-1),
            "scal": lambda x, y: x.mul_(-1),
            "copy": lambda x, y: y.copy_(x),
            "dot": lambda x, y: torch.dot(x, y).item(),
            "asum": lambda x, y: torch.linalg.vector_norm(x, 1).item(),
            "nrm2": lambda x, y: torch.linalg.vector_norm(x).item(),
        },
    )


def cupy() -> Peer:
    import cupy as cp
    from cupy import cublas

    return Peer(
        lambda size: cp.sin(cp.arange(size, dtype=cp.float32)),
        cp.cuda.Device().synchronize,
        {
            "axpy": lambda x, y: cublas.axpy(-1, x, y),
            "scal": lambda x, y: cp.multiply(x, -1, out=x),
            "copy": lambda x, y: cp.copyto(y, x),
            "dot": lambda x, y: cp.dot(x, y).item(),
            "asum": lambda x, y: cublas.asum(x).item(),
            "nrm2": lambda x, y: cublas.nrm2(x).item(),
        },
    )


def measure(name: str, peer: Peer) -> None:
    xs, ys = peer.random_vector(LARGEST), peer.random_vector(LARGEST)
    for size in (2**power for power in range(8, 29, 2)):
        # As in the sweep, the operands walk through 1 GiB.
        starts = range(0, LARGEST, max(size, LARGEST // 1024))
        operands = itertools.cycle([(xs[start : start + size], ys[start : start + size]) for start in starts])
        calls = max(4, min(100, LARGEST // size))
        for routine, call in peer.routines.items():
            turns = []
            for _ in range(7):
                start = time.perf_counter()
                for x, y in itertools.islice(operands, calls):
                    call(x, y)
                peer.wait()
                turns.append((time.perf_counter() - start) / calls)
            row = Row(
                group=name,
                name=f"{routine} float 2^{size.bit_length() - 1} aligned host",
                note="",
                size=size,
                bytes=PASSES[routine] * 4 * size,
                target=0,
                speedup=0,
                seconds={name: statistics.median(turns)},
            )
            print(json.dumps(row), flush=True)


if __name__ == "__main__":
    if find_spec("torch"):
        measure("PyTorch", pytorch())
    if find_spec("cupy"):
        measure("CuPy", cupy())
