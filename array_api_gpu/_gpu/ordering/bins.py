"""Sums into few slots without a sort: a table for each chunk of the values, then their sum."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ..._core.dtypes import DType, real_of
from ..._core.tensor import Tensor
from ..hardware import Hardware
from ..launch import axes, gpu_of, launch
from ..paging import MAX_SPAN
from .pieces import THREADS, groups_for, widened

# A smaller table lets more workgroups run at once.
_SMALL_TABLE = 1024
_MAX_COLUMNS = 32
# Each band of slots reads all of the values again.
_MAX_SLOT_BANDS = 4
_GROUPS = 1024
# These bound how many terms are added one after another, and so the rounding error.
_MAX_TURNS, _CHUNKS_PER_THREAD, _MAX_CHUNKS = 64, 16, 64 * THREADS
# What the sort costs for its launches and for each key, where a value sent to a table costs one.
_SORT_LAUNCHES, _SORT_KEY = 1 << 22, 6


class Tables(NamedTuple):
    """How workgroups share the work. Each takes a chunk of rows, and bands of slots and columns."""

    threads: int
    cells: int
    chunks: int
    turns: int
    slot_bands: int
    band_slots: int
    column_bands: int
    band_columns: int


def plan_tables(values: Tensor, slots: int) -> Tables | None:
    """For adding the rows of `values` to that many slots, or None where a sort would be faster."""
    hardware = gpu_of(values).hardware
    terms, width = values.shape[0], math.prod(values.shape[1:])
    threads, cells = _workgroup(hardware, widened(values.dtype))
    if not 0 < slots <= _MAX_SLOT_BANDS * cells:
        return None
    if slots * width <= _SMALL_TABLE:
        cells = min(cells, _SMALL_TABLE)
    column_bands = groups_for(width, min(max(cells // slots, 1), _MAX_COLUMNS))
    slot_bands = groups_for(slots, cells)
    band_slots, band_columns = groups_for(slots, slot_bands), groups_for(width, column_bands)

    launches = _SORT_LAUNCHES >> 6 if hardware.software else _SORT_LAUNCHES
    if (terms * slot_bands + slots) * width > launches + terms * _SORT_KEY + values.size // 4:
        return None

    all_turns = groups_for(terms, threads // band_columns)
    # A chunk should hold as many values as its table has cells, even if that leaves cores idle.
    least = groups_for(band_slots * band_columns * slot_bands, threads)
    turns = max(groups_for(all_turns * slot_bands * column_bands, _GROUPS), least)
    turns = min(turns, all_turns, _MAX_TURNS)
    chunks = groups_for(all_turns, turns)
    if chunks > _MAX_CHUNKS or max(chunks * slots * width, values.size) > MAX_SPAN:
        return None
    return Tables(threads, cells, chunks, turns, slot_bands, band_slots, column_bands, band_columns)


def _workgroup(hardware: Hardware, dtype: DType) -> tuple[int, int]:
    """How many threads a workgroup has, and how many cells fit beside their masks and values."""
    # The masks grow as the square of the threads.
    threads = THREADS if hardware.workgroup_bytes >= 1 << 15 else THREADS // 2
    room = hardware.workgroup_bytes - threads // 8 * (threads + 4) - threads * dtype.itemsize
    return threads, room // (dtype.itemsize + 4) // 32 * 32


def add_by_tables(
    target: Tensor, slots: Tensor, values: Tensor, tables: Tables, *, fresh: bool = False
) -> None:
    """Add each slice of `values` to its slot. A `fresh` target is taken to hold zeros.

    Raises `LimitError`, and changes nothing, if a kernel cannot reach all of its arrays.
    """
    dtype, width = widened(target.dtype), math.prod(values.shape[1:])
    partials = gpu_of(target).empty((tables.chunks, target.size), dtype)
    cost = gpu_of(target).hardware.types[dtype].cost
    launch(
        "index/bins",
        tables.chunks * tables.slot_bands * tables.column_bands,
        threads=tables.threads,
        reads={"slots": slots, "values": values},
        writes={"partials": partials},
        params={
            "terms": slots.size,
            "slots": target.size // width,
            "width": width,
            "step": values.strides[0],
            "turns": tables.turns,
            "slot_bands": tables.slot_bands,
            "band_slots": tables.band_slots,
            "column_bands": tables.column_bands,
            "band_columns": tables.band_columns,
            "slice": axes(values.shape[1:], values=values.strides[1:]),
            "nothing": _nothing(dtype),
        },
        options={"S": target.dtype, "T": dtype, "I": slots.dtype, "cells": tables.cells},
        work=(64 + 4 * cost) * values.size * tables.slot_bands + partials.nbytes,
    )
    merge_tables(target, partials, fresh=fresh)


def merge_tables(target: Tensor, partials: Tensor, *, fresh: bool) -> None:
    """Add every row of `partials` to the elements of `target`, taken in row-major order."""
    chunks, dtype, team = partials.shape[0], partials.dtype, 1
    while team < THREADS and team * _CHUNKS_PER_THREAD < chunks:
        team *= 2
    launch(
        "index/merge_bins",
        groups_for(target.size, THREADS // team),
        reads={"partials": partials},
        writes={"out": target},
        params={
            "chunks": chunks,
            "cells": target.size,
            "team": team,
            "cell": axes(target.shape, out=target.strides),
            "nothing": _nothing(dtype),
        },
        options={"S": target.dtype, "T": dtype, "R": real_of(dtype), "fresh": fresh},
        work=(32 + gpu_of(target).hardware.types[dtype].cost) * partials.size,
    )


def _nothing(dtype: DType) -> Any:
    """What leaves every value as it is when added to it. For floats that is -0."""
    return -dtype.type(0) if dtype.kind in "fc" else dtype.type(0)
