"""SciPy's windows, such as `hann`. Each is designed on the host and uploaded to `device=`."""

from __future__ import annotations

from typing import Any

from ..._api.creation_functions import asarray
from ..._core.dtypes import default_real
from ._pieces import designs


def __dir__() -> list[str]:
    return list(designs().windows.__all__)


def __getattr__(name: str) -> Any:
    if name.startswith("_") or name not in __dir__():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    design = getattr(designs().windows, name)

    def window(*args: Any, xp: Any = None, device: Any = None, **kwargs: Any) -> Any:
        def upload(values: Any) -> Any:
            return asarray(values, dtype=default_real(), device=device)

        result = design(*args, **kwargs)
        return tuple(map(upload, result)) if isinstance(result, tuple) else upload(result)

    window.__name__ = window.__qualname__ = name
    window.__doc__ = f"`scipy.signal.windows.{name}`, as an array on `device`."
    return window
