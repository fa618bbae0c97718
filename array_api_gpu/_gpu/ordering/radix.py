"""Stable sorts of the last axis: by counting, within a workgroup, or a launch for each digit."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np

from ..._core.dtypes import BOOL, INT64, UINT32
from ..._core.errors import LimitError
from ..._core.primitives.ordering import Range
from ..._core.tensor import Tensor
from ..compiler import Hardware
from ..launch import gpu_of, launch
from ..paging import MAX_SPAN
from .extremes import known_range, ranges
from .pieces import THREADS, bits_of, groups_for, halves, widened
from .prefix import scan

_SHORT = 96
_ITEMS = {4: 16, 8: 16}
_COUNTING_GROUPS = 512
# Up to this many runs, each tile adds up their counts sooner than a scan would.
_FEW_RUNS = 64
_SHORT_RUN, _LONGEST_RUN = 4, 256


class _Tiling(NamedTuple):
    """How `kernels/sort/rank.wgsl` divides a tile."""

    threads: int
    team: int
    items: int

    @property
    def size(self) -> int:
        return self.threads * self.items

    @property
    def digit_bits(self) -> int:
        return self.threads.bit_length() - 1


class _Keys(NamedTuple):
    """What `kernels/sort/keys.wgsl` needs, and how many digits the keys have."""

    params: dict[str, Any]
    options: dict[str, Hashable]
    passes: int


def radix_sort(x: Tensor, descending: bool, *, indices: bool) -> Tensor:
    """The indices that sort real numbers, or else the sorted numbers in a widened dtype.

    Raises `LimitError` if one kernel cannot reach a whole row and its working copies.
    """
    gpu, wide, length = gpu_of(x), widened(x.dtype), x.shape[-1]
    if length > MAX_SPAN:
        raise LimitError("too many elements for one launch")
    out = gpu.empty(x.shape, INT64 if indices else wide)
    if x.size:
        tiling = _tiling(gpu.hardware, wide.itemsize)
        keys = _keys(x, descending, tiling)
        grid, raw = (x.size // length, length), bits_of(wide)
        rows = (x.contiguous() if x.dtype is wide else x.copy(wide)).reshape(grid).reinterpret(raw)
        target = out.reshape(grid)
        _sort_in_pieces(rows, target if indices else target.reinterpret(raw), keys, tiling)
    return out


def _tiling(hardware: Hardware, itemsize: int) -> _Tiling:
    team = hardware.subgroup_size if hardware.subgroup_size in (8, 16, 32) else 16
    threads = 8 * team
    # Workgroup memory holds a word for each item, eight counters and a few more for each thread.
    room = hardware.workgroup_bytes // (4 * threads) - 12
    return _Tiling(threads, team, min(4 if hardware.software else _ITEMS[itemsize], room))


def _keys(x: Tensor, descending: bool, tiling: _Tiling) -> _Keys:
    raw = bits_of(x.dtype)
    bits, floating = 8 * raw.itemsize, x.dtype.kind == "f"
    if floating:
        params = {"flip": raw.type(descending << bits - 1)}
    else:
        low, high = _range_of(x, measure=x.dtype.itemsize == 8 and x.shape[-1] > tiling.size)
        flip, least = (-1, ~high) if descending else (0, low)
        params = {"flip": raw.type(flip % (1 << bits)), "least": raw.type(least % (1 << bits))}
        bits = max((high - low).bit_length(), 1)
    return _Keys(params, {"U": raw, "floating": floating}, groups_for(bits, tiling.digit_bits))


def _range_of(x: Tensor, *, measure: bool) -> Range:
    """Most 64-bit integers are small, and one wait costs less than their empty digits would."""
    if x.dtype is BOOL:
        return 0, 1
    if measure:
        return ranges((x,))[0]
    limits = np.iinfo(x.dtype)
    return known_range(x) or (limits.min, limits.max)


def _sort_in_pieces(x: Tensor, out: Tensor, keys: _Keys, tiling: _Tiling) -> None:
    rows, length = x.shape
    try:
        if length <= _SHORT:
            _sort_in_groups("sort/short", x, out, keys, THREADS, THREADS // length)
        elif length <= tiling.size:
            layout = {"team": tiling.team, "items": tiling.items}
            keys = keys._replace(options=keys.options | layout)
            _sort_in_groups("sort/tile", x, out, keys, tiling.threads, tiling.size // length)
        else:
            _sort_by_digits(x, out, keys, tiling)
        return
    except LimitError:
        if rows == 1:
            raise
    for part in zip(halves(x, 0), halves(out, 0)):
        _sort_in_pieces(*part, keys, tiling)


def _sort_in_groups(
    template: str, x: Tensor, out: Tensor, keys: _Keys, threads: int, group_rows: int
) -> None:
    rows, length = x.shape
    params = {"rows": rows, "length": length, "group_rows": group_rows, "passes": keys.passes}
    launch(
        template,
        groups_for(rows, group_rows),
        threads=threads,
        reads={"x": x},
        writes={"out": out},
        params=params | keys.params,
        options={**keys.options, "indices": out.dtype is INT64},
        work=x.size * 16 * (keys.passes + 1),
    )


def _sort_by_digits(x: Tensor, out: Tensor, keys: _Keys, tiling: _Tiling) -> None:
    gpu, (rows, length) = gpu_of(x), x.shape
    tiles = groups_for(length, tiling.size)
    run_length = max(min(groups_for(rows * tiles, _COUNTING_GROUPS), tiles, _LONGEST_RUN), 1)
    if tiles <= _FEW_RUNS * _SHORT_RUN:
        run_length = max(run_length, groups_for(tiles, _FEW_RUNS))
    runs = groups_for(tiles, run_length)
    in_run = gpu.empty((rows, tiles, tiling.threads), UINT32)
    of_runs = gpu.empty((rows, runs, tiling.threads), UINT32)
    params = {"last": length - 1, "tiles": tiles, "runs": runs, "run_length": run_length}
    params |= {"scanned": int(runs > _FEW_RUNS), **keys.params}
    options = {**keys.options, "team": tiling.team, "items": tiling.items}

    reads = {"x": x}
    for number in range(keys.passes):
        params["shift"] = number * tiling.digit_bits
        launch(
            "sort/count",
            rows * runs,
            threads=tiling.threads,
            reads={"x": reads["x"]},
            writes={"in_run": in_run, "of_runs": of_runs},
            params=params,
            options=options,
        )
        counts = scan("sum", of_runs, 1, UINT32, initial=False) if params["scanned"] else of_runs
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
            threads=tiling.threads,
            reads={**reads, "in_run": in_run, "of_runs": counts},
            writes=writes,
            params=params,
            options={**options, "indices": indices, "keeps_keys": "out" in writes},
        )
        reads = {_NEXT[name]: tensor for name, tensor in writes.items()}


_NEXT = {"out": "x", "out_indices": "indices"}
