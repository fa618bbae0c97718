"""Ratios, lines and means, from the figures of a run."""

from __future__ import annotations

import statistics
from collections.abc import Sequence
from typing import Any

from .libraries import COMPILERS, OURS, PEERS
from .rows import Measured


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size or unit == "µs":
            value = seconds / size
            return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f} {unit}"
    raise AssertionError


def outcome(figures: dict[str, Any]) -> str:
    if "seconds" in figures:
        return duration(figures["seconds"])
    return figures.get("note", "fails" if figures else "")


def ratio(row: Measured, others: Sequence[str] = PEERS, figure: str = "seconds") -> float | None:
    """The best of the others' figures over ours."""
    figures = row["figures"]
    others = ["numpy"] if row["group"] == "beside NumPy" and others is PEERS else others
    theirs = [figures[name][figure] for name in others if figure in figures.get(name, {})]
    ours = figures.get(OURS, {}).get(figure)
    return min(theirs) / ours if theirs and ours else None


def line(row: Measured) -> str:
    parts = [
        f"{name} {found.get('error') or outcome(found)}" for name, found in row["figures"].items()
    ]
    if first := row["figures"].get(OURS, {}).get("first_seconds"):
        parts.append(f"our first run {duration(first)}")
    if memory := ratio(row, figure="peak_bytes"):
        parts.append(f"memory ratio {memory:.1f}")
    if growth := row.get("growth"):
        parts.append("growth {seconds:.1f} in time and {peak_bytes:.1f} in memory".format(**growth))
    speed = ratio(row) or ratio(row, COMPILERS)
    text = f"{row['name']:52} {f'{speed:.2f}x' if speed else '':>7}  {', '.join(parts)}"
    profile = row["figures"].get(OURS, {}).get("profile")
    return f"{text}\n{profile}\n" if profile else text


def all_ran(row: Measured, others: Sequence[str]) -> bool:
    # The compilers are held to what either of them can compile.
    return others is COMPILERS or not any("error" in row["figures"].get(x, {}) for x in others)


def means(rows: Sequence[Measured]) -> dict[str, float]:
    """The geometric means that sum a run up. A row that a peer fails stays out of them."""
    sets = {
        "programs": (("programs",), PEERS),
        "programs from 24 fields": (("fields",), PEERS),
        "untuned programs": (("untuned",), PEERS),
        "untuned programs, against NumPy": (("untuned",), ("numpy",)),
        "pmocz's scripts, against CuPy": (("scripts",), ("cupy",)),
        "pmocz's scripts, against NumPy": (("scripts",), ("numpy",)),
        "pyhpc, against CuPy": (("pyhpc",), ("cupy",)),
        "pyhpc, against NumPy": (("pyhpc",), ("numpy",)),
        "pyhpc, against its JAX ports": (("pyhpc",), ("jax.jit",)),
        "pyhpc under jit, against its JAX ports": (("pyhpc under jit",), ("jax.jit",)),
        "programs under jit, against jax.jit": (("compiled",), ("jax.jit",)),
        "their first results, against jax.jit": (("first results",), ("jax.jit",)),
        "batches, against jax.jit": (("batches",), ("jax.jit",)),
        "scikit-learn and SciPy": (("libraries",), PEERS),
        "NPBench, against CuPy": (("NPBench",), ("cupy",)),
        "sparse matrices": (("sparse",), PEERS),
        "images": (("images",), PEERS),
        "signals, against CuPy": (("signals",), ("cupy",)),
        "gradients, against PyTorch's autograd": (("gradients",), ("torch",)),
        "single operations": (("single", "functions"), PEERS),
        "single operations, without the math functions": (("single",), PEERS),
        "programs, against jax.jit and torch.compile": (
            ("fused", "programs"),
            COMPILERS,
        ),
    }
    found = {}
    for title, (groups, others) in sets.items():
        ratios = [
            ratio(row, others) for row in rows if row["group"] in groups and all_ran(row, others)
        ]
        if any(ratios):
            found[title] = statistics.geometric_mean(filter(None, ratios))
    return found


def summary(rows: Sequence[Measured]) -> str:
    return "\n".join(f"geometric mean, {title}: {mean:.2f}x" for title, mean in means(rows).items())
