"""Draws the benchmarks' charts."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from rows import ELEMENT_BYTES, ROUTINES, Point, Row, over_floor, points, surveyed

STYLES = {
    "cudaxx": {"color": "#0072b2", "linewidth": 2.2, "zorder": 3},
    "cuBLAS": {"color": "#d55e00", "linewidth": 1.8},
    "PyTorch": {"color": "#009e73", "linewidth": 1},
    "CuPy": {"color": "#cc79a7", "linewidth": 1},
}
TYPE_COLORS = dict(zip(ELEMENT_BYTES, ["#0072b2", "#d55e00", "#009e73", "#cc79a7"]))


def panels(title: str, y_label: str) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure(figsize=(10, 5.2), layout="constrained")
    grid = figure.subplots(2, 4, sharex=True, sharey=True)
    figure.suptitle(title)
    for routine, axes in zip(ROUTINES, grid.flat):
        axes.set_title(routine)
        axes.set_xscale("log", base=2)
        axes.set_xticks([2**power for power in range(8, 29, 4)])
        axes.grid(color="0.92")
        axes.spines[["top", "right"]].set_visible(False)
    for axes in grid[:, 0]:
        axes.set_ylabel(y_label)
    for axes in grid[-1]:
        axes.set_xlabel("elements")
    return figure, dict(zip(ROUTINES, grid.flat))


def save(figure: Figure, path: Path) -> None:
    entries = {label: handle for axes in figure.axes for handle, label in zip(*axes.get_legend_handles_labels())}
    figure.legend(entries.values(), entries, loc="lower center", ncols=len(entries), frameon=False)
    legend_height = 0.35 / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, legend_height, 1, 1 - legend_height))
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cudaxx"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def plain_floats(rows: list[Row], group: str, routine: str) -> list[Point]:
    chosen = (routine, "float", True, True)
    return [point for point in points(rows, group) if (point.routine, point.type, point.aligned, point.on_host) == chosen]


def draw_bandwidth(rows: list[Row], path: Path) -> None:
    figure, axes_of = panels("Level 1 on float vectors, with scalars on the host", "GB/s read and written")
    limit = plain_floats(rows, "level1", "copy")[-1].bandwidth("memcpy")
    for routine, axes in axes_of.items():
        for contender, style in STYLES.items():
            if curve := plain_floats(rows, "level1" if contender in ("cudaxx", "cuBLAS") else contender, routine):
                axes.plot([p.row["size"] for p in curve], [p.bandwidth(contender) for p in curve], label=contender, **style)
        axes.axhline(limit, color="0.35", linestyle="--", linewidth=1, label="device-to-device copy of 1 GiB")
    save(figure, path)


def draw_speedups(rows: list[Row], path: Path) -> None:
    figure, axes_of = panels("Every point of the sweep: aligned or not, with host or device scalars", "speed-up over cuBLAS")
    lowest, top = min(point.row["speedup"] for point in points(rows)), 6
    for routine, axes in axes_of.items():
        for place, (element, color) in enumerate(TYPE_COLORS.items()):
            own = [point.row for point in points(rows) if (point.routine, point.type) == (routine, element)]
            sizes = [row["size"] * 2 ** ((place - 1.5) / 3) for row in own]  # side by side, so that none is hidden
            axes.scatter(sizes, [row["speedup"] for row in own], s=8, color=color, linewidths=0, label=element, zorder=3)
            if beyond := [row["speedup"] for row in own if row["speedup"] > top]:
                axes.annotate(f"↑ to {max(beyond):.0f}x", (0.98, 0.9), xycoords="axes fraction", ha="right", color=color)
        axes.axhline(1, color="0.35", linestyle="--", linewidth=1, label="a tie")
        axes.set_yscale("log")
        axes.set_yticks([1, 1.5, 2, 3, 5])
        axes.set_ylim(min(0.9, lowest / 1.05), top)
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
        axes.yaxis.set_minor_locator(NullLocator())
    save(figure, path)


def draw_headlines(rows: list[Row], axes: Axes) -> None:
    for offset, label, key in [(-0.2, "cudaxx", "alone"), (0.2, "cuBLAS", "cuBLAS")]:
        shares = [100 * row["seconds"]["memcpy"] / row["seconds"][key] for row in rows]
        bars = axes.barh([place + offset for place in range(len(rows))], shares, 0.4, color=STYLES[label]["color"], label=label)
        axes.bar_label(bars, [f"{share:.{0 if share >= 1 else 2}f}" for share in shares], padding=2, fontsize=7)
    axes.axvline(100, color="0.35", linestyle="--", linewidth=1, label="a copy of as many bytes, or a tie", zorder=0)
    axes.set_yticks(range(len(rows)), [row["name"].removesuffix(" float") for row in rows])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.set_xlabel("% of the copy's bandwidth")
    axes.set_title("The headline shapes, in float")


def draw_shapes(rows: list[Row], axes: Axes) -> None:
    """A line of dots for each routine."""
    routine_of = [row["name"].split()[0] + ", against gemm" * ("against gemm" in row["name"]) for row in rows]
    routines = sorted(set(routine_of))
    for is_own, color, label in [(True, STYLES["cudaxx"]["color"], None), (False, "0.5", "cuBLAS serves")]:
        dots = [
            (row["speedup"], routines.index(routine) + (0.15 if is_own else -0.15))
            for row, routine in zip(rows, routine_of)
            if is_own != bool(row["note"])
        ]
        axes.scatter([x for x, _ in dots], [y for _, y in dots], s=9, color=color, alpha=0.6, linewidths=0, label=label)
    axes.axvline(1, color="0.35", linestyle="--", linewidth=1, zorder=0)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axes.set_yticks(range(len(routines)), routines)
    axes.set_ylim(len(routines) - 0.5, -0.5)
    axes.set_xlabel("speed-up over cuBLAS")
    axes.set_title("Every other point of the sweep, in all four types")


def draw_shares(rows: list[Row], path: Path) -> None:
    """A split product is left out, since arithmetic and not memory bounds it."""
    raced = [row for row in rows if "cuBLAS" in row["seconds"] and not row["name"].startswith("split")]
    headlines, shapes = ([row for row in raced if row["group"] == group] for group in ("products", "shapes"))
    if not headlines:
        return
    figure = Figure(figsize=(10, 13), layout="constrained")
    top, bottom = figure.subplots(2, height_ratios=[2, 1])
    draw_headlines(headlines, top)
    draw_shapes(shapes, bottom)
    for axes in (top, bottom):
        axes.spines[["top", "right"]].set_visible(False)
    save(figure, path)


def draw_survey(survey: list[Row], path: Path) -> None:
    if not survey:
        return
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    for contender in ("cudaxx", "cuBLAS"):
        ratios = sorted(over_floor(row, contender) for row in survey)
        shares = [100 * count / len(ratios) for count in range(1, len(ratios) + 1)]
        axes.step(ratios, shares, where="post", label=contender, **STYLES[contender])
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}x"))
    axes.set(xlabel="time over the floor", ylabel="% of the calls that take at most that", ylim=(0, 101))
    axes.set_title(f"{len(survey)} random calls of all routines, types and layouts")
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    save(figure, path)


def draw(rows: list[Row], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    draw_bandwidth(rows, folder / "bandwidth.svg")
    draw_speedups(rows, folder / "speedups.svg")
    draw_shares(rows, folder / "shares.svg")
    draw_survey(surveyed(rows), folder / "survey.svg")
