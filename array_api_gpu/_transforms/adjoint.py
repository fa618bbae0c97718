"""The cotangent of a storage, as the backward pass adds to its views and undoes writes to them.

Most storages are only ever read whole, and their cotangent is a plain sum, which fuses. The others
get a buffer that mirrors them, so that any view of the one is the same view of the other.

A cotangent that came through `where` also has a *support*: a mask outside which the result does not
depend on the elements at all. That tells a zero which must stay zero, even times an infinite slope,
from a slope that only happens to be zero.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from .._core import ops
from .._core.accumulation import ScatterAdd
from .._core.layout import (
    Layout,
    Shape,
    cached,
    contiguous,
    inverse,
    may_overlap,
    memory_order,
    permuted,
)
from .._core.tensor import Tensor, apply
from .memory import dense_size, over, unbroadcast, whole

# Updates of views wait, so that those of one view become one write. Each holds an array.
_MOST_WAITING = 8


class Masked(NamedTuple):
    """A cotangent with its support, which broadcasts against it."""

    g: Tensor
    support: Tensor | None


@cached
def repeats(layout: Layout) -> bool:
    """Whether several indices may name one element."""
    span = 1
    for step, n in sorted(zip(map(abs, layout.strides), layout.shape)):
        if n > 1 and step < span:
            return True
        span += (n - 1) * step
    return False


def _covers(place: Tensor) -> bool:
    return dense_size(place.layout) * place.dtype.itemsize == place.storage.nbytes


def _relaid(g: Tensor, old: Layout, new: Layout) -> Tensor:
    """From the cotangent of one view of a whole storage, that of another."""
    if old is new or (old.shape == new.shape and old.strides == new.strides):
        return g
    order = memory_order(new)
    in_memory = g.permute(memory_order(old)).reshape(permuted(new, order).shape)
    return in_memory.permute(inverse(order))


@cached
def _stretched_axes(wide: Shape, shape: Shape) -> Shape:
    extra = len(wide) - len(shape)
    return tuple(i for i, n in enumerate(wide) if n > 1 and (i < extra or shape[i - extra] == 1))


def _fitted(g: Tensor, place: Tensor) -> Tensor:
    """Undo the promotion and the broadcasting of `place`."""
    shape = place.layout.shape
    if g.dtype.kind == "c" and place.dtype.kind != "c":
        g = apply(ops.REAL_PART, g)
    if g.layout.shape != shape:
        axes = _stretched_axes(g.layout.shape, shape)
        g = (g.backend.reduce("sum", g, axes) if axes else g).reshape(shape)
    return g if g.dtype is place.dtype else g.clone(place.dtype)


def add_at(target: Tensor, values: Tensor, positions: Tensor) -> None:
    """Add to the elements that lie `positions` after the first of `target`, in memory."""
    low, high = target.layout.low, target.layout.high
    span = target.view(contiguous((high - low + 1,)), low)
    ScatterAdd()(span, values, positions - low if low else positions)


class Adjoint:
    """The cotangent of a storage's present contents. It starts as zero."""

    __slots__ = ("buffer", "cleared", "layout", "owned", "total", "waiting")

    def __init__(self) -> None:
        self.total: Tensor | None = None
        """That of the whole storage seen through `layout`, until there is a `buffer`."""
        self.buffer: Tensor | None = None
        self.owned = False
        """Whether nothing else refers to `buffer`."""
        self.waiting: dict[Any, tuple[Tensor, bool, Tensor | None]] = {}
        """In order: a place, whether to clear it first, and what to add to it."""
        self.cleared = False

    def add(self, place: Tensor, g: Tensor) -> None:
        """Add a cotangent, which may have the shape and dtype that `place` was promoted to."""
        layout = place.layout
        overlaps = not layout.is_contiguous and repeats(layout)
        if overlaps:
            place = place.view(layout := unbroadcast(layout))
            overlaps = repeats(layout)
        if g.dtype is not place.dtype or g.layout.shape != layout.shape:
            g = _fitted(g, place)
        total = self.total
        if overlaps:
            counter = g.backend.arange(layout.high - layout.low + 1) + layout.low
            add_at(self.writable(place), g, counter.view(layout, -layout.low))
        elif self.buffer or self.cleared or not _covers(place):
            self._add_later(place, g)
        elif total is None:
            self.total, self.layout = g, layout
        elif total.dtype is g.dtype:
            self.total = total + _relaid(g, layout, self.layout)
        else:
            self._add_later(place, g)

    def _add_later(self, place: Tensor, g: Tensor) -> None:
        key = place.dtype, place.layout, place.offset
        _, clear, earlier = self.waiting.get(key, (None, False, None))
        self.waiting[key] = place, clear, g if earlier is None else earlier + g
        if len(self.waiting) > _MOST_WAITING:
            self._catch_up(place)

    def take(self, place: Tensor, last: bool) -> Tensor | None:
        """The cotangent of a place that is being written, which is zero from then on.

        Nothing is asked of this object after the `last` call.
        """
        key, cleared, added = (place.dtype, place.layout, place.offset), False, None
        if waiting := self.waiting:
            if len(waiting) >= _MOST_WAITING or any(
                other != key and _may_share(place, entry[0]) for other, entry in waiting.items()
            ):
                self._catch_up(place)
            _, cleared, added = waiting.pop(key, (None, False, None))
        covers = _covers(place)
        g = None
        if cleared:
            pass
        elif covers and self.total and self.total.dtype is place.dtype:
            g = _relaid(self.total, self.layout, place.layout)
        elif buffer := self._mirror():
            g = over(buffer.storage, place)
            if self.owned and not (last or covers or added):
                g = g.clone()
        if added:
            g = g + added if g else added
        if covers:
            self.total = self.buffer = None
            self.cleared = False
        elif not last:
            self.waiting[key] = place, True, None
            self.cleared = True
        return g

    def writable(self, place: Tensor) -> Tensor:
        """The cotangent of a place, to be changed in place."""
        return over(self._catch_up(place).storage, place)

    def _mirror(self) -> Tensor | None:
        if self.total:
            flat = self.total.permute(memory_order(self.layout))
            self.owned = bool(flat.offset) or not flat.layout.is_contiguous
            self.total, self.buffer = None, flat.copy() if self.owned else flat
        return self.buffer

    def _catch_up(self, place: Tensor) -> Tensor:
        """Leave the whole cotangent in a buffer of its own."""
        buffer = self._mirror()
        zero = buffer is None
        if buffer is None:
            every = whole(place)
            buffer = place.backend.full(every.shape, 0, every.dtype)
        elif not self.owned:
            buffer = buffer.copy()
        self.buffer, self.owned, self.cleared = buffer, True, False
        for each, clear, g in self.waiting.values():
            view = over(buffer.storage, each)
            if g:
                view.assign(g if clear or zero else view + g)
                zero = False
            elif not zero:
                view.assign(0)
        self.waiting.clear()
        return buffer


def _may_share(a: Tensor, b: Tensor) -> bool:
    return a.dtype is not b.dtype or _may_overlap(a.layout, b.layout, b.offset - a.offset)


_may_overlap = cached(may_overlap)


class Adjoints(dict[Any, Adjoint]):
    """The state of one backward pass, by cell."""

    def __init__(self) -> None:
        self._totals: dict[Any, Tensor] = {}
        """In place of an `Adjoint`, while a storage has been seen only through its first view."""
        self._supports: dict[Any, Tensor] = {}
        """For the first view of each storage, if all that was added to it had a support."""

    def __missing__(self, cell: Any) -> Adjoint:
        adjoint = self[cell] = Adjoint()
        adjoint.total, adjoint.layout = self._totals.pop(cell, None), cell.layout
        return adjoint

    def reaches(self, cell: Any) -> bool:
        return cell in self or cell in self._totals

    def support(self, place: Tensor) -> Tensor | None:
        """The support of the cotangent of a place, if one is known."""
        cell: Any = place.storage
        mask = self._supports.get(cell)
        if mask is None or place.dtype is not cell.dtype or not _covers(place):
            return None
        return _relaid(mask, cell.layout, place.layout)

    def _widen_support(self, place: Tensor, mask: Tensor | None) -> None:
        cell: Any = place.storage
        before = self._supports.pop(cell, None)
        if mask is None or not cell.needs_support or (before is None and self.reaches(cell)):
            return
        place = place.view(unbroadcast(place.layout))
        if cell.layout is None or place.dtype is not cell.dtype or not _covers(place):
            return
        if axes := _stretched_axes(mask.shape, place.shape):
            mask = mask.backend.reduce("max", mask, axes)
        mask = _relaid(mask.reshape(place.shape), place.layout, cell.layout)
        # A view of its own, since a checkpoint takes the memory back from the tensors that it lent.
        self._supports[cell] = mask.view(mask.layout) if before is None else before | mask

    def writable(self, place: Tensor) -> Tensor:
        """The cotangent of a place, to be changed in place."""
        self._supports.pop(place.storage, None)
        return self[place.storage].writable(place)

    def add(self, place: Tensor, g: Tensor, support: Tensor | None = None) -> None:
        cell: Any = place.storage
        if support or self._supports:
            self._widen_support(place, support and support.broadcast_to(g.shape))
        if place.layout is not cell.layout or place.dtype is not cell.dtype or cell in self:
            self[cell].add(place, g)
            return
        if g.dtype is not place.dtype or g.layout.shape != place.layout.shape:
            g = _fitted(g, place)
        total = self._totals.get(cell)
        self._totals[cell] = g if total is None else total + g

    def spread(self, places: Any, cotangents: Any) -> None:
        """Add what a rule returned to the places of its operands."""
        if type(cotangents) is not tuple and type(cotangents) is not list:
            cotangents = (cotangents,)
        for place, g in zip(places, cotangents):
            if place is None:
                continue
            if type(g) is Tensor:
                self.add(place, g)
            elif type(g) is Masked:
                self.add(place, *g)
            elif g:
                g(self.writable(place))

    def finish(self, place: Tensor | None) -> Tensor | None:
        """The cotangent of a cell's first place, before which it has no history."""
        if place is None:
            return None
        if self._supports:
            self._supports.pop(place.storage, None)
        if total := self._totals.pop(place.storage, None):
            return total
        adjoint = self.pop(place.storage, None)
        return None if adjoint is None else adjoint.take(place, True)
