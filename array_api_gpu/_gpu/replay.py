"""Repeat an algorithm's launches without running its Python again.

A blocked factorisation takes several times longer to plan than to run. Its launches depend only
on the layouts of its operands, so the second call with the same ones is recorded, and later calls
allocate the same blocks and queue the same launches.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from .._core.cell import Cell
from .._core.dtypes import DType
from .._core.errors import OutOfMemoryError
from .._core.layout import Layout
from .._core.tensor import Tensor
from .._runtime.memory import Allocation
from .._runtime.stream import Page
from .launch import gpu_of

if TYPE_CHECKING:
    from .backend import GpuBackend

_Function = TypeVar("_Function", bound=Callable[..., Any])

MAX_TAPES = 64
_MAX_LAUNCHES = 4096
# A replay holds all of its temporaries at once, and a job that needs more is bound by the GPU.
_MAX_BYTES = 1 << 30


class _Result(NamedTuple):
    """A returned tensor, whose cell is one of a tape's `cells`."""

    cell: int
    dtype: DType
    layout: Layout
    offset: int


class _Tape(NamedTuple):
    """A recorded call. Pages are numbered: the operands', the constants', then the blocks'."""

    constants: list[weakref.ref[Cell]]
    blocks: list[int]
    """The size of each allocation."""
    launches: list[tuple[Any, ...]]
    """The arguments of `Stream.dispatch`, with the pages as numbers."""
    cells: list[tuple[int, DType, Layout, Any]]
    """The block, dtype, layout and bounds of each cell that is returned."""
    result: Any


def replayed(function: _Function) -> _Function:
    """For a function of tensors and hashable values that reads its tensors from memory, changes
    none of them, and returns new ones, in tuples if several. Its first or second is a tensor."""

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        gpu = gpu_of(arguments[0] if type(arguments[0]) is Tensor else arguments[1])
        key: list[Any] = [function, *named.items()]
        pages: list[Page] = []
        with gpu.lock:
            for x in arguments:
                if type(x) is not Tensor:
                    key.append(x)
                    continue
                if x.cell.signature is not None:
                    if x.size < x.cell.layout.size:  # the function may compute only this part
                        return function(*arguments, **named)
                    gpu.store(x.cell)
                pages += x.cell.allocation.pages
                sharing = len(pages), pages.index(pages[-1])
                key += (x.dtype, x.layout, x.offset, x.cell.dtype, x.cell.bounds, sharing)
            known = tuple(key)
            tape = gpu.tapes.get(known)
            if type(tape) is _Tape and (result := _replay(gpu, tape, pages)) is not None:
                return result
            if tape is None or type(tape) is _Tape:  # this call fills the caches of tables
                gpu.tapes.keep(known, True)
            if tape is not True or gpu.runtime.stream.log is not None:
                return function(*arguments, **named)
            result, tape = _record(gpu, functools.partial(function, *arguments, **named), pages)
            gpu.tapes.keep(known, tape or False)
            return result

    return cast(_Function, call)


def note_constant(gpu: GpuBackend, cell: Cell) -> None:
    """Tell a recording that the call reads a cached cell, which nothing ever writes."""
    if gpu.runtime.stream.log is not None:
        gpu.runtime.stream.log.append((cell,))


def _record(gpu: GpuBackend, run: Callable[[], Any], given: list[Page]) -> tuple[Any, _Tape | None]:
    """The result of a call, and its tape if it can be replayed."""
    stream, waits = gpu.runtime.stream, gpu.runtime.stream.host_syncs
    log: list[tuple[Any, ...]] = []
    stream.log = log
    try:
        result, tensors = run(), list[Tensor]()
        _rebuilt(result, Tensor, tensors.append)
        gpu.evaluate(tensors)
    finally:
        stream.log = None
    if stream.host_syncs > waits:
        return result, None

    constants = list(dict.fromkeys(entry[0] for entry in log if type(entry[0]) is Cell))
    given = given + [page for cell in constants for page in cell.allocation.pages]
    numbers = {page: number for number, page in enumerate(given)}
    log = [entry for entry in log if type(entry[0]) is not Cell]
    blocks: list[int] = []
    launches = []
    for entry in log:
        if not isinstance(entry[0], Page):
            kernel, pages, *rest = entry
            if not all(page in numbers for page in pages):
                return result, None
            launches.append((kernel, [numbers[page] for page in pages], *rest))
        elif len(entry) > 1 or entry[0] in given:  # several pages, or a table made just now
            return result, None
        elif entry[0] not in numbers:
            numbers[entry[0]] = len(given) + len(blocks)
            blocks.append(entry[0].size)
    cells = list(dict.fromkeys(x.cell for x in tensors))
    held = [numbers.get(cell.allocation.pages[0], -1) - len(given) for cell in cells]
    if min(held) < 0 or sum(blocks) > _MAX_BYTES or len(launches) > _MAX_LAUNCHES:
        return result, None
    return result, _Tape(
        list(map(weakref.ref, constants)),
        blocks,
        launches,
        [(block, cell.dtype, cell.layout, cell.bounds) for block, cell in zip(held, cells)],
        _rebuilt(
            result, Tensor, lambda x: _Result(cells.index(x.cell), x.dtype, x.layout, x.offset)
        ),
    )


def _replay(gpu: GpuBackend, tape: _Tape, given: list[Page]) -> Any:
    """The result, or None if a constant is gone or memory is too short for all the blocks."""
    for reference in tape.constants:
        if (constant := reference()) is None:
            return None
        note_constant(gpu, constant)
        given = [*given, *constant.allocation.pages]
    try:
        blocks: list[Allocation] = list(map(gpu.allocate, tape.blocks))
    except OutOfMemoryError:
        return None
    page_of = (given + [block.pages[0] for block in blocks]).__getitem__
    dispatch = gpu.runtime.stream.dispatch
    for kernel, numbers, params, groups, work, nbytes in tape.launches:
        dispatch(kernel, list(map(page_of, numbers)), params, groups, work, nbytes)
    cells = []
    for block, dtype, layout, bounds in tape.cells:
        cells.append(Cell(dtype, layout, blocks[block]))
        cells[-1].bounds = bounds
    return _rebuilt(tape.result, _Result, lambda x: Tensor(gpu, cells[x.cell], *x[1:]))


def _rebuilt(tree: Any, leaf: type, convert: Callable[[Any], Any]) -> Any:
    """Nested tuples, named ones too, with each leaf converted."""
    if type(tree) is leaf:
        return convert(tree)
    if isinstance(tree, tuple):
        return tuple.__new__(type(tree), [_rebuilt(item, leaf, convert) for item in tree])
    return tree
