"""What the runner changes about arrays, so that a script can take them for NumPy's."""

from __future__ import annotations

import gc
import os
from typing import Any

import numpy as np

from ..._api import printing
from ..._api.array_object import Array
from ..._core.dtypes import UINT8
from ..._core.layout import SCALAR, contiguous
from ..._core.storage import Storage
from ..._core.tensor import Tensor
from ..._devices.device import CPU
from ..._devices.domain import live_domains
from ..._devices.transfer import is_on_host, to_numpy
from ..._transforms.traced import Traced
from .functions import Substitute, in_real_library


def _as_in_numpy(x: Array) -> Any:
    return x.get()[()] if x._tensor.layout is SCALAR else x.get()


def _lacking(name: str) -> property:
    """An attribute of NumPy's arrays or scalars, on a download."""

    def get(x: Array) -> Any:
        if not callable(found := getattr(np.asarray(x)[()], name)):
            return found
        return lambda *args, **kwargs: in_real_library(
            f"ndarray.{name}", lambda a: getattr(a, name)(*args, **kwargs), (x,), {}
        )

    return property(get)


def _with_fallback(name: str) -> Any:
    def real(a: Any, *args: Any, **kwargs: Any) -> Any:
        return getattr(a, name)(*args, **kwargs)

    substitute = Substitute(f"ndarray.{name}", real, getattr(Array, name), None)
    return lambda *args, **kwargs: substitute(*args, **kwargs)


def imitate_numpy() -> None:
    changes: dict[str, Any] = {name: _with_fallback(name) for name in ("astype", "view")}
    # A name that writes to the array itself, or that tells of its memory, would mislead.
    excluded = {"resize", "setflags", "ctypes", "data"}
    for name in {*dir(np.ndarray), *dir(np.float64)} - {*dir(Array), *excluded}:
        if not name.startswith("_"):
            changes[name] = _lacking(name)
    shown = Array.__repr__
    changes["__repr__"] = lambda x: (
        repr(_as_in_numpy(x)) if printing.has_values(x._tensor) else shown(x)
    )
    # What a script saves, a program without this library must be able to load.
    changes["__reduce_ex__"] = lambda x, protocol: _as_in_numpy(x).__reduce_ex__(min(protocol, 4))
    for name, value in changes.items():
        setattr(Array, name, value)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_download_all, after_in_parent=_downloads.clear, after_in_child=_move_to_host
        )


# A forked child cannot use its parent's GPU, but expects its arrays. It gets them on "cpu".

_downloads: list[tuple[list[Array], np.ndarray]] = []


def _download_all() -> None:
    groups: dict[Storage, list[Array]] = {}
    for x in gc.get_objects() if live_domains else ():
        if type(x) is Array and not is_on_host(x._tensor) and type(x._tensor.storage) is not Traced:
            groups.setdefault(x._tensor.storage, []).append(x)
    for storage, arrays in groups.items():
        every = Tensor(arrays[0]._tensor.backend, storage, UINT8, contiguous((storage.nbytes,)))
        _downloads.append((arrays, to_numpy(every)))
    if live_domains:
        _downloads.append(([], np.empty(0, UINT8)))


def _move_to_host() -> None:
    for arrays, data in _downloads:
        os.environ["ARRAY_API_GPU_DEVICE"] = "cpu"
        storage = Storage.of(data.nbytes, data)
        for x in arrays:
            old = x._tensor
            x._tensor = Tensor(CPU._backend, storage, old.dtype, old.layout, old.offset)
    _downloads.clear()
