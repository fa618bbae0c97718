"""A function of NumPy or SciPy that runs on the device where it can, and else as it always did."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import array_api_gpu as xp

from ..._api.array_object import Array
from ..._api.implicit import is_uploadable
from ..._api.lending import call_on_device, call_on_host
from ..._core.dtypes import ALL, SCALAR_TYPES
from ..._core.stack import active
from . import elements, report

# Work on fewer elements that are on the host already takes less time than their upload.
_LEAST_UPLOADED = 1 << 12
_PLAIN = frozenset({Array, *SCALAR_TYPES, str, type(None), type, *[x.type for x in ALL]})
_are_plain = _PLAIN.issuperset
# These are how our functions refuse a dtype, an option or an argument.
_REFUSALS = TypeError, ValueError, NotImplementedError, OverflowError, AttributeError


def _names(prefix: str, names: str) -> frozenset[str]:
    return frozenset([f"{prefix}.{name}" for name in names.split()])


_VIEWS = _names(
    "numpy",
    "array array_split asanyarray asarray ascontiguousarray asfortranarray atleast_1d atleast_2d "
    "atleast_3d diag diagonal dsplit expand_dims flip fliplr flipud hsplit imag matrix_transpose "
    "moveaxis permute_dims ravel real require reshape rollaxis rot90 split squeeze swapaxes "
    "transpose vsplit lib.stride_tricks.as_strided lib.stride_tricks.sliding_window_view",
)
# A second attempt could not read the same file or iterator again, so these go straight to NumPy.
READERS = _names("numpy", "frombuffer fromfile fromiter fromstring genfromtxt load loadtxt")
_MAKERS = READERS | _names("numpy", "array")


def in_real_library(name: str, function: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    start = time.perf_counter()
    try:
        return call_on_host(function, args, kwargs)
    finally:
        report.on_host.add(name, time.perf_counter() - start)


def to_device(result: Any) -> Any:
    """A new NumPy array as one of ours, if it can be."""
    is_numeric = type(result) is np.ndarray and is_uploadable(result) and result.flags.writeable
    return xp.asarray(result) if is_numeric and result.dtype.char not in "gG" else result


def _items(values: Sequence[Any]) -> list[Any]:
    """The arguments, with the first items of a list in its place."""
    items: list[Any] = []
    for x in values:
        items += x[:64] if type(x) is tuple or type(x) is list else (x,)
    return items


def _is_foreign(x: Any) -> bool:
    """Whether it is a masked array, a table or the like, whose meaning an upload would lose."""
    if type(x) is Array or isinstance(x, (np.generic, type)) or is_uploadable(x):
        return False
    return hasattr(x, "__array__") and not type(x).__module__.startswith("array_api_gpu")


class Substitute:
    """`ours` is None if we lack the function."""

    def __init__(self, name: str, real: Callable[..., Any], ours: Any, find: Any) -> None:
        """`find` gives this object for its name, in any process."""
        functools.update_wrapper(self, real, updated=())
        self._name, self._real, self._ours, self._find = name, real, ours, find

    def __repr__(self) -> str:
        return repr(self._real)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._find, (self._name,)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        function = self._ours
        is_usual = len(args) == 1 and type(args[0]) is Array and not kwargs
        if not (is_usual or _are_plain(map(type, (*args, *kwargs.values()) if kwargs else args))):
            function = self._choose(args, kwargs)
        if function is not None:
            try:
                return function(*args, **kwargs)
            except _REFUSALS:
                if active:  # a transformation could not follow the work to the host
                    raise
        result = in_real_library(self._name, self._real, args, kwargs)
        return to_device(result) if self._name in _MAKERS and _is_new(result, args) else result

    def _choose(self, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        """What to try before the real function, if anything."""
        if self._ours is None:
            return None
        items = _items((*args, *kwargs.values()))
        others = [x for x in items if type(x) not in _PLAIN]
        hosts = others and [x for x in others if is_uploadable(x)]
        if any(map(_is_foreign, others)):
            return None
        if not hosts:
            return self._real if self._makes_tiny_array(args, items) else self._ours
        if Array not in map(type, items) and not active:
            is_small = sum([x.size for x in hosts]) < _LEAST_UPLOADED
            if is_small or (self._name in _VIEWS and is_uploadable(args[0] if args else None)):
                return None
        return lambda *args, **kwargs: call_on_device(self._ours, args, kwargs)

    def _makes_tiny_array(self, args: Sequence[Any], items: Sequence[Any]) -> bool:
        """Whether this is one of many calls like `array([dx, dy])`, best left to NumPy."""
        if self._name != "numpy.array" or len(items) > elements.TINY or active:
            return False
        if not args or type(args[0]) not in (list, tuple) or not all(map(np.isscalar, args[0])):
            return False
        return elements.notice_tiny_array()


def _is_new(result: Any, args: Sequence[Any]) -> bool:
    """Whether a result shares no memory with a buffer that the script could still write to."""
    source = args[0] if args else None
    if isinstance(source, np.ndarray):
        return isinstance(result, np.ndarray) and not np.may_share_memory(result, source)
    return isinstance(source, bytes) or not isinstance(getattr(result, "base", None), memoryview)


class UfuncSubstitute(Substitute):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self._real, name)
        if callable(found):
            found = Substitute(
                f"{self._name}.{name}", found, getattr(self._ours, name, None), self._find
            )
        setattr(self, name, found)
        return found
