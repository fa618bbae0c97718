"""The derivatives of reductions, products, indexing, sorting and Fourier transforms."""

from __future__ import annotations

import math
from typing import Any

from .._core import ops, primitives as p
from .._core.accumulation import ScatterAdd
from .._core.dtypes import INT64, accumulator_of
from .._core.errors import needs_values
from .._core.guarded import Guarded
from .._core.layout import inverse
from .._core.operation import GATHER
from .._core.tensor import Tensor, apply, where
from .adjoint import Masked, add_at, repeats
from .algebra import adjoint, equal, product, products_before, products_of_others, total, with_axes
from .rules import ALL, RESULT, Call, constant, missing, refuse, rule

constant("it has no operands", p.Empty)
constant("its result is integers", p.Argsort, p.Nonzero, p.Search)
constant("the tape undoes it by itself", p.Assign)


@rule(p.Matmul, needs={0: [1], 1: [0]})
def _matmul(call: Call, g: Tensor, a: Tensor, b: Tensor) -> Any:
    return call.wants(0) and product(g, adjoint(b)), call.wants(1) and product(adjoint(a), g)


# Reductions and scans


def _reduce_needs(reduce: p.Reduce) -> tuple[int, ...]:
    return {"sum": (), "min": (0, RESULT), "max": (0, RESULT)}.get(reduce.kind, (0,))


@rule(p.Reduce, needs=_reduce_needs)
def _reduce(call: Call, g: Tensor, x: Tensor) -> Masked:
    kind, axes = call.primitive.kind, call.primitive.axes
    g, support = with_axes(g, axes), call.support and with_axes(call.support, axes)
    if kind == "sum":
        return Masked(g.broadcast_to(x.shape), support)
    if support:  # the rows that do not matter may hold anything
        x = where(support, x, 1)
    count, wide = math.prod(x.shape[axis] for axis in axes), accumulator_of(x.dtype)
    if kind == "deviance":
        return Masked(g * 2 * (x - total(x.astype(wide), axes) / count), support)
    if kind == "prod":
        order = (*(axis for axis in range(x.ndim) if axis not in axes), *axes)
        moved = x.permute(order)
        others = products_of_others(moved.reshape((x.size // count, count)))
        return Masked(g * others.reshape(moved.shape).permute(inverse(order)).conj(), support)
    extreme = with_axes(call.result, axes)
    chosen = equal(x, extreme) | apply(ops.ISNAN, x)  # a row with a NaN has that for its result
    chosen = chosen & support if support else chosen
    return Masked(where(chosen, g / total(chosen.astype(wide), axes), 0), chosen)


@rule(p.ReduceChosen, needs=lambda reduce: (1,) if reduce.kind == "sum" else (0, 1, RESULT))
def _reduce_chosen(call: Call, g: Tensor, x: Tensor, mask: Tensor) -> Masked:
    if not call.primitive.differentiable:
        raise needs_values("The derivative of this reduction of x[mask]")
    chosen = mask & call.support if call.support else mask
    if call.primitive.kind != "sum":
        chosen = chosen & (equal(x, call.result) | apply(ops.ISNAN, x))
        g = g / total(chosen.astype(accumulator_of(x.dtype)), tuple(range(x.ndim)))
    return Masked(where(chosen, g, 0), chosen)


@rule(p.Scan, needs=lambda scan: (0,) if scan.kind == "prod" else ())
def _scan(call: Call, g: Tensor, x: Tensor) -> Tensor:
    scan = call.primitive
    axis, size = scan.axis, x.shape[scan.axis]
    g = g.narrow(axis, scan.initial, scan.initial + size)
    if scan.kind == "sum":
        backwards = (*[slice(None)] * axis, slice(None, None, -1))
        return p.Scan("sum", axis, g.dtype)(g[backwards])[backwards]
    # s[i] = g[i] + x[i + 1] s[i + 1], by doubling. Dividing by x instead would fail at zeros.
    x = x.moveaxis(axis, -1).astype(g.dtype).conj()
    sums, factors, reach = g.moveaxis(axis, -1).copy(), x[..., 1:], 1
    while reach < size:
        sums[..., :-reach] = sums[..., :-reach] + factors * sums[..., reach:]
        factors, reach = factors[..., :-reach] * factors[..., reach:], 2 * reach
    return (sums * products_before(x)).moveaxis(-1, axis)


# Indexing


@rule(GATHER, needs=[1])
def _gather(call: Call, g: Tensor, source: Tensor, positions: Tensor, *_: Any) -> Any:
    return lambda into: add_at(into, g, positions)


@rule(p.Select, needs=ALL[1:])
def _select(call: Call, g: Tensor, source: Tensor, *indices: Tensor) -> Any:
    place, rank = call.primitive.place, indices[0].ndim
    g = g.permute((*range(place, place + rank), *range(place), *range(place + rank, g.ndim)))
    if not repeats(source.layout):
        return lambda into: ScatterAdd()(into, g, *indices)
    apart = g.backend.full(source.shape, 0, g.dtype)
    ScatterAdd()(apart, g, *indices)
    return apart


@rule(p.Scatter, needs=ALL[2:])
def _scatter(call: Call, g: Tensor, target: Tensor, values: Tensor, *indices: Tensor) -> Any:
    backend, shape, written = g.backend, indices[0].shape, None
    if not values.size:
        return None
    if call.wants(1):
        written = p.Select()(g, *indices)
        if not call.primitive.distinct:  # the same write, of serial numbers, shows which ones won
            numbers = backend.arange(indices[0].size).reshape(shape)
            winners = backend.empty(g.shape[: len(indices)], INT64)
            p.Scatter()(winners, numbers, *indices)
            won = equal(p.Select()(winners, *indices), numbers)
            written = where(won[(..., *[None] * (g.ndim - len(indices)))], written, 0)
    call.primitive(g, backend.full((), 0, g.dtype).broadcast_to(values.shape), *indices)
    return None, written


@rule(ScatterAdd, needs=lambda scatter: ALL[2:] if scatter.kind == "sum" else ALL)
def _scatter_add(call: Call, g: Tensor, target: Tensor, values: Tensor, *indices: Tensor) -> Any:
    if not values.size:
        return None
    if call.primitive.kind == "sum":
        return None, call.wants(1) and p.Select()(g, *indices)
    if call.primitive.kind == "prod":
        refuse(call.primitive, "products at repeated indices have no rule; add logarithms instead")
    extreme = target.copy()
    call.primitive(extreme, values, *indices)
    stayed = equal(target, extreme).astype(g.dtype)
    chosen = equal(values, p.Select()(extreme, *indices)).astype(g.dtype)
    ties = stayed.copy()
    ScatterAdd()(ties, chosen, *indices)
    share = g / ties
    g.assign(share * stayed)
    return None, p.Select()(share, *indices) * chosen


@rule(p.Compress, needs=[1])
def _compress(call: Call, g: Tensor, x: Tensor, mask: Tensor) -> Masked:
    ranks = p.Scan("sum", 0, INT64)(mask.reshape((mask.size,))) - 1
    picked = p.Select()(g, apply(ops.MAXIMUM, ranks, 0)).reshape(mask.shape)
    return Masked(where(mask, picked, 0), mask)


@rule(p.Histogram, needs=[0])
def _histogram(call: Call, g: Tensor, bins: Tensor, weights: Tensor) -> Any:
    return None, p.Select()(g, bins)


@rule(p.Sort, needs=[0])
def _sort(call: Call, g: Tensor, x: Tensor) -> Tensor:
    backend, length = g.backend, x.shape[-1]
    shape = (x.size // length, length)
    order = p.Argsort(call.primitive.descending)(x).reshape(shape)
    rows = backend.arange(shape[0])[:, None].broadcast_to(shape)
    unsorted = backend.empty(shape, g.dtype)
    p.Scatter(True)(unsorted, g.reshape(shape), rows, order)
    return unsorted.reshape(x.shape)


# Fourier transforms


@rule(p.Fft)
def _fft(call: Call, g: Tensor, x: Tensor) -> Tensor:
    fft = call.primitive
    return p.Fft(fft.axis, not fft.inverse, fft.scale)(g)


def _paired_times(factor: float, half: Tensor, axis: int, n: int) -> Tensor:
    """Scale the terms of half a spectrum that stand for their conjugates too."""
    k = half.backend.arange(n // 2 + 1)[(..., *[None] * (half.ndim - 1 - axis % half.ndim))]
    return where((k > 0) & (k < (n + 1) // 2), half * factor, half)


@rule(p.Rfft)
def _rfft(call: Call, g: Tensor, x: Tensor) -> Tensor:
    axis, n = call.primitive.axis, x.shape[call.primitive.axis]
    return p.Irfft(axis, n, call.primitive.scale)(_paired_times(0.5, g, axis, n))


@rule(p.Irfft)
def _irfft(call: Call, g: Tensor, x: Tensor) -> Any:
    axis, n = call.primitive.axis, call.primitive.n
    return _paired_times(2, p.Rfft(axis, call.primitive.scale)(g), axis, n)


missing("it is written in WGSL", Guarded)
