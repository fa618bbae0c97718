"""The range of an integer array's values."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from ..._core.dtypes import INT64, UINT64
from ..._core.errors import LimitError
from ..._core.layout import memory_order, strided
from ..._core.primitives import Range
from ..._core.stack import seen_by
from ..._core.storage import EXTREMES
from ..._core.tensor import Tensor
from ..._schedule.ranges import infer
from ..._schedule.recipes import whole
from ..._schedule.window import Window
from ..launch import axes, launch, planned
from ..paging import MAX_SPAN
from .pieces import THREADS, groups_for

_MAX_GROUPS = 1024
_LEAST_SHARE = 1 << 13
_MAX_VIEWS = 4


def ranges(window: Window, tensors: Sequence[Tensor], exact: bool) -> list[Range]:
    known: list[Range | None] = []
    sources: list[Tensor] = []
    for x in tensors:
        bounds, missing = (None, []) if exact else (x.bounds, []) if x.bounds else infer(window, x)
        if bounds is None and (bounds := _measured(x)):
            missing = []
        elif bounds is None and not exact and len((x.storage.facts or {}).get(EXTREMES, ())) > 1:
            # A loop takes one slice after another, and the range of the whole serves them all.
            sources.append(whole(x.backend, x.storage, x.dtype))
        known.append(bounds)
        # Measured in the same wait, they spare it when a loop computes the indices again.
        sources += [y for y in missing if y.storage is not x.storage and 0 < y.size <= x.size]
    unknown = [_without_repeats(x) for x, bounds in zip(tensors, known) if bounds is None]
    measured = iter(_measure(unknown + sources) if unknown else ())
    return [bounds or next(measured) for bounds in known]


def _measured(x: Tensor) -> Range | None:
    """The exact range of this view, if it has been measured since the last write."""
    if not (facts := x.storage.facts) or EXTREMES not in facts:
        return None
    x = _without_repeats(x)
    return dict(facts[EXTREMES]).get((x.dtype, x.layout, x.offset))


def _without_repeats(x: Tensor) -> Tensor:
    if x.layout.is_contiguous:
        return x
    shape = tuple([n if stride else 1 for n, stride in zip(x.shape, x.strides)])
    layout = strided(shape, x.strides)
    return x.view(layout).permute(memory_order(layout))


def _measure(tensors: Sequence[Tensor]) -> list[Range]:
    found = []
    with seen_by(None):
        extremes = tensors[0].backend.peek(_extremes(*tensors))
    for x, words in zip(tensors, extremes):
        low, high = (words.view(UINT64) if x.dtype is UINT64 else words).tolist()
        found.append((low, high))
        if x.layout.is_contiguous and x.nbytes == x.storage.nbytes:
            x.bounded((low, high))
        facts = x.storage.facts = x.storage.facts or {}
        view = x.dtype, x.layout, x.offset
        facts[EXTREMES] = (*facts.get(EXTREMES, ()), (view, (low, high)))[-_MAX_VIEWS:]
    return found


@planned
def _extremes(*tensors: Tensor) -> Tensor:
    status = tensors[0].backend.empty((len(tensors), 2), INT64)
    for number, x in enumerate(tensors):
        _find(x, status[number].reinterpret(UINT64 if x.dtype is UINT64 else INT64))
    return status


def _find(x: Tensor, out: Tensor) -> None:
    groups = min(groups_for(x.size, _LEAST_SHARE), _MAX_GROUPS)
    if x.size <= MAX_SPAN:
        with contextlib.suppress(LimitError):
            found = out if groups == 1 else x.backend.empty((2 * groups,), out.dtype)
            launch(
                "index/range",
                groups,
                threads=THREADS,
                reads={"x": x},
                writes={"out": found},
                params={"size": x.size, "groups": groups, "all": axes(x.shape, x=x.strides)},
                options={"S": x.dtype, "T": out.dtype},
            )
            if groups > 1:
                _find(found, out)
            return
    # Two passes over the array, but reductions take any number of pages.
    for place, kind in enumerate(("min", "max")):
        out[place] = x.backend.reduce(kind, x, tuple(range(x.ndim)))  # type: ignore[arg-type]
