"""Arrays as text, in NumPy's style and under its print options."""

from __future__ import annotations

import numpy as np

from .._core.layout import strided
from .._core.primitives import Read
from .._core.stack import innermost
from .._core.tensor import Tensor
from .._devices.transfer import to_numpy
from .._transforms.traced import Traced
from .._transforms.tracer import Tracer


def has_values(tensor: Tensor) -> bool:
    is_batched = any(each.batches for each in tensor.storage.shadows or ())
    return type(tensor.storage) is not Traced and not is_batched and not innermost(Tracer)


def as_repr(tensor: Tensor) -> str:
    if not has_values(tensor):
        return f"Array(<traced>, shape={tensor.shape}, dtype={tensor.dtype})"
    details = f"dtype={tensor.dtype}, device={str(tensor.backend.device)!r}"
    if tensor.size > np.get_printoptions()["threshold"] or (not tensor.size and tensor.ndim > 1):
        details = f"shape={tensor.shape}, {details}"
    return f"Array({_elements(tensor, ', ', 'Array(')}, {details})"


def as_str(tensor: Tensor) -> str:
    if not has_values(tensor):
        return as_repr(tensor)
    return _elements(tensor, " ", "") if tensor.ndim else str(to_numpy(tensor, "print", Read))


def _elements(tensor: Tensor, separator: str, prefix: str) -> str:
    options = np.get_printoptions()
    if tensor.size <= options["threshold"]:
        return np.array2string(to_numpy(tensor, "print", Read), separator=separator, prefix=prefix)
    edge = max(options["edgeitems"], 1)
    shown = to_numpy(_edges(tensor, edge), "print", Read)
    for axis, n in enumerate(tensor.shape):
        if n > 2 * edge:  # NumPy prints its dots in place of this filler
            shown = np.insert(shown, edge, 0, axis)
    return np.array2string(shown, separator=separator, prefix=prefix, threshold=0, edgeitems=edge)


def _edges(tensor: Tensor, edge: int) -> Tensor:
    """The first and last `edge` elements along every axis."""
    shape: list[int] = []
    strides: list[int] = []
    for n, stride in zip(tensor.shape, tensor.strides):
        if n > 2 * edge:
            shape += [2, edge]
            strides += [(n - edge) * stride, stride]
        elif n != 1:
            shape.append(n)
            strides.append(stride)
    ends = tensor.view(strided(tuple(shape), tuple(strides)))
    return ends.reshape(tuple(min(n, 2 * edge) for n in tensor.shape))
