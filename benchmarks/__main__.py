"""Run the benchmark."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("SCIPY_ARRAY_API", "1")

from . import ecosystem, operations, programs, report  # noqa: E402
from .libraries import LIBRARIES, OURS  # noqa: E402
from .measure import measure  # noqa: E402
from .rows import Scale  # noqa: E402


def _parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="run rows whose group or name match")
    parser.add_argument(
        "--libraries", nargs="+", choices=LIBRARIES, help="default: all that are installed"
    )
    parser.add_argument("--scale", type=float, default=1.0, help="share of the full data size")
    parser.add_argument("--save", type=Path, help="write the figures to this JSON file")
    return parser.parse_args(arguments)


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

    for family in operations.FAMILIES + programs.FAMILIES + ecosystem.FAMILIES:
        for row in family(Scale(options.scale)):
            if re.search(options.pattern, f"{row.group}: {row.name}"):
                run["rows"].append(measure(row, libraries))
                print(report.line(run["rows"][-1]), flush=True)
                if options.save:
                    options.save.write_text(json.dumps(run))
    print(report.summary(run["rows"]))
    return any("error" in row["figures"].get(OURS, {}) for row in run["rows"])


if __name__ == "__main__":
    sys.exit(main())
