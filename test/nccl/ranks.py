"""Holds the emulator's threads and a GPU's processes to the same answers. CUDAXX_SCENARIOS names the program.

Processes can share one GPU if each claims a host of its own. They then talk over loopback.
"""

import math
import os
import signal
import subprocess
import tempfile
import unittest

from support.cases import main

PROGRAM = os.environ["CUDAXX_SCENARIOS"]
LOOPBACK = {"NCCL_SOCKET_IFNAME": "lo", "NCCL_IB_DISABLE": "1"}
IS_EMULATED = os.environ.get("CUDAXX_BACKEND") == "emulator"


def transcripts(scenario: str, size: int, **settings: str) -> list[list[str]]:
    """Each rank's lines."""
    with tempfile.TemporaryDirectory() as folder:
        if IS_EMULATED:
            runs = [([], {"CUDAXX_EMULATOR_DEVICES": str(size)})]
        else:
            runs = [([str(rank), f"{folder}/id"], LOOPBACK | {"NCCL_HOSTID": f"host-{rank}"}) for rank in range(size)]
        processes = [
            subprocess.Popen(["timeout", "100", PROGRAM, scenario, str(size), *words], env=os.environ | more | settings, stdout=subprocess.PIPE, text=True)
            for words, more in runs
        ]
        lines = [line for process in processes for line in process.communicate()[0].splitlines()]
    statuses = [process.returncode for process in processes]
    if scenario == "dies" and not IS_EMULATED:
        assert statuses.pop() in (-signal.SIGKILL, 128 + signal.SIGKILL), lines
    assert not any(statuses), (statuses, lines)
    return [[line.removeprefix(f"{rank}: ") for line in lines if line.startswith(f"{rank}: ")] for rank in range(size)]


def answers(rank, size):
    xs = [(other + 1, -10 * other) for other in range(size)]

    def reduced(combine):
        return [combine(column) for column in zip(*xs)]

    results = {
        "reduce": reduced(sum) if rank == 1 else [0, 0],
        "sum": reduced(sum),
        "product": reduced(math.prod),
        "min": reduced(min),
        "max": reduced(max),
        "average": reduced(lambda column: math.trunc(sum(column) / size)),
        "wide average": [-(2**63) + size // 2, 2**63 - 1 - size // 2],
        "broadcast": xs[1],
        "ring": xs[rank - 1],
        "all_gather": [value for x in xs for value in x],
        "reduce_scatter": [size * value for value in xs[rank]],
        "scattered average": [2 * 10**9 + (size - 1) // 2] * 2,
        "average in root": [-2 * 10**9 - ((size - 1) // 2 if rank == 1 else rank)] * 2,
        "complex": [f"({size},{sum(range(size))})"],
        "graph": [size**3] * 2,
    }
    return [" ".join(map(str, [label, *values])) for label, values in results.items()]


class Ranks(unittest.TestCase):
    def test_operations_give_the_same_answers(self):
        for size in (2, 4):
            self.assertEqual(transcripts("collectives", size), [answers(rank, size) for rank in range(size)])

    def check_survivors(self, scenario, size):
        before = f"before {size}"
        survivor = [before, "communication failed", "usable 7", "dead"]
        self.assertEqual(transcripts(scenario, size), [survivor] * (size - 1) + [[before]])

    def test_a_rank_that_dies_is_an_error(self):
        for size in (2, 4):
            self.check_survivors("dies", size)

    def test_a_rank_that_skips_a_collective_is_an_error(self):
        self.check_survivors("skips", 2)

    def test_ranks_that_disagree_get_an_error(self) -> None:
        self.assertEqual(transcripts("disagree", 2), [["before 2", "error"]] * 2)

    def test_a_rank_that_never_joins_is_an_error(self):
        self.assertEqual(transcripts("never joins", 2), [["communication failed", "usable 7"], []])

    def test_a_configuration_file_that_makes_nccl_block_is_refused(self) -> None:
        with tempfile.NamedTemporaryFile("w") as file:
            print("NCCL_COMM_BLOCKING=1", file=file, flush=True)
            self.assertEqual(transcripts("collectives", 2, NCCL_CONF_FILE=file.name), [["refused", "usable 7"]] * 2)


if __name__ == "__main__":
    main()
