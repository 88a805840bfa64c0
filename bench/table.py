"""Turns the benchmarks' rows into a table."""

from rows import REDUCTIONS, ROUTINES, Point, Row, over_floor, points, surveyed


def misses(row: Row) -> bool:
    return row["speedup"] < row["target"]


def line(row: Row) -> str:
    speedup = f"{row['speedup']:6.3f}x" if row["speedup"] else ""
    verdict = f"{'BELOW' if misses(row) else 'meets'} {row['target']:.2f}" if row["target"] else ""
    times = "  ".join(f"{name} {seconds * 1e6:.3f} us" for name, seconds in row["seconds"].items())
    return f"{row['group']:9} {row['name']:52} {speedup:>9} {verdict:12} {times}  {row['note']}".rstrip()


def spread(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}" if values else ""


def sweep_line(routine: str, sweep: list[Point]) -> str:
    own = [point for point in sweep if point.routine == routine]
    small = [point.row["speedup"] for point in own if routine in REDUCTIONS and point.row["size"] <= 2**20]
    shares = [point.bandwidth("cudaxx") / point.bandwidth("memcpy") for point in own if point.operand_bytes == 2**30]
    return f"{routine:9}{len(own):<8}{spread([p.row['speedup'] for p in own]):18}{spread(small):18}{spread(shares)}"


def is_headline(point: Point) -> bool:
    return point.type == "float" and point.aligned and point.on_host and point.row["size"] in (2**10, 2**28)


def survey_lines(survey: list[Row]) -> list[str]:
    """The worst calls, and how near all come to their floor."""
    lines = [f"{line(row)}  {over_floor(row):.1f} times the floor" for row in sorted(survey, key=over_floor)[-25:]]
    for contender in ("cuBLAS", "cudaxx") if survey else ():
        ratios = [over_floor(row, contender) for row in survey]
        near, far = sum(ratio <= 2 for ratio in ratios) / len(ratios), sum(ratio > 8 for ratio in ratios)
        lines.append(f"{contender}: {near:.0%} of {len(ratios)} calls are within 2 times their floor, and {far} beyond 8 times.")
    return lines


def summarize(rows: list[Row]) -> str:
    """Every row but the sweeps', of which it shows the ranges, the headline sizes and whatever misses its target."""
    sweep = points(rows)
    lines = [line(row) for row in rows if row["group"] not in ("level1", "shapes", "survey", "PyTorch", "CuPy")]
    lines += [line(row) for row in rows if row["group"] == "shapes" and misses(row)]
    lines += [line(point.row) for point in sweep if is_headline(point) or misses(point.row)]
    lines += [line(point.row) for peer in ("PyTorch", "CuPy") for point in points(rows, peer) if is_headline(point)]
    lines += ["", f"{'Level 1':9}{'points':8}{'speed-up':18}{'up to 2^20':18}share of a copy's bandwidth at 1 GiB"]
    lines += [sweep_line(routine, sweep) for routine in ROUTINES]
    lines += ["", *survey_lines(surveyed(rows))]
    lines += ["", f"{sum(map(misses, rows))} of {sum(row['target'] > 0 for row in rows)} rows are below their target."]
    return "\n".join(lines)
