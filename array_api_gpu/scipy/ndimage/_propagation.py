"""Binary erosion and dilation, repeated some number of times or until nothing changes.

A step moves a front by one element, so a winding corridor would take a pass for each of its
elements. Where only the limit is wanted, whole connected parts are filled at once.
"""

from __future__ import annotations

import itertools
from typing import Any, NamedTuple

import numpy as np

import array_api_gpu as xp

from ..._api.array_object import Array
from ..._core import ops
from ..._core.checks import raise_where
from ..._core.dtypes import BOOL, INT32, INT64
from ..._core.image import FilterLine, Label
from ..._core.primitives import Histogram, Select
from ..._core.tensor import Tensor, apply, where
from .._values import is_batched, is_compiling, peek_largest
from ._call import Neighbourhood
from ._ranks import Extreme, over_window

# Steps between two looks at whether the image still changes, each of which is a wait.
_STEPS_PER_CHECK = 16
# A structure for `Label` has 3^ndim elements, and its positions are int32.
_LABEL_AXES, _LABEL_SIZE = 8, 1 << 31
_NO_LIMIT = (1 << 63) - 1


class Step(NamedTuple):
    """One erosion or dilation of a bool image, in which only the `free` elements change."""

    kind: Extreme
    window: Neighbourhood
    footprint: np.ndarray
    border: float
    free: Tensor | None

    def __call__(self, x: Tensor) -> Tensor:
        found = self._filtered(x.astype(INT32)).astype(BOOL)
        return found if self.free is None else where(self.free, found, x)

    def _filtered(self, x: Tensor) -> Tensor:
        kind, window, footprint, border, _ = self
        if not x.size or not footprint.any():
            return x.backend.full(x.shape, int(kind == "min"), x.dtype)
        if not footprint.all():
            return over_window(x, kind, window, footprint, "constant", border)
        for axis, (size, before) in enumerate(zip(*window)):
            x = FilterLine(kind, axis, size, before, "constant", border)(x) if size > 1 else x
        return x

    def offsets(self) -> set[tuple[int, ...]]:
        """Where the elements that each one looks at lie, counted from it."""
        places = np.argwhere(self.footprint.reshape(self.window.shape))
        return set(map(tuple, (places - np.array(self.window.before, int)).tolist()))


def repeated(function: str, step: Step, x: Tensor, iterations: int) -> Tensor:
    """`x` after so many steps, or after all that change it if `iterations` is below 1."""
    if x.size and x.ndim and not 0 < iterations < x.size:
        # An erosion is a dilation of the background.
        erodes = step.kind == "min"
        dilation = step._replace(kind="max", border=1 - step.border) if erodes else step
        seeds = ~x if erodes else x
        grown = dilation(seeds)
        # If the first step loses nothing then none does, and the limit comes within `size` steps.
        has_centre = (0,) * x.ndim in step.offsets()
        if has_centre or not (is_compiling() or peek_largest(seeds & ~grown)):
            return ~_closure(dilation, grown) if erodes else _closure(dilation, grown)
    return _stepped(function, step, x, iterations)


def _stepped(function: str, step: Step, x: Tensor, iterations: int) -> Tensor:
    """A structure without its centre can make the image cycle, which Brent's method finds."""
    if 0 < iterations <= _STEPS_PER_CHECK or not x.size:
        for _ in range(iterations if x.size else 0):
            x = step(x)
        return x

    def advance(state: Any) -> Any:
        last, count, limit, mark, marked, _ = state
        new, count = Array(step(last._tensor)), count + 1
        period = xp.where(xp.all(new == last), 1, xp.all(new == mark) * (count - marked))
        rest = (limit - count) % xp.maximum(period, 1) if iterations > 0 else 0
        limit, moves = xp.where(period > 0, count + rest, limit), count >= 2 * marked
        mark, marked = xp.where(moves, new, mark), xp.where(moves, count, marked)
        return new, count, limit, mark, marked, period

    zero = Array(x.backend.full((), 0, INT64))
    limit = zero + (iterations if iterations > 0 else _NO_LIMIT)
    start = Array(x), zero, limit, Array(x), zero, zero
    result, *_, period = xp.while_loop(lambda state: state[1] < state[2], advance, start)
    if iterations < 1:
        raise_where(
            (period > 1)._tensor,
            RuntimeError,
            f"{function}: the image repeats a cycle and never settles; give a number of "
            "iterations, or a structure that holds its centre",
        )
    return result._tensor


def _closure(step: Step, x: Tensor) -> Tensor:
    """The limit of a dilation that only grows, from the result of its first step."""
    free = x.backend.full(x.shape, True, BOOL) if step.free is None else step.free
    offsets = step.offsets() - {(0,) * x.ndim}
    mutual = {o for o in offsets if max(map(abs, o)) == 1 and tuple(-n for n in o) in offsets}
    if x.ndim > _LABEL_AXES or x.size >= _LABEL_SIZE or is_compiling() or is_batched(free):
        mutual = set()
    parts = _parts(free, mutual) if mutual else None

    def spread(x: Tensor, sweeps: bool) -> tuple[Tensor, Tensor]:
        """The image after some more steps, and where the last one changed it."""
        for offset in sorted(offsets - mutual) if sweeps else ():
            x = _swept(x, free, offset)
        for _ in range(_STEPS_PER_CHECK):
            last, x = x, step(x)
        return x, apply(ops.NOT_EQUAL, x, last)

    if is_compiling():
        return xp.while_loop(
            lambda state: xp.any(state[1]),
            lambda state: tuple(map(Array, spread(state[0]._tensor, True))),
            (Array(x), Array(free)),
        )[0]._tensor
    for turn in itertools.count():
        x = x if parts is None else _flooded(x, *parts)
        if mutual == offsets:
            break
        x, changed = spread(x, turn > 0)
        if not peek_largest(changed):
            break
    return x


def _parts(free: Tensor, offsets: set[tuple[int, ...]]) -> tuple[Tensor, int]:
    """The labels of the connected parts, and a bound for them that seldom changes."""
    structure = np.zeros((3,) * free.ndim, bool)
    structure[tuple(np.array(list(offsets)).T + 1)] = True
    labels, count = Label(structure.tobytes())(free)
    return labels.astype(INT64), 1 << count.bit_length()


def _flooded(x: Tensor, labels: Tensor, bins: int) -> Tensor:
    """`x` with the whole of each part that it touches."""
    touched = where(x, labels, 0).reshape((x.size,)).bounded((0, bins - 1))
    reached = Histogram(bins, True)(touched).astype(BOOL)
    return x | ((labels > 0) & Select()(reached, labels))


def _swept(x: Tensor, free: Tensor, offset: tuple[int, ...]) -> Tensor:
    """`x` spread in one direction as far as `free` lets it, by jumps that double in length."""
    while all(abs(n) < size for n, size in zip(offset, x.shape)):
        x, free = x | (free & _shifted(x, offset)), free & _shifted(free, offset)
        offset = tuple(2 * n for n in offset)
    return x


def _shifted(x: Tensor, offset: tuple[int, ...]) -> Tensor:
    """At each place, the element `offset` from it, or False outside."""

    def inside(sign: int) -> tuple[slice, ...]:
        ends = zip(offset, x.shape)
        return tuple(slice(max(sign * n, 0), size + min(sign * n, 0)) for n, size in ends)

    result = x.backend.full(x.shape, False, BOOL)
    result[inside(-1)] = x[inside(1)]
    return result
