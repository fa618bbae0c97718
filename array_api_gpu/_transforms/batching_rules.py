"""How each primitive computes all the members of a batch in one call."""

from __future__ import annotations

from typing import Any

from .._core import checks, ops, primitives as p, smooth
from .._core.accumulation import ScatterAdd
from .._core.dtypes import BOOL, INT64
from .._core.layout import Shape
from .._core.lu import Lu, RowOrder
from .._core.operation import GATHER
from .._core.selections import reduce_filled
from .._core.tensor import Tensor, apply, where
from .._core.triangular import SolveUpper
from .algebra import imag, real
from .batching import COUNTED, Batching, batching_rule, refuse, unbatchable
from .cofactors import Cofactors, CofactorsPullback
from .kept_factors import Factor, SolveFactored


def _with(primitive: Any, **changes: Any) -> Any:
    """The same primitive with other parameters. They are interned by position."""
    return type(primitive)(*{**primitive.parameters, **changes}.values())


@batching_rule(
    *(p.Assign, p.Sort, p.Argsort, p.Cholesky, p.Det, p.Slogdet, p.QR, p.Eigh, p.Svd, p.Eig),
    *(Lu, RowOrder, Factor, SolveFactored, Cofactors, CofactorsPullback),
    *(smooth.StopGradient, smooth.Sinc, smooth.SechSquared),
    checks.CheckIndex,
)
def on_stacks(batch: Batching, primitive: Any, *operands: Tensor) -> Any:
    """For a primitive that takes any leading axes."""
    return primitive(*map(batch.stacked, operands))


@batching_rule(smooth.StraightThrough, smooth.LogAddExp2, smooth.UndefinedSlope)
def _broadcasting(batch: Batching, primitive: Any, *operands: Any) -> Tensor:
    ndim = max(x.ndim for x in operands if type(x) is Tensor)
    aligned = [
        batch.stacked(x[(*[None] * (ndim - x.ndim), ...)]) if type(x) is Tensor else x
        for x in operands
    ]
    stack = next(x for x in aligned if type(x) is Tensor).backend.bind(primitive, *aligned)
    return stack.reshape((batch.size, *primitive.abstract_eval(*operands).layout.shape))


@batching_rule(p.Scan, p.Fft, p.Rfft, p.Irfft)
def _along_axis(batch: Batching, primitive: Any, x: Tensor) -> Tensor:
    return _with(primitive, axis=primitive.axis % x.ndim + 1)(batch.stacked(x))


unbatchable("it has no array for an operand", p.Empty, p.Checkpoint)
unbatchable(COUNTED, p.Nonzero)

# Errors


@batching_rule(checks.CheckFlags)
def _flags(batch: Batching, check: checks.CheckFlags, flags: Tensor) -> None:
    check(flags.backend.reduce("max", batch.stacked(flags), (0,)))


@batching_rule(checks.Report, checks.CheckStatus)
def _first_failure(batch: Batching, report: Any, status: Tensor) -> None:
    stack = batch.stacked(status)
    report(p.Select()(stack, stack.backend.reduce("argmax", stack[:, 0].astype(BOOL), (0,))))


# Reductions and products


@batching_rule(p.Reduce)
def _reduce(batch: Batching, reduce: p.Reduce, x: Tensor) -> Tensor:
    return x.backend.reduce(reduce.kind, batch.stacked(x), tuple([n + 1 for n in reduce.axes]))


@batching_rule(p.ReduceChosen)
def _reduce_chosen(batch: Batching, reduce: p.ReduceChosen, x: Tensor, mask: Tensor) -> Tensor:
    return batch.for_each(reduce_filled, reduce.kind, x, mask)


def _as_columns(stack: Tensor) -> Tensor:
    """From (members, ..., rows, columns), matrices that have all members' columns."""
    moved = stack.moveaxis(0, -2)
    return moved.reshape((*moved.shape[:-2], stack.shape[0] * stack.shape[-1]))


def _from_columns(x: Tensor, like: Shape) -> Tensor:
    return x.reshape((*x.shape[:-1], like[0], like[-1])).moveaxis(-2, 0)


@batching_rule(p.Matmul)
def _matmul(batch: Batching, matmul: p.Matmul, a: Tensor, b: Tensor) -> Tensor:
    """With a shared matrix, this is one large product instead of many small ones."""
    if a.ndim > 2 or (batch.follows(a) and batch.follows(b)):
        return on_stacks(batch, matmul, a, b)
    flipped = batch.follows(b)
    a, b = (b.mT, a.mT) if flipped else (a, b)
    rows = batch.stacked(a).reshape((batch.size * a.shape[0], a.shape[1]))
    result = matmul(rows, b).reshape((batch.size, a.shape[0], b.shape[1]))
    return result.mT if flipped else result


@batching_rule(p.Solve, SolveUpper)
def _solve(batch: Batching, solve: Any, a: Tensor, *b: Tensor) -> Any:
    """A shared matrix is factored once."""
    if batch.follows(a):
        return on_stacks(batch, solve, a, *b)
    stack = batch.stacked(*b)
    found = solve(a, _as_columns(stack))
    if type(found) is Tensor:
        return _from_columns(found, stack.shape)
    return _from_columns(found[0], stack.shape), batch.stacked(found[1])


# Indexing


def _with_members(batch: Batching, indices: tuple[Tensor, ...]) -> list[Tensor]:
    """The indices into a stack, from those into one member."""
    stacks = list(map(batch.stacked, indices))
    members = batch.positions(indices[0].backend, indices[0].ndim)
    return [members.broadcast_to(stacks[0].shape), *stacks]


@batching_rule(GATHER)
def _gather(batch: Batching, _: Any, source: Tensor, positions: Tensor, *rest: Any) -> Tensor:
    if not batch.follows(source):
        return source.backend.gather(source, batch.stacked(positions))
    stack, members = batch.stacked(source), batch.positions(source.backend, positions.ndim)
    positions = batch.stacked(positions) if batch.follows(positions) else positions
    return source.backend.gather(stack, members * stack.strides[0] + positions)


@batching_rule(p.Select)
def _select(batch: Batching, select: p.Select, source: Tensor, *indices: Tensor) -> Tensor:
    if not any(map(batch.follows, indices)):
        stack = batch.stacked(source).moveaxis(0, len(indices))
        return p.Select(select.place + 1)(stack, *indices)
    if batch.follows(source):
        found = select(batch.stacked(source), *_with_members(batch, indices))
    else:
        found = select(source, *map(batch.stacked, indices))
    return found.moveaxis(select.place, 0)


@batching_rule(p.Scatter, ScatterAdd)
def _scatter(batch: Batching, write: Any, target: Tensor, values: Tensor, *indices: Tensor) -> None:
    target, values = batch.stacked(target), batch.stacked(values)
    if any(map(batch.follows, indices)):
        write(target, values, *_with_members(batch, indices))
    else:
        write(target.moveaxis(0, len(indices)), values.moveaxis(0, indices[0].ndim), *indices)


@batching_rule(p.Compress)
def _compress(batch: Batching, _: p.Compress, x: Tensor, mask: Tensor) -> Tensor:
    if batch.follows(mask):
        refuse(COUNTED)
    return p.Select(1)(batch.stacked(x).reshape((batch.size, x.size)).mT, p.Nonzero()(mask))


@batching_rule(p.Histogram)
def _histogram(batch: Batching, histogram: p.Histogram, bins: Tensor, *weights: Tensor) -> Tensor:
    size, count = histogram.size, batch.size * bins.size
    apart = batch.stacked(bins).astype(INT64) + batch.positions(bins.backend, 1) * size
    flat = [x.reshape((count,)) for x in (apart, *map(batch.stacked, weights))]
    return _with(histogram, size=batch.size * size)(*flat).reshape((batch.size, size))


@batching_rule(p.Search)
def _search(batch: Batching, search: p.Search, ordered: Tensor, needles: Tensor) -> Tensor:
    if batch.follows(ordered):
        return batch.for_each(_bisect, ordered, needles, search.right)
    return search(ordered, batch.stacked(needles))


def _bisect(ordered: Tensor, needles: Tensor, right: bool) -> Tensor:
    count = needles.backend.full(needles.shape, 0, INT64)
    for bit in reversed(range(ordered.size.bit_length())):
        more = count + (1 << bit)
        last = p.Select()(ordered, apply(ops.MINIMUM, more, ordered.size) - 1)
        passes = ~_precedes(needles, last) if right else _precedes(last, needles)
        count = where(passes & (more <= ordered.size), more, count)
    return count


def _precedes(a: Tensor, b: Tensor) -> Tensor:
    """In the order of `Sort`."""
    if a.dtype.kind not in "fc":
        return a < b
    parts = (real, imag) if a.dtype.kind == "c" else (real,)
    keys = [(apply(ops.ISNAN, f(a)), apply(ops.ISNAN, f(b))) for f in parts]
    keys += [(f(a), f(b)) for f in parts]
    result = keys[-1][0] < keys[-1][1]
    for x, y in reversed(keys[:-1]):
        result = (x < y) | (~(y < x) & result)
    return result
