"""The order in which a reduction's terms are combined.

It follows from the input's layout alone. Whether the input is stored or fused may depend on when
the garbage collector ran, and must not change a bit of the result. `kernels/reduce/counted.wgsl`
works the same order out on the device, for a vector.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from ..._core.dtypes import DType
from ..._core.layout import Layout, Shape, common_lanes, memory_order
from ..launch import VECTORISE_FROM

THREADS = 256
# Enough threads to fill a large GPU.
FULL = 1 << 18
# A thread adds up this many steps one after another: more would lose digits, fewer would leave
# most of the time to the tree.
MOST_STEPS, LEAST_STEPS = 128, 8
ONE_PASS = 32
"""Up to this many steps take less time than the launch that would merge their chunks."""
_LINE, _LINE_TEAM = 32, 8
IN_TURN = 16
"""Up to this many terms are combined from first to last, whatever the number of rows."""


class Order(NamedTuple):
    """The names are those of `kernels/reduce/reduce.wgsl`."""

    kept: Shape
    """The axes that remain, from the slowest in memory to the fastest."""
    reduced: Shape
    width: int
    depth: int
    inner: int
    team: int
    chunk: int
    chunks: int


def lanes_of(dtype: DType) -> int:
    """How many elements make a vector."""
    return min(16 // dtype.itemsize, 4)


def order_of(layout: Layout, axes: Shape, *, positional: bool, max_lanes: int) -> Order:
    """A `positional` reduction numbers its terms, and so must take its axes as they come."""
    shape = layout.shape
    by_speed = [axis for axis in memory_order(layout) if shape[axis] > 1]
    kept = tuple(axis for axis in memory_order(layout) if axis not in axes)
    reduced = tuple(axis for axis in (sorted(by_speed) if positional else by_speed) if axis in axes)
    terms = math.prod(shape[axis] for axis in reduced)
    outputs, fastest = layout.size // terms, shape[by_speed[-1]]
    lanes = common_lanes(min(4, 1 << max_lanes.bit_length() - 1), fastest)
    if len(by_speed) == 1:
        lanes = 1 << max_lanes.bit_length() - 1  # the last step may be ragged
    elif layout.size < VECTORISE_FROM:
        lanes = 1

    width = depth = inner = 1
    if by_speed[-1] in kept:
        width = 3 if fastest == 3 <= max_lanes and layout.size >= VECTORISE_FROM else lanes
        side_by_side = by_speed[max(map(by_speed.index, reduced)) + 1 :]
        inner = math.prod(shape[axis] for axis in side_by_side) // width
        inner = inner if inner <= 2 * _LINE else _LINE
    elif by_speed[-1] == reduced[-1]:
        depth = lanes

    slots, steps = outputs // width, -(-terms // depth)
    wanted = max(steps // LEAST_STEPS, min(steps, FULL // slots), 1)
    if by_speed[-1] == reduced[-1]:
        # Threads that each read a row of their own waste most of every cache line. With more axes
        # the terms are often computed from small broadcast arrays, and a large team is only a cost.
        wanted = max(wanted, min(steps // (2 if len(by_speed) == 2 else 4), _LINE_TEAM))
    wanted = 1 if terms <= IN_TURN else wanted
    team = min(1 << wanted.bit_length() - 1, THREADS // inner)
    steps = -(-steps // team)
    chunks = min(FULL // (slots * team), steps // LEAST_STEPS) if steps > ONE_PASS else 1
    steps = min(-(-steps // max(chunks, 1)), MOST_STEPS)
    chunk = steps * team * depth
    return Order(kept, reduced, width, depth, inner, team, chunk, -(-terms // chunk))
