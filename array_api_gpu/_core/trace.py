"""Flatten pending expressions into the program of one kernel.

A program is a tuple of steps. It describes structure and layouts, never offsets or values, so it
is the key under which a launch plan is cached. Its first steps are its results. A step is one of:

    (signature, operand, ...)             an operand is a step's number, or SCALAR
    (LOAD, dtype, layout, offset % 4)     a stored array, element by element
    (TABLE, dtype)                        a stored array, at computed positions
    (INDEX, layout)                       the position that a load with this layout would read
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from .cell import Cell
from .dtypes import DType
from .layout import Layout, compose
from .operation import POSITION
from .tensor import Table, Tensor

LOAD, TABLE, INDEX = "load", "table", "index"
SCALAR = -1

Program: TypeAlias = tuple[tuple[Any, ...], ...]
# A cell, and the dtype, layout and offset under which a launch sees it.
Node: TypeAlias = tuple[Cell, DType, Layout, int]

# Below this many elements a launch costs more than any arithmetic that it might repeat.
LAUNCH_BOUND = 1 << 16
# Tracing a part of a small cell costs as much as tracing all, so it counts for at least this.
_LEAST_SHARE = 0.2
# An expression is stored when it has been computed this much more often than its consumer.
_REPEATS = 1.5
# One that reads several times its size is stored at its second use.
_HEAVY_REPEATS = 0.5
# One that reads no more than it would write, and is shallow, gets more repeats.
_LIGHT_REPEATS, _LIGHT_DEPTH = 3.5, 24


class Trace(NamedTuple):
    program: Program
    leaves: list[Node]
    """What the LOAD and TABLE steps read, in order."""
    indices: list[Node]
    """The views behind the INDEX steps, in order."""
    scalars: list[Any]
    """The SCALAR operands, in order."""


def trace(roots: Sequence[Node], store: Callable[[Cell], None]) -> Trace:
    """The program that computes `roots`, which are distinct and have one shape.

    Views of pending cells are pushed down to the arrays that they read. Where that is impossible,
    or would repeat too much work, `store` is called to make the cell a stored one.
    """
    # A cell seen whole, which is the usual case, stands for itself: that saves hashing a tuple.
    nodes: list[Any] = []
    for root in roots:
        whole = root[2] is root[0].layout and root[1] is root[0].dtype
        nodes.append(root[0] if whole else root)
    count = len(nodes)
    numbers = dict(zip(nodes, range(count)))
    # How often each node's consumer has been computed. The caller answers for the roots.
    consumers = [math.inf] * count
    steps: list[tuple[Any, ...]] = []
    leaves, indices, scalars = [], [], []
    args: Any

    for node, consumer in zip(nodes, consumers):  # both lists grow as the walk goes
        if type(node) is Cell:
            cell, args, times = node, node.args, node.times_computed + 1
        elif type(node) is Table:
            steps.append((TABLE, node.dtype))
            leaves.append((node.cell, node.dtype, node.layout, node.offset))
            continue
        else:
            cell, dtype, layout, offset = node
            if cell.signature is not None:
                times = cell.times_computed + _share(cell, layout.size)
                args = _seen_through(cell.args, layout, offset) if dtype is cell.dtype else None
        signature = cell.signature
        if signature is not None:
            if args is None or (
                times - consumer > _HEAVY_REPEATS and is_overused(cell, times - consumer)
            ):
                store(cell)
            elif signature is not POSITION:
                cell.times_computed = times
                step: list[Any] = [signature]
                for arg in args:
                    if type(arg) is Tensor:
                        source = arg.cell
                        whole = arg.layout is source.layout and arg.dtype is source.dtype
                        arg = source if whole else (source, arg.dtype, arg.layout, arg.offset)
                    elif type(arg) is not tuple and type(arg) is not Table:
                        scalars.append(arg)
                        step.append(SCALAR)
                        continue
                    if arg not in numbers:
                        numbers[arg] = count
                        count += 1
                        nodes.append(arg)
                        consumers.append(times)
                    step.append(numbers[arg])
                steps.append(tuple(step))
                continue
        if node is cell:
            node = (cell, cell.dtype, cell.layout, 0)
        if cell.signature is POSITION:
            steps.append((INDEX, node[2]))
            indices.append(node)
        else:
            steps.append((LOAD, node[1], node[2], node[3] & 3))
            leaves.append(node)
    return Trace(tuple(steps), leaves, indices, scalars)


def loading(cell: Cell, dtype: DType, layout: Layout, offset: int) -> Trace:
    """The program that reads a view of a stored cell."""
    return Trace(((LOAD, dtype, layout, offset & 3),), [(cell, dtype, layout, offset)], [], [])


def _share(cell: Cell, launch_size: int) -> float:
    """How many times over a launch computes the cell, as far as that costs anything."""
    times = launch_size / cell.layout.size
    if cell.layout.size < LAUNCH_BOUND:
        times = max(times, _LEAST_SHARE)
    free = launch_size < LAUNCH_BOUND or cell.depth <= 2
    return min(times, 1.0) if free else times


def is_overused(cell: Cell, repeats: float) -> bool:
    """Whether to store a pending cell rather than compute it for the `repeats`-th extra time."""
    if cell.dwarfs_inputs and (cell.depth <= _LIGHT_DEPTH or cell.layout.size >= LAUNCH_BOUND):
        return False
    if cell.input_bytes > 2.5 * cell.nbytes and cell.layout.size >= LAUNCH_BOUND:
        return repeats > _HEAVY_REPEATS
    light = cell.input_bytes < 1.5 * cell.nbytes and cell.depth <= _LIGHT_DEPTH
    return repeats > (_LIGHT_REPEATS if light else _REPEATS)


def _seen_through(args: Sequence[Any], view: Layout, offset: int) -> list[Any] | None:
    """The operands of a cell as a view of that cell sees them, or None if strides cannot."""
    seen = []
    for arg in args:
        if type(arg) is Tensor:
            composed = compose(view, offset, arg.layout)
            if composed is None:
                return None
            arg = (arg.cell, arg.dtype, composed[0], arg.offset + composed[1])
        seen.append(arg)
    return seen
