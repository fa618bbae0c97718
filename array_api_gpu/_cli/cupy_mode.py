"""Our namespaces in CuPy's place, for every package in the process."""

from __future__ import annotations

import sys

from .. import cupy, cupyx
from ..cupyx._aliases import Alias


def install() -> None:
    """Have `import cupy` and `import cupyx` give ours, with all their submodules."""
    packages = {"cupy": cupy, "cupyx": cupyx}
    for name, package in packages.items():
        if sys.modules.get(name, package) is not package:
            raise RuntimeError(f"another {name} is imported already, so ours cannot take its place")
    for name, package in packages.items():
        Alias(name, package).install()
    cupy.__name__ = "cupy"  # programs tell their back ends apart by `xp.__name__`
