"""Transfers that the user has allowed beforehand, and the advice for those that are refused."""

from __future__ import annotations

import contextlib
import contextvars
import os
import sys
from collections.abc import Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any

import numpy as np

from .._core.tensor import Tensor
from .._devices.device import Device
from .._devices.placement import as_device
from .._devices.transfer import from_numpy
from .host_data import as_host_array

__all__ = ["allow_implicit_transfers"]

VARIABLE = "ARRAY_API_GPU_IMPLICIT_TRANSFERS"

_allowed = contextvars.ContextVar("implicit_transfers", default=False)
_kept = contextvars.ContextVar[dict[int, dict[Device, Tensor]] | None]("uploads", default=None)
_DOWNLOADS = {
    "array_api_gpu.numpy": "{}.asnumpy(x)",
    "array_api_gpu.cupy": "{}.asnumpy(x)",
    "array_api_gpu": 'x.to_device("cpu")',
}


@contextlib.contextmanager
def allow_implicit_transfers() -> Iterator[None]:
    """Within a `with` block, let NumPy's arrays and ours stand in for each other.

    A NumPy array is uploaded wherever one of ours is wanted, and `np.asarray(x)` downloads. The
    bytes are counted. A write to an argument, or to `out=`, reaches the original. A view of such a
    copy is read-only, since a write to it could not. `np.array(x)` and `xp.asarray(a)` are
    writable copies.

    The permission belongs to the current thread or asyncio task. Setting
    `ARRAY_API_GPU_IMPLICIT_TRANSFERS=1` gives it to a whole process, such as a worker.

    >>> import array_api_gpu as xp
    >>> with allow_implicit_transfers():
    ...     (xp.ones(2) + np.arange(2)).tolist()
    [1.0, 2.0]
    """
    token = _allowed.set(True)
    try:
        yield
    finally:
        _allowed.reset(token)


def is_allowed() -> bool:
    return _allowed.get() or os.environ.get(VARIABLE) == "1"


def is_uploadable(value: object) -> bool:
    """Whether it is a NumPy array of numbers that may be uploaded now without being asked for.

    A subclass, such as a masked array or a matrix, would lose its meaning.
    """
    is_plain = type(value) is np.ndarray or type(value) is np.memmap
    return is_plain and value.dtype.kind in "biufc" and is_allowed()  # type: ignore[attr-defined]


def uploaded(function: str, value: Any, device: Device | None = None) -> Tensor:
    """An argument that is not one of our arrays, as a read-only one. It raises unless allowed."""
    if not is_uploadable(value):
        raise not_an_array(function, value)
    target = as_device(function, device)
    copies = (_kept.get() or {}).get(id(value), {})
    if target not in copies:
        copies[target] = from_numpy(as_host_array(function, value, None), target)
        copies[target].storage.is_read_only = True
    return copies[target]


@contextlib.contextmanager
def uploading_once(arguments: Iterable[object]) -> Iterator[None]:
    """Within one call, let all the uses of each of its arguments share an upload."""
    token = _kept.set({id(x): {} for x in arguments} | (_kept.get() or {}))
    try:
        yield
    finally:
        _kept.reset(token)


def not_an_array(
    function: str, value: Any, wanted: str = "an array_api_gpu array", otherwise: str = ""
) -> TypeError:
    """The error for a wrong argument, with the remedies. `otherwise` is one more of those."""
    name, download = _namespace_in_use()
    advice = f"convert it with {name}asarray(a)" + (otherwise and f", or {otherwise}")
    if type(value) is np.ndarray and not is_allowed():
        advice += (
            f", or download the other arrays with {download}, or let that happen unasked in "
            "`with array_api_gpu.allow_implicit_transfers():`"
        )
    kind = type(value)
    return TypeError(
        f"{function}: needs {wanted}, got {kind.__module__}.{kind.__qualname__}; {advice}"
    )


def how_to_download() -> str:
    return _namespace_in_use()[1]


def _namespace_in_use() -> tuple[str, str]:
    """The prefix that the nearest caller writes for our functions, and its way to download."""
    frame: FrameType | None = sys._getframe(1)
    while frame:
        if not frame.f_globals.get("__name__", "").startswith("array_api_gpu"):
            values = list(frame.f_globals.items())
            names = {x.__package__: name for name, x in values if type(x) is ModuleType}
            for module, download in _DOWNLOADS.items():
                if module in names:
                    return f"{names[module]}.", download.format(names[module])
        frame = frame.f_back
    return "", _DOWNLOADS["array_api_gpu"]
