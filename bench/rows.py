"""The rows that the benchmarks print."""

from typing import NamedTuple, TypedDict

ROUTINES = ["swap", "nrm2", "asum", "copy", "scal", "axpy", "dot", "iamax"]
REDUCTIONS = ["nrm2", "asum", "dot", "iamax"]
ELEMENT_BYTES = {"float": 4, "double": 8, "cfloat": 8, "cdouble": 16}


class Row(TypedDict):
    """As `bench::Row`. `seconds` maps each contender to its median time for one call."""

    group: str
    name: str
    note: str
    size: int
    bytes: int
    target: float
    speedup: float
    seconds: dict[str, float]


def surveyed(rows: list[Row]) -> list[Row]:
    """A band solve is left out: each of its rows waits for the one before, so the floor says nothing."""
    return [row for row in rows if row["group"] == "survey" and not row["name"].startswith("tbsv")]


def over_floor(row: Row, contender: str = "cudaxx") -> float:
    return row["seconds"][contender] / row["seconds"]["floor"]


class Point(NamedTuple):
    """A row of the level-1 sweep, with its name taken apart."""

    routine: str
    type: str
    aligned: bool
    on_host: bool
    row: Row

    @property
    def operand_bytes(self) -> int:
        return self.row["size"] * ELEMENT_BYTES[self.type]

    def bandwidth(self, contender: str) -> float:
        """In GB/s, counting reads and writes."""
        moved = 2 * self.operand_bytes if contender == "memcpy" else self.row["bytes"]
        return moved / self.row["seconds"][contender] / 1e9


def points(rows: list[Row], group: str = "level1") -> list[Point]:
    named = ((row["name"].split(), row) for row in rows if row["group"] == group)
    return [Point(words[0], words[1], words[3] == "aligned", words[4] == "host", row) for words, row in named]
