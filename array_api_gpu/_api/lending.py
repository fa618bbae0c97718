"""Calling a function with copies of its arrays from the other side, so that no write is lost."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.layout import SCALAR
from .._devices.placement import as_device
from .._devices.transfer import from_numpy, is_on_host
from .._transforms.trees import leaves, map_leaves
from .array_object import Array
from .host_data import as_host_array
from .implicit import is_uploadable

_UNCHANGED = "unchanged"


def _replacing(function: Callable[[Any], Any], wanted: Callable[[Any], bool], x: Any) -> Any:
    """An argument with some leaves replaced. One that has none stays the same object."""
    if not any(map(wanted, leaves(x))):
        return x
    return map_leaves(lambda leaf: function(leaf) if wanted(leaf) else leaf, x)


def has_uploadable(*trees: Any) -> bool:
    return any(map(is_uploadable, leaves(trees)))


def call_on_device(f: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call with an upload for each NumPy array. Those that `f` changes are downloaded again."""
    beside = next((x.device for x in leaves((args, kwargs)) if type(x) is Array), None)
    device, lent = as_device("asarray", beside), dict[int, tuple[np.ndarray, Array]]()

    def upload(host: np.ndarray) -> Array:
        if id(host) not in lent:
            tensor = from_numpy(as_host_array("asarray", host, None), device, copy=True)
            tensor.storage.facts = {**(tensor.storage.facts or {}), _UNCHANGED: True}
            lent[id(host)] = host, Array(tensor)
        return lent[id(host)][1]

    result = f(
        *[_replacing(upload, is_uploadable, x) for x in args],
        **{name: _replacing(upload, is_uploadable, x) for name, x in kwargs.items()},
    )
    for host, x in lent.values():
        # A write clears a storage's facts, though not on the host.
        if is_on_host(x._tensor) or _UNCHANGED not in (x._tensor.storage.facts or ()):
            _write_back(host, x.get())
        result = host if result is x else result
    return result


def _write_back(host: np.ndarray, values: np.ndarray) -> None:
    if values.tobytes() != host.astype(values.dtype, copy=False).tobytes():
        host[...] = values


def call_on_host(f: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call with a download for each of our arrays. Those that `f` changes are uploaded again."""
    lent: dict[int, tuple[Array, np.ndarray, bytes]] = {}

    def download(x: Array) -> Any:
        if x._tensor.layout is SCALAR:
            return np.asarray(x)[()]
        if id(x) not in lent:
            lent[id(x)] = x, (host := np.array(x)), host.tobytes()
        return lent[id(x)][1]

    def is_ours(x: object) -> bool:
        return type(x) is Array

    result = f(
        *[_replacing(download, is_ours, x) for x in args],
        **{name: _replacing(download, is_ours, x) for name, x in kwargs.items()},
    )
    for x, host, before in lent.values():
        if host.tobytes() != before:
            x.copy_from(host)
        if result is host:
            result = x
        elif isinstance(result, np.ndarray) and np.may_share_memory(result, host):
            result.flags.writeable = False  # a write to this view could not reach the original
    return result
