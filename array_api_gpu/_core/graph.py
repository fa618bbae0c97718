"""Deferred elementwise work: when expressions are built, when they run, and what a write does."""

from __future__ import annotations

import abc
import contextlib
import threading
import weakref
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Any

from .backend import Backend
from .cell import Cell, prune, still_pending
from .cut import choose_cut, choose_loop_cut, pending_above, pending_below
from .dtypes import INT64, DType
from .errors import OutOfMemoryError
from .layout import Layout, Shape, contiguous, gaps, may_overlap, memory_order, permuted
from .operation import GATHER, POSITION, Signature
from .tensor import Table, Tensor
from .trace import INDEX, LOAD, TABLE, Program, Trace, is_overused, loading, trace

MAX_COST = 400
"""The most work in one kernel, in additions."""
_MAX_STEPS = 320
# An expression this long is taken for a loop, and its past is run.
_LOOP_LENGTH = 96
_MOST_DEFERRED_LENGTH = 32
_REVIEW_EVERY = 256
_MAX_BYTES = 1 << 44
# Below this, copying a whole cell is cheaper than launching a copy for each gap around a write.
_WORTH_SPARING = 1 << 20
_FIRST = itemgetter(0)


class DeferringBackend(Backend):
    """A back end that fuses elementwise work. A subclass supplies memory and runs programs."""

    movable = True
    """Whether a cell may be given a new allocation when it is written."""

    def __init__(self, costs: dict[Any, int], max_arrays: int) -> None:
        self.lock = threading.RLock()
        self.costs = costs
        costs.update(dict.fromkeys((LOAD, TABLE, INDEX), 0))
        self.max_arrays = max_arrays
        self.memory_grew = False
        self._young: list[weakref.ref[Cell]] = []
        self._old: list[weakref.ref[Cell]] = []
        self._next_review = _REVIEW_EVERY

    @abc.abstractmethod
    def allocate(self, nbytes: int) -> Any:
        """New memory. Sets `memory_grew` each time that the use of memory has grown by much."""

    @abc.abstractmethod
    def run(self, traced: Trace, targets: Sequence[tuple[Any, DType, Layout, int]]) -> None:
        """Write a program's results to views of allocations."""

    def store_directly(self, cell: Cell) -> bool:
        """A subclass may store a simple cell without tracing it, and then returns True."""
        return False

    # Building expressions

    def empty(self, shape: Shape, dtype: DType) -> Tensor:
        cell = Cell(dtype, contiguous(shape))
        with self.lock:
            cell.allocation = self.allocate(cell.nbytes)
        return Tensor(self, cell, dtype, cell.layout)

    def arange(self, size: int) -> Tensor:
        layout = contiguous((size,))
        positions = self.map(POSITION, (), layout, layout)
        positions.cell.bounds = (0, size - 1)
        return positions

    def gather(self, source: Tensor, positions: Tensor) -> Tensor:
        if source.cell.signature is not None:
            self.evaluate((source,))
        table = Table(self, source.cell, source.dtype, source.layout, source.offset)
        layout = contiguous(positions.layout.shape)
        signature = GATHER.typed((source.dtype, INT64), source.dtype)
        return self.map(signature, (table, positions), layout, layout)

    def map(
        self, signature: Signature, args: Sequence[Any], storage: Layout, result: Layout
    ) -> Tensor:
        # This is the cost of every elementwise call, so it takes no lock: it only appends to lists.
        cell = Cell(signature.output, storage, None, signature, args)
        if not 0 < cell.nbytes < _MAX_BYTES:
            with self.lock:
                cell.fill(self.allocate(cell.nbytes))  # nothing, or an error
            return Tensor(self, cell, cell.dtype, result)
        reference = weakref.ref(cell)
        depth, length, input_bytes, previous = -1, 0, 0, None
        for arg in args:
            if isinstance(arg, Tensor) and arg is not previous:
                previous, source = arg, arg.cell
                source.readers.append(reference)
                if not len(source.readers) & 63:
                    self._prune_readers(source)
                if source.signature is not None:
                    input_bytes += source.input_bytes
                    if source.depth > depth:
                        depth = source.depth
                    if source.length > length:
                        length = source.length
                else:
                    viewed = arg.layout.size * arg.dtype.itemsize
                    input_bytes += viewed if viewed < source.nbytes else source.nbytes
                    if depth < 0:
                        depth = 0
        if depth >= 0:  # a constant keeps depth 0 and holds no memory
            cell.depth = depth + self.costs[signature]
            cell.length = length + 1
            cell.input_bytes = input_bytes if input_bytes < _MAX_BYTES else _MAX_BYTES
            self._young.append(reference)
            if length == _LOOP_LENGTH or depth > MAX_COST:
                self._shorten(cell)
            if len(self._young) > self._next_review or self.memory_grew:
                self._review()
        return Tensor(self, cell, cell.dtype, result)

    def _prune_readers(self, cell: Cell) -> None:
        count = len(cell.readers)
        if not count & (count - 1):  # seldom enough for a long list of live readers
            with self.lock:
                prune(cell.readers)

    def _shorten(self, newest: Cell) -> None:
        """Run the older part of an expression that has grown long or costly."""
        with self.lock:
            self._store_and_measure(choose_loop_cut(newest))
            if newest.depth > MAX_COST and newest.signature is not None:
                self._cut([newest], unless_single=True)

    def _review(self) -> None:
        """Keep the list of pending cells, and the memory that they hold, within bounds."""
        with self.lock:
            if self.memory_grew:
                self._release_held_memory()
            prune(self._young)
            self._next_review = 2 * len(self._young) + _REVIEW_EVERY

    def _release_held_memory(self) -> None:
        """Store the expressions that have waited while memory grew twice: they may hold inputs
        that nobody else wants."""
        old, self._old, self._young = self._old, self._young, []
        with contextlib.suppress(OutOfMemoryError):  # nobody has asked for these yet
            for cell in still_pending(old):
                if not cell.dwarfs_inputs:
                    self.store(cell)
        self.memory_grew = False

    # Running them

    def evaluate(self, tensors: Iterable[Tensor]) -> None:
        cells = []
        with self.lock:
            for tensor in tensors:
                if tensor.cell.signature is not None:
                    cells.append(tensor.cell)
            if len(cells) == 1:
                self.store(cells[0])
            elif cells:
                self._store_all(cells)

    def store(self, *cells: Cell) -> None:
        """Compute distinct pending cells of one shape, in one kernel if they fit."""
        if len(cells) == 1 and self.store_directly(cells[0]):
            return
        roots = [(cell, cell.dtype, cell.layout, 0) for cell in cells]
        traced = trace(roots, self.store)
        while not self._fits(traced, len(cells), MAX_COST):
            if not self._cut(cells, unless_single=True):
                break
            cells = tuple(cell for cell in cells if cell.signature is not None)
            if not cells:
                return
            traced = trace([(cell, cell.dtype, cell.layout, 0) for cell in cells], self.store)
        targets = [(self.allocate(cell.nbytes), cell.dtype, cell.layout, 0) for cell in cells]
        self.run(traced, targets)
        for cell, target in zip(cells, targets):
            cell.fill(target[0])

    def _store_all(self, cells: Iterable[Cell]) -> None:
        by_shape: dict[Shape, list[Cell]] = {}
        for cell in dict.fromkeys(cells):
            by_shape.setdefault(cell.layout.shape, []).append(cell)
        most = self.max_arrays // 2
        for group in by_shape.values():
            for start in range(0, len(group), most):
                batch = [cell for cell in group[start : start + most] if cell.signature is not None]
                if batch:
                    self.store(*batch)

    def fuse(self, tensor: Tensor, *, outputs: int = 1, max_cost: int = MAX_COST) -> Trace:
        """The program that computes `tensor` inside a kernel that binds `outputs` more arrays."""
        cell = tensor.cell
        if cell.signature is not None and is_overused(cell, cell.times_computed):
            self.store(cell)
        if cell.signature is None:
            return loading(cell, tensor.dtype, tensor.layout, tensor.offset)
        root = [(cell, tensor.dtype, tensor.layout, tensor.offset)]
        traced = trace(root, self.store)
        while cell.signature is not None and not self._fits(traced, outputs, max_cost):
            self._cut([cell], max_cost=max_cost)
            traced = trace(root, self.store)
        return traced

    def _fits(self, traced: Trace, outputs: int, max_cost: int) -> bool:
        fits = len(traced.leaves) + outputs <= self.max_arrays and len(traced.program) <= _MAX_STEPS
        return fits and self.cost_of(traced.program) <= max_cost

    def cost_of(self, program: Program) -> int:
        return sum(map(self.costs.__getitem__, map(_FIRST, program)))

    def _cut(
        self, roots: Iterable[Cell], *, max_cost: int = MAX_COST, unless_single: bool = False
    ) -> bool:
        """Store an early part of an expression. Returns whether anything was stored."""
        cells = pending_below(roots)
        if unless_single and len(cells) == 1:
            return False
        chosen = choose_cut(cells, self.costs, max_cost, self.max_arrays)
        while cells:
            cells.pop().times_computed = 0.0  # the trace that did not fit computed nothing
        self._store_and_measure(chosen)
        return True

    def _store_and_measure(self, cut: list[Cell]) -> None:
        """Store some cells, and update the figures of the expressions that are built on them."""
        self._store_all(cut)
        for cell in pending_above(cut):
            if cell.signature is not None:
                depth = length = input_bytes = 0
                for arg in cell.args:
                    if isinstance(arg, Tensor) and arg.cell.signature is None:
                        input_bytes += min(arg.nbytes, arg.cell.nbytes)
                    elif isinstance(arg, Tensor):
                        depth = max(depth, arg.cell.depth)
                        length = max(length, arg.cell.length)
                        input_bytes += arg.cell.input_bytes
                cell.depth = depth + self.costs[cell.signature]
                cell.length = length + 1
                cell.input_bytes = min(input_bytes, _MAX_BYTES)
                cell.times_computed = 0.0

    # Writing

    def assign(self, target: Tensor, value: Tensor, *, consume: bool = False) -> None:
        cell, layout = target.cell, target.layout
        if not layout.size or _same_view(target, value):
            return
        with self.lock:
            cell.bounds = None
            if not layout.is_contiguous:
                order = memory_order(layout)
                target = target.view(permuted(layout, order))
                value = value.view(permuted(value.layout, order))
            if cell.signature is not None and self._write_deferred(target, value):
                return
            if cell.signature is not None:
                self.store(cell)
            spared = value.cell if consume else None
            readers = [reader for reader in still_pending(cell.readers) if reader is not spared]
            if readers and self._should_move(cell, readers):
                del readers
                self._write_moved(target, value)
                return
            if readers:
                del readers
                if value.cell.depth and value.nbytes >= value.cell.nbytes:
                    self.evaluate((value,))
                self._store_readers(cell, spared)
            traced = self.fuse(value)
            if _reads_what_it_overwrites(traced, target):
                value = value.copy()
                self.evaluate((value,))
                traced = self.fuse(value)
            self.run(traced, [(cell.allocation, target.dtype, target.layout, target.offset)])
            cell.readers.clear()

    def _write_deferred(self, target: Tensor, value: Tensor) -> bool:
        """Replace the expression of a pending cell, if the write covers all of it.

        A longer run of writes is given memory, so that it goes on in place as its author meant.
        """
        cell, layout = target.cell, target.layout
        whole = layout.is_contiguous and layout.size == cell.layout.size
        if not whole or target.dtype is not cell.dtype or cell.length > _MOST_DEFERRED_LENGTH:
            return False
        written = value.reshape(cell.layout.shape).copy(cell.dtype).cell
        if cell.signature is None or written.signature is None:  # building it ran them
            return False
        before = Cell(cell.dtype, cell.layout)
        before.take_over(cell)
        self._redirect_readers(cell, before)
        cell.take_over(written)
        self._young.append(weakref.ref(cell))
        return True

    def prepare_write(self, cell: Cell) -> None:
        """Make a cell stored and read by no pending expression, so that a kernel may change it."""
        cell.bounds = None
        if cell.signature is not None:
            self.store(cell)
        if cell.readers:
            if self._should_move(cell, list(still_pending(cell.readers))):
                self._write_moved(Tensor(self, cell, cell.dtype, contiguous((0,))), None)
            else:
                self._store_readers(cell, None)
            cell.readers.clear()

    def _should_move(self, cell: Cell, readers: list[Cell]) -> bool:
        return self.movable and 0 < cell.nbytes <= 2 * sum(reader.nbytes for reader in readers)

    def _store_readers(self, cell: Cell, spared: Cell | None) -> None:
        for reader in still_pending(cell.readers):
            if reader is not spared:
                self.store(reader)

    def _write_moved(self, target: Tensor, value: Tensor | None) -> None:
        """Write into a fresh allocation, and leave the old one to the expressions that read it.

        Those usually die unstored, as the right side of `u[1:-1] = u[2:] + u[:-2]` does.
        """
        cell = target.cell
        fresh = self.allocate(cell.nbytes)
        kept = None
        if value is not None and target.dtype is cell.dtype:
            large = cell.nbytes >= _WORTH_SPARING and 2 * target.size >= cell.layout.size
            if large or target.size == cell.layout.size:
                kept = gaps(target.layout, target.offset, cell.layout.size)
        for layout, offset in [(cell.layout, 0)] if kept is None else kept:
            source = loading(cell, cell.dtype, layout, offset)
            self.run(source, [(fresh, cell.dtype, layout, offset)])
        if value is not None:
            self.run(self.fuse(value), [(fresh, target.dtype, target.layout, target.offset)])

        self._redirect_readers(cell, Cell(cell.dtype, cell.layout, cell.allocation))
        cell.allocation = fresh

    def _redirect_readers(self, cell: Cell, before: Cell) -> None:
        for reader in still_pending(cell.readers):
            reader.args = [
                type(arg)(self, before, arg.dtype, arg.layout, arg.offset)
                if isinstance(arg, Tensor) and arg.cell is cell
                else arg
                for arg in reader.args
            ]
        before.readers, cell.readers = cell.readers, []


def _same_view(a: Tensor, b: Tensor) -> bool:
    return (
        a.cell is b.cell and a.offset == b.offset and a.dtype is b.dtype and a.strides == b.strides
    )


def _reads_what_it_overwrites(traced: Trace, target: Tensor) -> bool:
    """Whether one thread might read an element that another one writes."""
    if target.cell not in map(_FIRST, traced.leaves):
        return False
    kinds = [step[0] for step in traced.program if step[0] in (LOAD, TABLE)]
    for kind, (cell, dtype, layout, offset) in zip(kinds, traced.leaves):
        if cell is not target.cell:
            continue
        if dtype.itemsize != target.dtype.itemsize:
            return True
        in_step = kind == LOAD and offset == target.offset and layout.strides == target.strides
        if not in_step and may_overlap(target.layout, layout, offset - target.offset):
            return True
    return False
