"""A stretch of a tape whose values are computed again instead of being kept.

The calls are repeated, and the Python that made them is not. So branches, random draws and writes
come out as they did the first time.

A storage from outside the stretch starts as *external*: the views that are read of it are kept, and
writes to it are not repeated. Once those views add up to a good part of it, it is kept whole and
its writes are repeated too. So a step that touches two rows costs two rows, and a loop that sweeps
an array in place costs one copy of it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.accumulation import ScatterAdd
from .._core.operation import GATHER, Signature
from .._core.primitives import Assign, Reduce, Scatter, Select
from .._core.storage import Storage
from .._core.tensor import Backend, Tensor, tensors_in
from .adjoint import Adjoints
from .memory import Cells, Keeper, over, unbroadcast, whole

_SMALL_SHARE = 1 / 4
"""How much of an external storage may be kept in pieces."""


class _Kept(NamedTuple):
    """An operand whose value is kept, and not computed again."""

    value: Tensor


class _Pieces:
    """What is kept of an external storage."""

    def __init__(self) -> None:
        self.nbytes = 0
        self.current: dict[Any, _Kept] = {}
        """The views that were read since the last write."""


def _is_gather(primitive: Any) -> bool:
    return type(primitive) is Signature and primitive.op is GATHER


def _storage_like(place: Tensor, x: Tensor) -> Storage:
    """A storage that holds `x` at `place`. A kept piece is packed, which may reorder a result."""
    if x.strides == place.strides and x.offset == place.offset:
        return x.storage
    storage = x.backend.empty(whole(place).shape, whole(place).dtype).storage
    over(storage, place).assign(x)
    return storage


class Segment:
    def __init__(self, keep: Callable[[Tensor], Tensor]) -> None:
        self._keep: Any = keep
        self._cells = Cells()
        self._external = Cells()
        self._pieces: dict[Any, _Pieces] = {}
        self._inputs: dict[Any, Tensor] = {}
        """The storages from outside, as they were when the segment began to follow them."""
        self._events: list[tuple[Any, Any, list[Any], list[Tensor]]] = []
        """(backend, primitive, operands, results), or (None, an IOU, [its value], [])."""
        self._last_use: dict[Any, int] = {}

    def record(
        self, backend: Backend, primitive: Any, operands: tuple[Any, ...], run: Callable[[], Any]
    ) -> Any:
        """Make a call by `run`, and note it if it must be repeated."""
        first, kind, gathers = operands[0], type(primitive), _is_gather(primitive)
        external = type(first) is Tensor and not self._cells.find(first.storage)
        if external and kind in (Assign, Scatter, ScatterAdd):
            self._pieces_of(first).current.clear()
            return run()
        # A gather's positions count in the strides of its source, which a piece would not keep.
        entire = (0,) if gathers else primitive.written
        extracts = external and (gathers or kind in (Select, Reduce))
        if extracts:
            result = run()
            if result.nbytes <= self._allowance(first):  # it costs less to keep than its source
                self._pieces_of(first).nbytes += result.nbytes
                return result
        for n in entire:
            self._follow(operands[n])
        places = [self._place(x) for x in operands]
        if not extracts:
            result = run()
        self._note(backend, primitive, places, result)
        return result

    def disown(self, storage: Storage) -> None:
        """Forget what is known of a storage that is about to change unseen."""
        self._cells.pop(id(storage), None)
        self._external.pop(id(storage), None)

    def _pieces_of(self, x: Tensor) -> _Pieces:
        cell = self._external.find(x.storage) or self._external.add(x).storage
        return self._pieces.setdefault(cell, _Pieces())

    def _allowance(self, x: Tensor) -> float:
        """How many more bytes of an external storage may be kept in pieces."""
        return x.storage.nbytes * _SMALL_SHARE - self._pieces_of(x).nbytes

    def _follow(self, x: Tensor) -> Tensor:
        """The place of `x`, whose storage is kept whole if it was external."""
        if cell := self._cells.find(x.storage):
            return over(cell, x)
        place = self._cells.add(x)
        self._inputs[place.storage] = self._keep(whole(x))
        return place

    def _place(self, x: Any) -> Any:
        if type(x) is not Tensor:
            return x
        if self._cells.find(x.storage):
            return self._follow(x)
        pieces, key = self._pieces_of(x), (x.dtype, x.layout, x.offset)
        if key not in pieces.current:
            nbytes = unbroadcast(x.layout).size * x.dtype.itemsize
            if nbytes > self._allowance(x):
                return self._follow(x)
            pieces.nbytes += nbytes
            pieces.current[key] = _Kept(self._keep(x))
        return pieces.current[key]

    def _note(self, backend: Backend, primitive: Any, places: list[Any], result: Any) -> None:
        results = [
            over(cell, x) if (cell := self._cells.find(x.storage)) else self._cells.add(x)
            for x in tensors_in(result)
        ]
        self._events.append((backend, primitive, places, results))

    def promise(self, x: Tensor) -> Tensor:
        """A tensor that will have the present value of `x` when the backward pass gets here."""
        if type(place := self._place(x)) is _Kept:
            return place.value
        promised = over(None, x)
        self._events.append((None, promised, [place], []))
        return promised

    def close(self) -> None:
        self._keep = None
        self._pieces.clear()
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
            operands = [x.value if type(x) is _Kept else x for x in operands]
            if backend is None:
                (x,) = operands
                what.storage, what.layout, what.offset = x.storage, x.layout, x.offset
                keeper.hold(what)
            else:
                made = backend.bind(what, *operands)
                for place, x in zip(results, tensors_in(made)):
                    storages[place.storage] = _storage_like(place, x)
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
