"""What NumPy's own ufuncs and functions do when they are given one of our arrays."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

import array_api_gpu as xp
import array_api_gpu.numpy as ours

from .._api.array_object import Array
from .._api.base import NumpyLayer
from .._api.exchange import is_readable
from .._api.implicit import how_to_download, is_allowed, is_uploadable, not_an_array
from .._api.lending import call_on_host
from ._operands import as_array, as_arrays, store
from ._ufunc_call import overrides_ufuncs

_SUBMODULES = ("", "fft", "linalg", "lib.stride_tricks", "lib.scimath")

# Ours would download, which a function of NumPy's may only do with permission.
_DOWNLOADING = {
    "array2string", "array_repr", "array_str", "save", "savetxt", "savez", "savez_compressed",
}  # fmt: skip

# NumPy would hand these to the method. For arrays that it may read, they give its own arrays.
_CONVERTING = {np.argpartition, np.argsort, np.choose, np.compress, np.reshape, np.take}
_CONVERTING_LISTS = {np.clip, np.searchsorted}

_REFUSED_WRITE = re.compile("read-only|a download is a copy")


@functools.cache
def _table() -> dict[Any, Callable[..., Any]]:
    """Each function and ufunc of NumPy that has a namesake here."""
    table = {}
    for path in _SUBMODULES:
        theirs, mine = np, ours
        for part in filter(None, path.split(".")):
            theirs, mine = getattr(theirs, part), getattr(mine, part, None)  # type: ignore[assignment]
        for name, original in list(vars(theirs).items()):
            if callable(original) and not name.startswith("_") and name not in _DOWNLOADING:
                function = getattr(mine, name, original)
                if function is not original:
                    table[original] = function
    return table


def _leaves(values: Iterable[Any]) -> Iterator[Any]:
    for value in values:
        if isinstance(value, (list, tuple)):
            yield from _leaves(value)
        else:
            yield value


def _refuse_host_arrays(name: str, values: Iterable[Any]) -> None:
    for value in values:
        if isinstance(value, np.ndarray) and value.ndim:
            raise not_an_array(name, value, "array_api_gpu arrays or scalars")


def array_ufunc(ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    """Apply one of NumPy's ufuncs, or of `scipy.special`'s, on the operands' device."""
    name, function = ufunc.__name__, _table().get(ufunc)
    usual = type(inputs[-1]) is Array and isinstance(inputs[0], (Array, np.inexact, np.bool))
    if function and usual and method == "__call__" and not options:
        return function(*inputs)
    data = inputs[:1] + inputs[2:] if method in ("at", "reduceat") else inputs
    operands = (*data, *options.get("out", ()), options.get("where"))
    others = [x for x in operands if type(x) is not Array]
    if any(map(overrides_ufuncs, others)):
        return NotImplemented
    special = getattr(sys.modules.get("scipy.special"), name, None) is ufunc
    if not function and special and method == "__call__" and not options:
        function = getattr(xp.special, name, None)
    if not is_allowed():
        _refuse_host_arrays(name, others)
    elif not function or _belongs_on_host(method, inputs, options, others):
        return call_on_host(getattr(ufunc, method), inputs, options)
    if not function:
        raise TypeError(
            f"{name}: array_api_gpu has no such ufunc, or not with these options; download with "
            f"{how_to_download()}, or call it in `with array_api_gpu.allow_implicit_transfers():`"
        )
    return getattr(function, method)(*inputs, **options)


def _belongs_on_host(method: str, inputs: Any, options: dict[str, Any], others: list[Any]) -> bool:
    """Whether a ufunc writes to a NumPy array, or has an operand that is not plain numbers."""
    targets = inputs[:1] if method == "at" else options.get("out", ())
    theirs = [x for x in others if isinstance(x, (np.ndarray, np.generic))]
    are_plain = all(is_uploadable(np.asanyarray(x)) for x in theirs)
    return not are_plain or any(isinstance(x, np.ndarray) for x in targets)


def array_function(
    x: Array, function: Any, types: Iterable[type], args: Any, options: dict[str, Any]
) -> Any:
    """Apply one of NumPy's functions on the device of `x`, unless NumPy may read the arrays."""
    others = [kind for kind in types if kind is not Array]
    if not all(issubclass(kind, np.ndarray) for kind in others):
        return NotImplemented
    values = list(_leaves((*args, *options.values())))
    arrays = [x, *(value for value in values if type(value) is Array)]
    mine, are_plain = _table().get(function), all(kind is np.ndarray for kind in others)
    if function is np.array_equal and [a.device for a in arrays] == [x.device] * 3:
        return _array_equal(*args, **options)
    if mine is None:
        return _in_numpy(function, args, options)
    if all(is_readable(array._tensor) for array in arrays):
        try:
            return _in_numpy(function, args, options)
        except (TypeError, ValueError) as error:
            # To write in place, NumPy wants an array of its own, and one that is not a download.
            is_write = isinstance(error, TypeError) or _REFUSED_WRITE.search(str(error))
            if not (are_plain and is_write):
                raise
    if not are_plain:
        _refuse_host_arrays(function.__name__, values)
    with xp.default_device(x.device):
        return mine(*args, **options)


def _in_numpy(function: Any, args: Any, options: dict[str, Any]) -> Any:
    """NumPy's own code, which cannot download without permission."""
    values = (*args, *options.values())
    # The comparisons would swallow a refused download, and say that the arrays differ.
    if (
        function in _CONVERTING
        or function in (np.array_equal, np.array_equiv)
        or (function in _CONVERTING_LISTS and any(isinstance(v, (list, tuple)) for v in values))
    ):
        args = tuple(map(_on_host, args))
        options = {name: _on_host(value) for name, value in options.items()}
    # A function that came here through `like=` has lost that argument, and is its own code.
    return getattr(function, "_implementation", function)(*args, **options)


def _array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Two arrays on one device are compared there, even where a download is allowed."""
    first, second = as_arrays("array_equal", a1, a2)
    return xp.array_equal(first, second, equal_nan)


def _on_host(value: Any) -> Any:
    return np.asarray(value) if type(value) is Array else value


LAYER = NumpyLayer(ours, as_array, store, array_ufunc, array_function)
