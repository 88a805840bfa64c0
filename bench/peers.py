#!/usr/bin/env python3
"""Times float routines in PyTorch and CuPy, where they are installed, and prints rows as JSON."""

import itertools
import json
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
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


def report(group: str, name: str, peer: Peer, call: Callable[[], object], calls: int, size: int = 0, moved: int = 0, repeats: int = 1) -> None:
    turns = []
    for _ in range(7):
        start = time.perf_counter()
        for _ in range(calls):
            call()
        peer.wait()
        turns.append((time.perf_counter() - start) / calls / repeats)
    seconds = {group.split()[0]: statistics.median(turns)}
    row = Row(group=group, name=name, note="", size=size, bytes=moved, target=0, speedup=0, seconds=seconds)
    print(json.dumps(row), flush=True)


def measure_level1(name: str, peer: Peer) -> None:
    xs, ys = peer.random_vector(LARGEST), peer.random_vector(LARGEST)
    for size in (2**power for power in range(8, 29, 2)):
        # As in the sweep, the operands walk through 1 GiB.
        starts = range(0, LARGEST, max(size, LARGEST // 1024))
        operands = itertools.cycle([(xs[start : start + size], ys[start : start + size]) for start in starts])
        calls = max(4, min(100, LARGEST // size))
        for routine, call in peer.routines.items():
            point = f"{routine} float 2^{size.bit_length() - 1} aligned host"
            report(name, point, peer, lambda: call(*next(operands)), calls, size, PASSES[routine] * 4 * size)


def measure_products(peer: Peer) -> None:
    """The headline rows of bench-products that PyTorch has an operation for, under the same names."""
    import torch

    def stored(*shape: int) -> Any:
        """In column-major order."""
        return torch.rand(*shape[:-2], shape[-1], shape[-2], device="cuda").mT

    def fill_turns(name: str, call: Callable[[], object]) -> None:
        """A turn takes about 2 ms, as in the harness."""
        call()
        peer.wait()
        start = time.perf_counter()
        call()
        peer.wait()
        report("PyTorch products", f"{name} float", peer, call, math.ceil(2e-3 / (time.perf_counter() - start)))

    def multiply(name: str, a: Any, b: Any) -> None:
        result = a @ b
        fill_turns(name, lambda: torch.matmul(a, b, out=result))

    for m, n, turned in [(3, 2**23, True), (8, 2**22, True), (2**20, 8, False), (2**20, 8, True)]:
        a = stored(m, n).mT if turned else stored(m, n)
        multiply(f"gemv {m} x {n}{' transposed' * turned}", a, peer.random_vector(a.shape[1]))
    multiply(f"gemm 8 x 8 x {2**21} transposed", stored(2**21, 8).mT, stored(2**21, 8))
    multiply(f"gemm {2**21} x 8 x 8", stored(2**21, 8), stored(8, 8))
    for n in (3, 4, 8, 16):
        a = stored(2**25 // n**2, n, n)
        multiply(f"gemm_batched {len(a)} of {n} x {n}", a, stored(*a.shape))
        multiply(f"gemv_batched {len(a)} of {n} x {n}", a, stored(len(a), n, 1))
    for n in (4096, 8192):
        multiply(f"split {n} x {n} x {n}", stored(n, n), stored(n, n))
    a, x = stored(8192, 8192), peer.random_vector(8192)
    fill_turns("ger 8192 x 8192", lambda: a.addr_(x, x))


def measure_systems(peer: Peer) -> None:
    """The rows of bench-systems that have targets, under the same names. These forms do not wait for `info`."""
    import torch
    from torch import linalg

    for n in (4, 8, 16, 32):
        count = 2**24 // n**2
        a = (torch.rand(count, n, n, device="cuda") + 2 * n * torch.eye(n, device="cuda")).mT
        x, b = torch.rand(count, 1, n, device="cuda").mT, torch.rand(count, n, n, device="cuda").mT
        factors, pivots, _ = linalg.lu_factor_ex(a)
        calls: dict[str, Callable[[], object]] = {
            "getrf": partial(linalg.lu_factor_ex, a),
            "getrs": partial(linalg.lu_solve, factors, pivots, x),
            "getri": partial(linalg.lu_solve, factors, pivots, torch.eye(n, device="cuda").expand(count, n, n)),
            "solve": partial(linalg.solve_ex, a, x),
            "gels": partial(linalg.lstsq, a, x),
            "trsm": partial(linalg.solve_triangular, a, b, upper=False),
            "potrf": partial(linalg.cholesky_ex, a),
        }
        for routine, call in calls.items():
            report("PyTorch systems", f"{routine}_batched {count} of order {n} float", peer, call, 2)


def measure_rows(peer: Peer) -> None:
    """The rows of bench-rows that PyTorch has one kernel for. A graph hides its launches, and walks through 1 GiB."""
    import torch
    from torch.nn import functional

    for (name, dtype), cols in itertools.product({"float": torch.float32, "bfloat16": torch.bfloat16}.items(), (1024, 4096)):
        parts = torch.rand(LARGEST // 8192 // cols, 8192, cols, device="cuda", dtype=dtype)
        gain = parts[0, 0]
        calls: dict[str, Callable[[Any], object]] = {
            "layer norm": partial(functional.layer_norm, normalized_shape=[cols], weight=gain, bias=gain),
            "RMS norm": partial(functional.rms_norm, normalized_shape=[cols], weight=gain, eps=1e-5),
            "softmax": partial(torch.softmax, dim=1),
            "column sums": partial(torch.sum, dim=0),
        }
        for job, call in calls.items():
            call(parts[0])
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                results = [call(part) for part in parts]
            report("PyTorch rows", f"{job} 8192 x {cols} rows {name}", peer, graph.replay, 4, repeats=len(results))


if __name__ == "__main__":
    if find_spec("torch"):
        measure_level1("PyTorch", pytorch())
        measure_products(pytorch())
        measure_systems(pytorch())
        measure_rows(pytorch())
    if find_spec("cupy"):
        measure_level1("CuPy", cupy())
