"""`info`: what this machine offers."""

from __future__ import annotations

import os
import platform
from importlib import metadata

from .. import __array_api_version__, __version__
from .._devices.domain import DRIVER_ADVICE, adapters
from .._runtime.adapters import Adapter

_EMULATED_WITHOUT = {"shader-int64": "int64, uint64", "shader-f64": "float64, complex128"}


def print_versions() -> None:
    print(f"array_api_gpu {__version__} (Array API {__array_api_version__})")
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("wgpu", "numpy"))
    print(f"Python {platform.python_version()}, {versions}, {platform.platform()}")
    for name, value in sorted(os.environ.items()):
        if name.startswith("ARRAY_API_GPU_"):
            print(f"{name}={value}")


def print_adapter(name: str, adapter: Adapter) -> None:
    print(f"\n{name}  {adapter}")
    for label, text in _describe(adapter).items():
        print(f"  {label:<40}{text}")


def main() -> int:
    print_versions()
    found = adapters()
    for index, adapter in enumerate(found):
        print_adapter(f"gpu:{index}", adapter)
    if not found:
        print(f"\nNo adapter was found, so arrays go to the 'cpu' device (NumPy).\n{DRIVER_ADVICE}")
    elif found[0].type == "software":
        print(f"\nThere is only a software adapter, which runs slowly on the CPU.\n{DRIVER_ADVICE}")
    return 0


def _describe(adapter: Adapter) -> dict[str, str]:
    portable = os.environ.get("ARRAY_API_GPU_PORTABLE") == "1"
    emulated = ", ".join(
        dtypes
        for feature, dtypes in _EMULATED_WITHOUT.items()
        if portable or feature not in adapter.features
    )
    cost = "in 32-bit integers: same results, slower arithmetic; prefer float32 and int32"
    return {
        "type": adapter.type,
        "driver": adapter.driver,
        "features": ", ".join(sorted(adapter.features)) or "none",
        "emulated dtypes": f"{emulated} ({cost})" if emulated else "none",
        **{name: f"{value:,}" for name, value in sorted(adapter.limits.items())},
    }
