"""Operations on matrices that are a pattern and its entries. Nothing here checks its arguments."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..._api.joining import join
from ..._core import ops
from ..._core.dtypes import BOOL
from ..._core.primitives import Nonzero, Scatter, Sort
from ..._core.tensor import Tensor, apply
from ..._transforms.batching import refuse
from .._values import is_batched
from ._pattern import Pattern, check_size, compress, expand, look_up, run_starts, take


class Rows(NamedTuple):
    """A matrix as compressed rows."""

    pattern: Pattern
    data: Tensor


def _stored(mask: Tensor) -> Tensor:
    """The places of the entries that are kept."""
    if is_batched(mask):
        refuse(
            "this sparse result stores no zeros, so its pattern depends on values that differ "
            "between the members; make it from (data, (row, col)), or set the data of a copy"
        )
    return Nonzero()(mask)


def from_dense(x: Tensor, with_zeros: bool = False) -> Rows:
    flat = x.reshape((x.size,))
    keys = x.backend.arange(x.size) if with_zeros else _stored(flat.astype(BOOL))
    return Rows(Pattern.of_keys(keys, (x.shape[0], x.shape[1])), take(flat, keys))


def to_dense(a: Rows) -> Tensor:
    out = a.data.backend.full(a.pattern.shape, 0, a.data.dtype)
    if a.pattern.size:
        Scatter(True)(out, a.data, a.pattern.rows(), a.pattern.columns())
    return out


def transpose(a: Rows) -> Rows:
    pattern, order = a.pattern.transposed
    return Rows(pattern, take(a.data, order))


def without_zeros(a: Rows) -> Rows:
    return _subset(a, a.data.astype(BOOL))


def _subset(a: Rows, mask: Tensor) -> Rows:
    kept = _stored(mask)
    return a if kept.size == a.data.size else Rows(a.pattern.subset(kept), take(a.data, kept))


def combine(function: Callable[[Tensor, Tensor], Tensor], a: Rows, b: Rows) -> Rows:
    """An elementwise function that takes two zeros to zero, of matrices of one shape."""
    pattern, left, right = _aligned(a, b)
    return Rows(pattern, function(left, right))


def multiply(a: Rows, b: Rows) -> Rows:
    """The elementwise product. An entry that one matrix lacks is zero whatever the other holds,
    so leaving it out loses no derivative. As in SciPy, it stays if it meets an infinity or NaN."""
    pattern, left, right = _aligned(a, b)
    product = Rows(pattern, left * right)
    if a.pattern is not b.pattern:
        keys = pattern.keys()
        in_a, in_b = (
            look_up(x.pattern.keys(), keys.backend.full(x.data.shape, True, BOOL), keys)
            for x in (a, b)
        )
        product = _subset(product, (in_a & in_b) | product.data.astype(BOOL))
    return product


def _aligned(a: Rows, b: Rows) -> tuple[Pattern, Tensor, Tensor]:
    """The union of two patterns, and each matrix's entries in it."""
    if a.pattern is b.pattern:
        return a.pattern, a.data, b.data
    left, right = a.pattern.keys(), b.pattern.keys()
    keys = Sort()(join("sparse array", [left, right], 0))
    keys = take(keys, run_starts(keys)[:-1])
    pattern = Pattern.of_keys(keys, a.pattern.shape)
    return pattern, look_up(left, a.data, keys), look_up(right, b.data, keys)


def stack(blocks: Sequence[Rows]) -> Rows:
    """Matrices of one width, each beneath the last."""
    starts = [0, *itertools.accumulate(block.pattern.size for block in blocks)]
    width = blocks[0].pattern.shape[1]
    check_size((sum(block.pattern.shape[0] for block in blocks), width), starts[-1])
    ends = [block.pattern.indptr[1:] + start for block, start in zip(blocks, starts)]
    indptr = join("stack", [blocks[0].pattern.indptr[:1], *ends], 0)
    indices = join("stack", [block.pattern.indices for block in blocks], 0)
    return Rows(Pattern(indptr, indices, width), join("stack", [block.data for block in blocks], 0))


def select_rows(a: Rows, rows: Tensor) -> Rows:
    indptr, _, entries = _entries_in(a.pattern, rows)
    pattern = Pattern(indptr, take(a.pattern.indices, entries), a.pattern.shape[1])
    return Rows(pattern, take(a.data, entries))


def _entries_in(pattern: Pattern, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For these rows laid end to end: their `indptr`, and each entry's place in `rows` and in
    the pattern."""
    starts = take(pattern.indptr, rows)
    indptr, runs, places = expand(take(pattern.indptr[1:], rows) - starts)
    return indptr, runs, take(starts, runs) + places


def matmul(a: Rows, b: Rows) -> Rows:
    """Forms every product of two entries, and sums those that fall on one element."""
    shape = (a.pattern.shape[0], b.pattern.shape[1])
    _, left, right = _entries_in(b.pattern, a.pattern.columns())
    keys = take(a.pattern.rows(), left) * shape[1] + take(b.pattern.indices, right)
    return Rows(*compress(keys, take(a.data, left) * take(b.data, right), shape))


def kron(a: Rows, b: Rows) -> Rows:
    """The entries are made in their final order, so nothing is sorted."""
    (height, width), (block_height, block_width) = a.pattern.shape, b.pattern.shape
    check_size((height * block_height, width * block_width), a.pattern.size * b.pattern.size)

    def of_each_row(outer: Tensor, inner: Tensor) -> tuple[Tensor, Tensor]:
        grid, size = (height, block_height), (height * block_height,)
        return outer[:, None].broadcast_to(grid).reshape(size), inner.broadcast_to(grid).reshape(
            size
        )

    pointers = a.pattern.indptr, b.pattern.indptr
    a_starts, b_starts = of_each_row(*[indptr[:-1] for indptr in pointers])
    a_counts, b_counts = of_each_row(*[indptr[1:] - indptr[:-1] for indptr in pointers])
    indptr, rows, places = expand(a_counts * b_counts)
    counts = take(b_counts, rows)
    block = apply(ops.FLOOR_DIVIDE, places, counts)
    left, right = take(a_starts, rows) + block, take(b_starts, rows) + places - block * counts
    indices = take(a.pattern.indices, left) * block_width + take(b.pattern.indices, right)
    data = take(a.data, left) * take(b.data, right)
    return Rows(Pattern(indptr, indices, width * block_width), data)
