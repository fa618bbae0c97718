"""Run the benchmark."""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

os.environ.setdefault("SCIPY_ARRAY_API", "1")

from . import (  # noqa: E402
    batches,
    compiled,
    ecosystem,
    fields,
    gradients,
    host,
    images,
    more_fields,
    npbench,
    operations,
    outside,
    paging,
    programs,
    report,
    sharing,
    signals,
    sparse,
    startup,
    untuned,
)
from .libraries import LIBRARIES, OURS  # noqa: E402
from .measure import growth, measure  # noqa: E402
from .rows import Measured, Scale  # noqa: E402

_GROWING = ("signals", "distances")
_OWN_METHODS = {
    "host": host.measurements,
    "settled calls": compiled.measurements,
    "sharing": sharing.measurements,
    "paging": paging.measurements,
    "start-up": startup.measurements,
    "first results": startup.first_results,
}


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run rows whose group or name match")
    parser.add_argument(
        "--libraries", nargs="+", choices=LIBRARIES, help="default: all that are installed"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full data size")
    parser.add_argument("--growth", action="store_true", help="compare with a tenth of the data")
    parser.add_argument("--profile", action="store_true", help="print our kernels for each row")
    parser.add_argument("--npbench", type=Path, help="a checkout of spcl/npbench, to run too")
    parser.add_argument("--preset", default="M", help="NPBench's name for its sizes")
    parser.add_argument(
        "--outside", type=Path, help="a folder of checkouts of pyhpc's and pmocz's programs"
    )
    parser.add_argument("--steps", type=int, help="stop pmocz's scripts after so many steps")
    parser.add_argument("--save", type=Path, help="write the figures to this JSON file")
    return parser.parse_args(arguments)


def _measurements(options: argparse.Namespace, libraries: list[Any]) -> Iterator[Measured]:
    scale, names = Scale(options.scale), [library.name for library in libraries]
    ours: Any = next((library for library in libraries if library.name == OURS), None)
    groups = (
        programs,
        fields,
        more_fields,
        untuned,
        compiled,
        batches,
        ecosystem,
        sparse,
        images,
        signals,
        gradients,
        operations,
    )
    for family in [family for group in groups for family in group.FAMILIES]:
        for row, tenth in zip(family(scale), family(Scale(options.scale / 10))):
            if re.search(options.pattern, f"{row.group}: {row.name}"):
                measured = measure(row, libraries, options.profile)
                linear = tenth.nbytes < row.nbytes and row.flops <= 11 * tenth.flops
                seconds = measured["figures"].get(OURS, {}).get("seconds", math.inf)
                # Elsewhere the host or the launches set the pace, and growth says nothing.
                gpu_bound = row.nbytes >= 5e8 and row.nbytes / seconds >= 5e11
                if (
                    options.growth
                    and linear
                    and (gpu_bound or row.group in _GROWING or options.scale < 1)
                ):
                    measured["growth"] = growth(measured, tenth, ours)
                yield measured
    for group, measurements in _OWN_METHODS.items():
        if OURS in names and re.search(options.pattern, f"{group}: "):
            yield from measurements(scale, names)
    if options.npbench:
        yield from npbench.measurements(options.npbench, options.preset, options.pattern, libraries)
    if options.outside:
        yield from outside.measurements(
            options.outside, options.steps, scale, options.pattern, libraries
        )


def main(arguments: list[str] | None = None) -> int:
    """Returns 1 if this library failed a row or got it wrong."""
    options = _parse(arguments)
    libraries: list[Any] = []
    for name in options.libraries or LIBRARIES:
        try:
            libraries.append(LIBRARIES[name]())
        except ImportError as error:
            print(f"{name} is left out: {error}")
    adapter = next((str(x.device.domain.adapter) for x in libraries if x.name == OURS), None)
    versions = {library.name: library.version for library in libraries}
    run: dict[str, Any] = {"adapter": adapter, "versions": versions, "rows": []}
    print(adapter, versions)

    for row in _measurements(options, libraries):
        run["rows"].append(row)
        print(report.line(row), flush=True)
        if options.save:
            options.save.write_text(json.dumps(run))
    print(report.summary(run["rows"]))
    return any("error" in row["figures"].get(OURS, {}) for row in run["rows"])


if __name__ == "__main__":
    sys.exit(main())
