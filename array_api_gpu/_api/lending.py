"""Calling a function with copies of its arrays from the other side, so that no write is lost."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np

from .._core.layout import SCALAR
from .._devices.device import Device
from .._devices.placement import as_device, default_device
from .._devices.transfer import from_numpy, is_on_host
from .._transforms.trees import leaves, map_leaves
from .array_object import Array
from .host_data import as_host_array
from .implicit import is_allowed, is_uploadable, uploading_once

_UNCHANGED = "unchanged"
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _replacing(function: Callable[[Any], Any], wanted: Callable[[Any], bool], x: Any) -> Any:
    """An argument with some leaves replaced. One that has none stays the same object."""
    if not any(map(wanted, leaves(x))):
        return x
    return map_leaves(lambda leaf: function(leaf) if wanted(leaf) else leaf, x)


def has_uploadable(*trees: Any) -> bool:
    return any(map(is_uploadable, leaves(trees)))


def _device_among(*trees: Any) -> Device | None:
    """That of the first array, or else of a generator or a sparse matrix."""
    items = sorted(leaves(trees), key=lambda x: type(x) is not Array)
    return next((x.device for x in items if type(getattr(x, "device", None)) is Device), None)


def call_beside(f: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call so that each implicit upload is made once, to the device of the other operands."""
    has_host = np.ndarray in map(type, args) or np.ndarray in map(type, kwargs.values())
    if not (has_host and is_allowed()):
        return f(*args, **kwargs)
    device = _device_among(args, kwargs)
    place = default_device(device) if device else contextlib.nullcontext()
    with place, uploading_once((*args, *kwargs.values())):
        return f(*args, **kwargs)


def sharing_uploads(f: _Function) -> _Function:
    """`call_beside` as a decorator, for a function that is not a `composite`."""
    return cast(_Function, functools.wraps(f)(lambda *args, **kwargs: call_beside(f, args, kwargs)))


def uploading(f: _Function) -> _Function:
    """For a long function, or one that calls the user's: it is given uploads from the start."""

    @functools.wraps(f)
    def lending(*args: Any, **kwargs: Any) -> Any:
        if has_uploadable(args, kwargs):
            return call_on_device(f, args, kwargs)
        return f(*args, **kwargs)

    return cast(_Function, lending)


def writes_to(parameter: str) -> Callable[[_Function], _Function]:
    """For a function that writes to an argument, which may then be an implicit upload."""

    def decorate(f: _Function) -> _Function:
        place = [*inspect.signature(f).parameters].index(parameter)

        @functools.wraps(f)
        def lending(*args: Any, **kwargs: Any) -> Any:
            target = args[place] if place < len(args) else kwargs.get(parameter)
            if type(target) is not Array and is_uploadable(target):
                return call_on_device(f, args, kwargs)
            return f(*args, **kwargs)

        return cast(_Function, lending)

    return decorate


def call_on_device(f: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """Call with an upload for each NumPy array. Those that `f` changes are downloaded again."""
    device = as_device("asarray", _device_among(args, kwargs))
    lent: dict[int, tuple[np.ndarray, Array]] = {}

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
    _write_back(getattr(f, "__name__", "call"), [*lent.values()])
    for host, x in lent.values():
        x._tensor.storage.is_read_only = True  # a later write to a view could not reach `host`
        result = host if result is x else result
    return result


def _write_back(function: str, lent: list[tuple[np.ndarray, Array]]) -> None:
    changed = []
    for host, x in lent:
        # A write clears a storage's facts, though not on the host.
        if is_on_host(x._tensor) or _UNCHANGED not in (x._tensor.storage.facts or ()):
            values = x.get()
            if values.tobytes() != host.astype(values.dtype, copy=False).tobytes():
                changed.append((host, values))
    if any(np.shares_memory(a, b) for (a, _), (b, _) in itertools.combinations(changed, 2)):
        raise ValueError(
            f"{function}: it writes to two NumPy arrays that overlap, so one write would undo the "
            "other; upload their base with asarray, and pass views of that"
        )
    for host, values in changed:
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
