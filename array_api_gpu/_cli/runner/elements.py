"""For a script that turns out to loop over single elements.

Each operation on an element would be a launch, and each use of its value a wait. So after a while,
elements come from a copy on the host, as NumPy's own scalars, and tiny new arrays stay there.
"""

from __future__ import annotations

import operator
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._api.array_object import Array
from ..._core.dtypes import INTEGERS, UINT8
from ..._core.layout import contiguous
from ..._core.stack import active
from ..._core.tensor import Tensor
from ..._devices.transfer import is_on_host, to_numpy
from . import report

_PATIENCE = 1000
TINY = 16
"""Once the loop is noticed, a new array of up to this many elements stays on the host."""
# An array is downloaded when it has been read once for each so many bytes since its last write.
_BYTES_PER_READ = 1 << 15
_COPY, _READS = "copy on the host", "reads of elements"
_INTEGERS = frozenset({int, *[x.type for x in INTEGERS]})
_OPERATORS = "add", "sub", "mul", "truediv", "pow", "matmul"

_noticed = _tiny_arrays = 0


def notice() -> None:
    """Count an element that the script has taken."""
    global _noticed
    _noticed += 1
    if _noticed == _PATIENCE:
        _change_indexing()


def notice_tiny_array() -> bool:
    """Count one that the script makes of a few numbers. Returns whether to leave it on the host."""
    global _tiny_arrays
    _tiny_arrays += 1
    if _tiny_arrays == _PATIENCE:
        _change_operators()
    return _tiny_arrays >= _PATIENCE


def _on_host(x: Tensor) -> np.ndarray | None:
    """A view of the storage's copy on the host, if it has one or has earned one."""
    storage = x.storage
    if active or is_on_host(x):
        return None
    facts = storage.facts = storage.facts or {}
    if (copy := facts.get(_COPY)) is None:
        facts[_READS] = reads = facts.get(_READS, 0) + 1
        if reads * _BYTES_PER_READ < storage.nbytes:
            return None
        start = time.perf_counter()
        copy = to_numpy(Tensor(x.backend, storage, UINT8, contiguous((storage.nbytes,))))
        storage.facts = {**(storage.facts or {}), _COPY: copy}
        report.on_host.add("loops over single elements", time.perf_counter() - start)
    return _view(copy, x)


def _view(copy: np.ndarray, x: Tensor) -> np.ndarray:
    size = x.dtype.itemsize
    return np.ndarray(x.shape, x.dtype, copy, x.offset * size, [n * size for n in x.strides])


# Until such a loop is noticed, the methods are spared the cost of these checks.


def _change_indexing() -> None:
    get, put = Array.__getitem__, Array.__setitem__

    def getitem(x: Array, key: Any) -> Any:
        if type(key) in _INTEGERS or (type(key) is tuple and _INTEGERS.issuperset(map(type, key))):
            view = x._tensor.plain_view(key := _plain(key))
            if view and not view.layout.shape and (values := _on_host(view)) is not None:
                return values[()]
        return get(x, key)

    def setitem(x: Array, key: Any, value: Any) -> None:
        storage = x._tensor.storage
        copy = storage.facts and storage.facts.get(_COPY)
        put(x, key, value)
        is_mirrored = type(copy) is np.ndarray and not active and _converts_alike(value, x)
        if is_mirrored and (view := x._tensor.plain_view(_plain(key))):
            _view(copy, view)[...] = value
            storage.facts = {_COPY: copy}

    Array.__getitem__, Array.__setitem__ = getitem, setitem  # type: ignore[method-assign]


def _change_operators() -> None:
    def beside_numpy(method: Callable[..., Any], compute: Callable[..., Any]) -> Any:
        def call(x: Array, other: Any) -> Any:
            is_tiny = type(other) is np.ndarray and max(x.size, other.size) <= TINY
            if is_tiny and (values := _on_host(x._tensor)) is not None:
                return compute(values, other)
            return method(x, other)

        return call

    for name in _OPERATORS:
        method = getattr(Array, f"__{name}__")
        setattr(Array, f"__{name}__", beside_numpy(method, getattr(operator, name)))


def _plain(key: Any) -> Any:
    """A key with Python's integers in place of NumPy's."""
    if type(key) is tuple:
        return tuple(map(_plain, key))
    return int(key) if isinstance(key, np.integer) else key


def _converts_alike(value: Any, x: Array) -> bool:
    """Whether the value is on the host, and a kernel has stored the bits that NumPy would."""
    if not isinstance(value, (int, float, complex, np.generic, np.ndarray)):
        return False
    return x.dtype == np.float64 or np.result_type(value, x.dtype) == x.dtype
