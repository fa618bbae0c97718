"""The values of small arrays that came from the host, which it knows until they are written.

They are one of a storage's facts, so every write forgets them. They are never used while a
transformation is running: a trace must read the array at each call, and a tape must see the read.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, cast

from .._core.stack import active
from .._core.storage import VALUES
from .._core.tensor import Tensor
from .._gpu.backend import GpuBackend

MOST_KNOWN = 1024
"""Only arrays of up to this many elements keep their values on the host."""
element_observers: list[Callable[[], None]] = []
"""Each is called whenever an element is taken from an array."""


def can_know(x: Tensor) -> bool:
    """Whether to keep the values of a new tensor. Memory that the host shares may change unseen."""
    is_small = 0 < x.layout.size <= MOST_KNOWN and x.dtype.kind in "iuf"
    return is_small and type(x.backend) is GpuBackend and not active


def note_values(x: Tensor, value_at: Callable[[int], Any]) -> None:
    """Keep the number at each offset of a storage that nothing else refers to yet."""
    x.storage.facts = {**(x.storage.facts or {}), VALUES: (x.dtype, value_at)}


def known_number(x: Tensor) -> Any:
    """The first element as a Python number, or None if the host does not know it."""
    facts = x.storage.facts
    if not facts or active or (known := facts.get(VALUES)) is None or known[0] is not x.dtype:
        return None
    # A careful device has a limit on its memory, or is lost, and every call on it must be checked.
    return None if x.backend.careful else known[1](x.offset)  # type: ignore[attr-defined]


def known_integer(x: Tensor) -> int | None:
    """The value of a 0-d integer tensor, if the host knows it."""
    return None if x.layout.shape or x.dtype.kind not in "iu" else known_number(x)


def copy_of_element(x: Tensor) -> Tensor:
    """A copy of a 0-d view. If its value is known, nothing is recorded until a kernel needs it."""
    value = known_number(x)
    for observer in element_observers:
        observer()
    if value is None or not math.isfinite(value):  # a Python float would not keep a NaN's bits
        return x.as_scalar().clone()
    dtype = x.dtype
    element = cast(GpuBackend, x.backend).unrecorded_scalar(value, dtype)
    facts: dict[Any, Any] = {VALUES: (dtype, (value,).__getitem__)}
    if type(value) is int:
        facts[dtype] = value, value
    element.storage.facts = facts
    return element
