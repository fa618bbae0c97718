"""A stretch of a tape whose values are computed again instead of being kept.

The calls are repeated, and the Python that made them is not. So branches, random draws and writes
come out as they did the first time.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core.compound import Compound
from .._core.tensor import Backend, Tensor, map_tensors
from .adjoint import Adjoints
from .memory import Cells, Keeper, over, whole


def tensors_in(result: Any) -> list[Tensor]:
    found: list[Tensor] = []
    map_tensors(found.append, result)
    return found


class Segment:
    def __init__(self, keep: Callable[[Tensor], Tensor]) -> None:
        self._keep: Any = keep
        self.cells = Cells()
        self._inputs: dict[Any, Tensor] = {}
        """The storages from outside, as they were when the segment first used them."""
        self._events: list[tuple[Any, Any, list[Any], list[Tensor]]] = []
        """(backend, primitive, operands, results), or (None, an IOU, [its value], [])."""
        self._last_use: dict[Any, int] = {}

    def place(self, x: Any) -> Any:
        if type(x) is not Tensor:
            return x
        if cell := self.cells.find(x.storage):
            return over(cell, x)
        place = self.cells.add(x)
        self._inputs[place.storage] = self._keep(whole(x))
        return place

    def note(self, backend: Backend, primitive: Any, places: list[Any], result: Any) -> None:
        results = [
            over(cell, x) if (cell := self.cells.find(x.storage)) else self.cells.add(x)
            for x in tensors_in(result)
        ]
        self._events.append((backend, primitive, places, results))

    def promise(self, x: Tensor) -> Tensor:
        """A tensor that will have the present value of `x` when the backward pass gets here."""
        promised = over(None, x)
        self._events.append((None, promised, [self.place(x)], []))
        return promised

    def close(self) -> None:
        self._keep = None
        while self._events and self._events[-1][0] is not None:
            self._events.pop()
        for number, (_, _, operands, results) in enumerate(self._events):
            for x in (*operands, *results):
                if type(x) is Tensor:
                    self._last_use[x.storage] = number

    def pull(self, adjoints: Adjoints) -> None:
        storages = {cell: x.storage for cell, x in self._inputs.items()}
        borrowed, keeper = set(storages), Keeper()
        for number, (backend, what, places, results) in enumerate(self._events):
            for n in () if backend is None else what.written:
                cell = places[n].storage
                if cell in borrowed:
                    borrowed.remove(cell)
                    storages[cell] = self._inputs[cell].copy().storage
                keeper.release(storages[cell])
            operands = [over(storages[x.storage], x) if type(x) is Tensor else x for x in places]
            if backend is None:
                (x,) = operands
                what.storage, what.layout, what.offset = x.storage, x.layout, x.offset
                keeper.hold(what)
            else:
                made = (
                    what(*operands) if isinstance(what, Compound) else backend.bind(what, *operands)
                )
                storages.update((a.storage, b.storage) for a, b in zip(results, tensors_in(made)))
            for x in (*places, *results):
                if type(x) is Tensor and self._last_use[x.storage] == number:
                    storages.pop(x.storage, None)

    def forget(self) -> None:
        """Drop the values that `pull` computed."""
        for backend, promised, _, _ in self._events:
            if backend is None:
                promised.storage = None


class SegmentStart:
    def __init__(self, segment: Segment) -> None:
        self._segment = segment

    def pull(self, adjoints: Adjoints) -> None:
        self._segment.forget()
