"""Recursive filters, in parallel along time, and stacks of tridiagonal systems.

For a filter, each thread runs one chunk of a signal from a zero state. A scan with the powers of
the state matrix turns the chunks' last states into their true first ones, and they run again.
"""

from __future__ import annotations

import math

from .._core.dtypes import UINT32, real_of
from .._core.errors import LimitError
from .._core.tensor import Tensor
from .launch import axes, gpu_of, launch, planned, prepare
from .ordering.pieces import groups_for

_CHUNK_BITS = 7
_CHUNK = 1 << _CHUNK_BITS
_THREADS = 128
# Of each chunk, this many bytes at a time pass through workgroup memory.
_STAGED_BYTES = 64
# The levels of the scan that one launch takes.
_TILE_BITS = 8
_MOST_ELEMENTS = 1 << 31
# What a term of a sum in extended precision costs, in bytes moved.
_TERM_WORK = 8
# Small workgroups spread a modest stack of systems over the whole device.
_SYSTEMS = 32


def recurrence(x: Tensor, taps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    if x.size > _MOST_ELEMENTS:
        raise LimitError(f"a recursive filter takes up to 2^31 samples at once, got {x.size:,}")
    return _recurrence(x, taps, state)


@planned
def _recurrence(x: Tensor, taps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    gpu, stack, length = gpu_of(x), x.shape[:-1], x.shape[-1]
    sections, order = state.shape[-2:]
    rows, chunks, size = math.prod(stack), groups_for(length, _CHUNK), sections * order
    if abs(x.strides[-1]) * x.dtype.itemsize > _STAGED_BYTES // 4:
        x = x.contiguous()
    taps, state = taps.contiguous(), state.contiguous()
    y, final = gpu.empty(x.shape, x.dtype), gpu.empty(state.shape, x.dtype)
    every = taps.broadcast_to((*stack, *taps.shape[-2:]))

    def run(reads: dict[str, Tensor], writes: dict[str, Tensor], pitch: int) -> None:
        launch(
            "recurrence/chunks",
            groups_for(rows * chunks, _THREADS),
            threads=_THREADS,
            reads={"x": x, "taps": taps, **reads},
            writes=writes,
            params={
                "count": rows * chunks,
                "chunks": chunks,
                "length": length,
                "step": x.strides[-1],
                "pitch": pitch,
                "row": axes(stack, x=x.strides[:-1], taps=every.strides[:-2]),
            },
            options={
                "T": x.dtype,
                "sections": sections,
                "order": order,
                "chunk": _CHUNK,
                "width": _STAGED_BYTES // x.dtype.itemsize,
                "stores": "y" in writes,
            },
            work=x.nbytes * (2 + size // 8) * gpu.hardware.types[x.dtype].cost,
        )

    if chunks == 1:
        run({"first": state}, {"y": y, "last": final}, size)
    else:
        # Each state is a sum of two vectors, of which the second holds the rounding errors.
        states = gpu.empty((rows, chunks, 2, size), x.dtype)
        run({"first": state}, {"last": states}, size)
        _scan(states.reinterpret(real_of(x.dtype)), taps, stack)
        run({"first": states}, {"y": y, "last": final}, 2 * size)
    return y, final


def _scan(states: Tensor, taps: Tensor, stack: tuple[int, ...]) -> None:
    """Add to each chunk's state what is left of those before it, by Brent and Kung's scan."""
    gpu, (rows, chunks, _, size) = gpu_of(states), states.shape
    levels = 1
    while 1 << levels < chunks:
        levels += 1
    filters, sections = math.prod(taps.shape[:-2]), taps.shape[-2]
    options = {"T": states.dtype, "size": size, "block": size // sections}
    work = size * size * _TERM_WORK * gpu.hardware.types[states.dtype].cost
    powers = gpu.empty((*taps.shape[:-2], _CHUNK_BITS + levels, size, size, 3), states.dtype)
    launch(
        "recurrence/powers",
        filters,
        reads={"taps": taps.reinterpret(states.dtype)},
        writes={"powers": powers},
        params={"levels": _CHUNK_BITS + levels},
        options={**options, "parts": taps.dtype.itemsize // states.dtype.itemsize},
        work=filters * (_CHUNK_BITS + levels) * size * work,
    )
    every = powers.broadcast_to((*stack, *powers.shape[-4:]))
    sweep = prepare(
        "recurrence/scan",
        reads={"powers": powers},
        writes={"states": states},
        varying=("base", "levels", "tiles", "down"),
        params={"chunks": chunks, "row": axes(stack, powers=every.strides[:-4])},
        options={**options, "tile_bits": _TILE_BITS, "chunk_bits": _CHUNK_BITS},
    )
    bases = range(0, levels, _TILE_BITS)
    for down, order in enumerate((bases, bases[::-1])):
        for base in order:
            tiles, count = groups_for(chunks, 1 << (base + _TILE_BITS)), chunks // (1 << base)
            words = base, min(levels - base, _TILE_BITS), tiles, down
            sweep(rows * tiles, *words, work=rows * count * work)


@planned
def solve_tridiagonal(bands: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    gpu, stack, (size, columns) = gpu_of(b), b.shape[:-2], b.shape[-2:]
    x, singular = gpu.empty(b.shape, b.dtype), gpu.empty(stack, UINT32)
    lanes = math.prod(stack) * columns
    launch(
        "recurrence/tridiagonal",
        groups_for(lanes, _SYSTEMS),
        threads=_SYSTEMS,
        reads={"bands": bands, "b": b},
        writes={"x": x, "singular": singular, "factor": gpu.empty((size, 4, lanes), b.dtype)},
        params={
            "lanes": lanes,
            "size": size,
            "columns": columns,
            "bands": bands.strides[-2:],
            "b": b.strides[-2:],
            "stack": axes(stack, bands=bands.strides[:-2], b=b.strides[:-2]),
        },
        options={"T": b.dtype, "R": real_of(b.dtype)},
        work=16 * x.nbytes * gpu.hardware.types[b.dtype].cost,
    )
    return x, singular
