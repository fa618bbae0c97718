"""Write a saved run into the tables of docs/benchmark.md, and draw the README's chart."""

from __future__ import annotations

import argparse
import json
import re
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from .libraries import COMPILERS, OURS, PEERS
from .report import all_ran, duration, means, outcome, ratio
from .rows import Measured

# The makers' figures: bytes a second, and float32 operations a second without tensor cores.
_PEAKS = {"H100": (3.35e12, 67e12), "H200": (4.8e12, 67e12)}
_SECTIONS = {
    "Programs": ("programs",),
    "Programs from 24 fields": ("fields",),
    "Untuned programs": ("untuned",),
    "pmocz's scripts": ("scripts",),
    "pyhpc": ("pyhpc", "pyhpc under jit"),
    "Programs under `jit`": ("compiled",),
    "First results under `jit`": ("first results",),
    "Batches under `jit`": ("batches",),
    "scikit-learn and SciPy": ("libraries",),
    "NPBench": ("NPBench",),
    "Sparse matrices": ("sparse",),
    "Images": ("images",),
    "Signals, distances and interpolation": ("signals", "distances"),
    "Gradients": ("gradients",),
    "Fused expressions": ("fused",),
    "Single operations": ("single", "tensor cores"),
    "Math functions": ("functions",),
    "General eigenvalues, beside NumPy": ("beside NumPy",),
    "The host's pace": ("host", "settled calls"),
    "Start-up": ("start-up",),
    "Arrays of several buffers": ("paging",),
    "Shared domains": ("sharing",),
}
_DRAWN = ("scripts", "pyhpc", "untuned", "libraries")
_TITLES = {OURS: "Ours", "cupy": "CuPy", "torch": "PyTorch", "jax.jit": "JAX", "numpy": "NumPy"}
_GENERATED = re.compile(r"(?<=<!-- tables -->\n).*(?=<!-- end of tables -->)", re.DOTALL)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.{sum(value < bound for bound in (100, 10, 0.1))}f}"


def _cells(row: Measured, peaks: tuple[float, float] | None) -> dict[str, str]:
    figures, cells = row["figures"], {"Work": row["name"].replace("*", r"\*")}
    for name in (OURS, *PEERS, "jax.jit", "numpy"):
        cells[_TITLES[name]] = outcome(figures.get(name, {}))
    first = figures.get(OURS, {}).get("first_seconds")
    cells["Our first run"] = duration(first) if first else ""
    cells["Ratio"] = _number(ratio(row))
    floor = max(row["nbytes"] / peaks[0], row["flops"] / peaks[1]) if peaks else 0
    cells["Floor"] = duration(floor) if floor else ""
    cells["Against compilers"] = _number(ratio(row, COMPILERS))
    cells["Memory ratio"] = _number(ratio(row, figure="peak_bytes"))
    cells["Growth"] = " / ".join(f"{value:.1f}" for value in row.get("growth", {}).values())
    return cells


def _table(rows: list[dict[str, str]]) -> str:
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    lines = [
        columns,
        ["---"] * len(columns),
        *([row[column] for column in columns] for row in rows),
    ]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def tables(run: dict[str, Any]) -> str:
    peaks = next((peak for card, peak in _PEAKS.items() if card in run["adapter"]), None)
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    summary = [{"Geometric mean of": k, "Ratio": _number(v)} for k, v in means(run["rows"]).items()]
    parts = [
        f"Measured on {run['adapter']}, with {versions}.\n",
        *([_table(summary)] if summary else []),
    ]
    for title, groups in _SECTIONS.items():
        if rows := [_cells(row, peaks) for row in run["rows"] if row["group"] in groups]:
            parts += [f"### {title}\n", _table(rows)]
    return "\n".join(parts)


def draw(run: dict[str, Any], path: Path) -> None:
    """A bar for each outside or untuned program and library call, from parity to its ratio."""
    shown = [row for group in _DRAWN for row in run["rows"] if row["group"] == group]
    shown = [row for row in shown if all_ran(row, PEERS)]
    ratios = {row["name"].split(",")[0]: value for row in shown if (value := ratio(row))}
    figure = Figure(figsize=(7.5, 0.26 * len(ratios) + 1), layout="constrained")
    axes = figure.subplots()
    colours = ["#2a6fb0" if value >= 1 else "#c8643c" for value in ratios.values()]
    bars = axes.barh(list(ratios), [value - 1 for value in ratios.values()], left=1, color=colours)
    axes.bar_label(bars, [f"{value:.2g}" for value in ratios.values()], padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    ticks = [0.5, 1, 2, 4, 8, 16, 32]
    axes.set(xlim=(0.4, 50), xticks=ticks, xticklabels=map("{:g}".format, ticks))
    axes.set_xlabel(f"Times faster than the faster of CuPy and PyTorch\n{run['adapter']}")
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": ""}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.publish", description=__doc__)
    parser.add_argument("run", type=Path, help="a file from `python -m benchmarks --save`")
    parser.add_argument("--docs", type=Path, default=Path(__file__).parents[1] / "docs")
    options = parser.parse_args(arguments)
    run, page = json.loads(options.run.read_text()), options.docs / "benchmark.md"
    page.write_text(_GENERATED.sub(lambda _: tables(run), page.read_text("utf-8")), "utf-8")
    draw(run, options.docs / "speed.svg")


if __name__ == "__main__":
    main()
