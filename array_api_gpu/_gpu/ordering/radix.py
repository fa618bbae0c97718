"""Stable sorts of the last axis: by counting, within a workgroup, or a launch for each digit."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import BOOL, INT64, UINT32
from ..._core.errors import LimitError
from ..._core.primitives import Range
from ..._core.tensor import Tensor
from ..hardware import Hardware
from ..launch import gpu_of, launch, planned
from ..paging import MAX_SPAN
from .pieces import THREADS, bits_of, groups_for, halves, widened
from .scan import scan

_SHORT = 96
_ITEMS = 16
_DIGIT_BITS = 8
# Tests reverse the lanes, to act as hardware that serves atomics in another order.
_LANE_FLIP = 0
_COUNTING_GROUPS = 512
# Up to this many runs, each tile adds up their counts sooner than a scan would.
_FEW_RUNS = 64
_SHORT_RUN, _LONGEST_RUN = 4, 256


class _Keys(NamedTuple):
    """What the kernels need to make and rank keys, and how many digits the keys have."""

    params: dict[str, Any]
    options: dict[str, Hashable]
    passes: int


def radix_sort(x: Tensor, descending: bool, *, indices: bool) -> Tensor:
    """The indices that sort real numbers, or else the sorted numbers in a widened dtype.

    Raises `LimitError` if one kernel cannot reach a whole row and its working copies.
    """
    if x.shape[-1] > MAX_SPAN:
        raise LimitError("too many elements for one launch")
    bounds = None if x.dtype.kind == "f" or not x.size else _range_of(x)
    return _radix_sort(x, descending, indices, bounds)


@planned
def _radix_sort(x: Tensor, descending: bool, indices: bool, bounds: Range | None) -> Tensor:
    gpu, wide, length = gpu_of(x), widened(x.dtype), x.shape[-1]
    out = gpu.empty(x.shape, INT64 if indices else wide)
    if x.size:
        items = _items(gpu.hardware)
        keys = _keys(x, descending, items, bounds)
        grid, raw = (x.size // length, length), bits_of(wide)
        rows = (x.contiguous() if x.dtype is wide else x.copy(wide)).reshape(grid).reinterpret(raw)
        target = out.reshape(grid)
        _sort_in_pieces(rows, target if indices else target.reinterpret(raw), keys, items)
    return out


def _items(hardware: Hardware) -> int:
    """How many elements of a tile each thread takes."""
    # Workgroup memory holds a word for each, eight counters and a few more for each thread.
    room = hardware.workgroup_bytes // (4 * THREADS) - 11
    return min(4 if hardware.software else _ITEMS, room)


def _keys(x: Tensor, descending: bool, items: int, bounds: Range | None) -> _Keys:
    raw = bits_of(x.dtype)
    bits, floating = 8 * raw.itemsize, x.dtype.kind == "f"
    if bounds is None:
        params = {"flip": raw.type(descending << bits - 1)}
    else:
        low, high = bounds
        flip, least = (-1, ~high) if descending else (0, low)
        params = {"flip": raw.type(flip % (1 << bits)), "least": raw.type(least % (1 << bits))}
        bits = max((high - low).bit_length(), 1)
    options = {"U": raw, "floating": floating, "items": items, "lane_flip": _LANE_FLIP}
    return _Keys(params, options, groups_for(bits, _DIGIT_BITS))


def _range_of(x: Tensor) -> Range:
    """A range of the values, widened to whole digits so that few plans serve all data."""
    if x.dtype is BOOL:
        return 0, 1
    limits = np.iinfo(x.dtype)
    # Most 64-bit integers are small, and one wait costs less than their empty digits would.
    measure = x.dtype.itemsize == 8 and x.shape[-1] > _items(gpu_of(x).hardware) * THREADS
    low, high = x.backend.ranges((x,))[0] if measure else x.bounds or (limits.min, limits.max)
    reach = 1 << _DIGIT_BITS * groups_for(max((high - low).bit_length(), 1), _DIGIT_BITS)
    low = next(start for start in (0, -reach // 2, low) if start <= low and high < start + reach)
    return max(low, limits.min), min(low + reach - 1, limits.max)


def _sort_in_pieces(x: Tensor, out: Tensor, keys: _Keys, items: int) -> None:
    rows, length = x.shape
    try:
        if length <= _SHORT:
            _sort_in_groups("sort/short", x, out, keys, THREADS // length)
        elif length <= items * THREADS:
            _sort_in_groups("sort/tile", x, out, keys, items * THREADS // length)
        else:
            _sort_by_digits(x, out, keys, items)
        return
    except LimitError:
        if rows == 1:
            raise
    for part in zip(halves(x, 0), halves(out, 0)):
        _sort_in_pieces(*part, keys, items)


def _sort_in_groups(template: str, x: Tensor, out: Tensor, keys: _Keys, group_rows: int) -> None:
    rows, length = x.shape
    params = {"rows": rows, "length": length, "group_rows": group_rows, "passes": keys.passes}
    launch(
        template,
        groups_for(rows, group_rows),
        reads={"x": x},
        writes={"out": out},
        params=params | keys.params,
        options={**keys.options, "indices": out.dtype is INT64},
        work=x.size * 16 * (keys.passes + 1),
    )


def _sort_by_digits(x: Tensor, out: Tensor, keys: _Keys, items: int) -> None:
    gpu, (rows, length) = gpu_of(x), x.shape
    tiles = groups_for(length, items * THREADS)
    run_length = max(min(groups_for(rows * tiles, _COUNTING_GROUPS), tiles, _LONGEST_RUN), 1)
    if tiles <= _FEW_RUNS * _SHORT_RUN:
        run_length = max(run_length, groups_for(tiles, _FEW_RUNS))
    runs = groups_for(tiles, run_length)
    in_run = gpu.empty((rows, tiles, THREADS), UINT32)
    of_runs = gpu.empty((rows, runs, THREADS), UINT32)
    params = {"last": length - 1, "tiles": tiles, "runs": runs, "run_length": run_length}
    params |= {"scanned": int(runs > _FEW_RUNS), **keys.params}

    reads = {"x": x}
    for number in range(keys.passes):
        params["shift"] = number * _DIGIT_BITS
        launch(
            "sort/count",
            rows * runs,
            reads={"x": reads["x"]},
            writes={"in_run": in_run, "of_runs": of_runs},
            params=params,
            options=keys.options,
        )
        counts = scan(of_runs, "sum", 1, UINT32) if params["scanned"] else of_runs
        remaining = keys.passes - 1 - number
        if out.dtype is not INT64:
            # Going to and fro, so as to end in `out`.
            indices, writes = None, {"out": gpu.empty(x.shape, x.dtype) if remaining % 2 else out}
        else:
            indices, writes = "given" if number else "new", {"out_indices": out}
            if remaining:
                writes = {
                    "out": gpu.empty(x.shape, x.dtype),
                    "out_indices": gpu.empty(x.shape, UINT32),
                }
        launch(
            "sort/distribute",
            rows * tiles,
            reads={**reads, "in_run": in_run, "of_runs": counts},
            writes=writes,
            params=params,
            options={**keys.options, "indices": indices, "keeps_keys": "out" in writes},
        )
        reads = {_NEXT[name]: tensor for name, tensor in writes.items()}


_NEXT = {"out": "x", "out_indices": "indices"}
