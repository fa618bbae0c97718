"""The tensors that a function sees while it is being traced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from .._core.dtypes import DType, as_dtype, default_for, weakened
from .._core.layout import SCALAR, WEAK
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor
from .numbers import Number


class Traced(Storage):
    """A variable of a program. It has no values, and no device ever sees it."""

    number: Number | None = None
    """If set, its one element is known on the host at each call."""
    dtype: DType
    """That number's dtype."""

    def __init__(self, nbytes: int) -> None:
        self.nbytes = nbytes

    @property
    def allocation(self) -> NoReturn:  # type: ignore[override]
        raise TypeError(
            "this array was made while a function was traced, by jit, vmap or a loop, and has no "
            "values outside that trace or its thread; return it instead of storing it"
        )


def number_of(x: object) -> Number | None:
    """The number that a tensor without axes stands for, if it stands for one."""
    if type(x) is Tensor and type(x.storage) is Traced and x.layout in (WEAK, SCALAR):
        return x.storage.number
    return None


def as_tensor(number: Number, backend: Backend) -> Tensor:
    """A Python number becomes a weak tensor, and a NumPy scalar one with its dtype."""
    example = weakened(number.example)
    if isinstance(example, np.generic):
        dtype, layout = as_dtype("jit", example.dtype), SCALAR
    else:
        dtype, layout = default_for(type(example)), WEAK
    storage = Traced(dtype.itemsize)
    storage.number, storage.dtype = number, dtype
    return Tensor(backend, storage, dtype, layout)


def on_host(function: Callable[..., Any], *operands: Any) -> Tensor | None:
    """`function` of traced numbers and constants, or None if any operand is another tensor."""
    tensors = [x for x in operands if type(x) is Tensor]
    numbers = [number for x in tensors if (number := number_of(x))]
    if not numbers or len(numbers) < len(tensors):
        return None
    derived = numbers[0].host.derive(function, *[number_of(x) or x for x in operands])
    return as_tensor(derived, tensors[0].backend)


def specialised(function: str, x: Any) -> Any:
    """The value of a traced number, for which the trace is then made. Anything else as it is."""
    return number.specialise(function) if (number := number_of(x)) else x
