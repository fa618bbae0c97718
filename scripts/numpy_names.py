"""Write docs/numpy-names.md: each of NumPy's names, present or absent with the reason."""

import itertools
import textwrap
from pathlib import Path

import numpy

import array_api_gpu.numpy as ours
from array_api_gpu.numpy._absent import ABSENT

PAGE = Path(__file__).parents[1] / "docs" / "numpy-names.md"
MODULES = ("linalg", "fft", "random", "emath", "lib.stride_tricks")


def public_names(module):
    names = getattr(module, "__all__", None) or dir(module)
    return sorted((name for name in names if not name.startswith("_")), key=str.lower)


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def page():
    names = public_names(numpy)
    present = [name for name in names if hasattr(ours, name)]
    introduction = (
        f"`array_api_gpu.numpy` has {len(present)} of the {len(names)} top-level names of NumPy "
        f"{numpy.__version__}, with `asnumpy` and the older `in1d` and `trapz`. "
        "[The guide](numpy.md) says where they behave differently. "
        "`python scripts/numpy_names.py` writes this page."
    )
    lines = ["# NumPy's names", "", textwrap.fill(introduction, 100), "", "## Absent", ""]
    lines += ["| Names | Reason |", "| --- | --- |"]
    absent = sorted((name for name in names if name not in present), key=ABSENT.__getitem__)
    lines += [f"| {listed(g)} | {why} |" for why, g in itertools.groupby(absent, ABSENT.get)]
    lines += ["", "## Present", "", "| | Names |", "| --- | --- |"]
    groups = itertools.groupby(present, lambda name: name[0].upper())
    lines += [f"| {letter} | {listed(group)} |" for letter, group in groups]
    lines += ["", "## Submodules", "", "| Module | Present | Not built |", "| --- | --- | --- |"]
    for path in MODULES:
        theirs, mine = numpy, ours
        for part in path.split("."):
            theirs, mine = getattr(theirs, part), getattr(mine, part)
        found = [name for name in public_names(theirs) if hasattr(mine, name)]
        missing = [name for name in public_names(theirs) if name not in found]
        lines.append(f"| `{path}` | {listed(found)} | {listed(missing)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
