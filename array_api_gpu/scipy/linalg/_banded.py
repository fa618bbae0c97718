"""Banded systems. A long tridiagonal one is solved by cyclic reduction with partial pivoting."""

from __future__ import annotations

import array_api_gpu as xp

from ..._api.arguments import as_ints
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._api.linalg.checks import raise_if_failed
from ..._core.layout import broadcast_shapes
from ..._core.recurrence import MOST_ROWS, SolveTridiagonal
from ...numpy._operands import ArrayLike
from ._operands import floating

_LARGEST_DENSE = 4096

# An equation is an array whose first axis holds its coefficients and then its right-hand sides.
# The stack follows, and the last axis counts equations of one form, which are treated at once.


@composite
def solve_banded(
    l_and_u: tuple[int, int],
    ab: ArrayLike,
    b: ArrayLike,
    overwrite_ab: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """The x with `a @ x = b`, where `ab[u + i - j, j]` is `a[i, j]`, for one system or a stack.

    `a` has `l` diagonals below the main one and `u` above. If either is over 1, it is solved as a
    dense matrix, of at most 4,096 rows. A singular matrix raises `LinAlgError`.

    >>> solve_banded((1, 1), [[0.0, 1.0], [0.0, 1.0], [2.0, 0.0]], [3.0, 5.0]).tolist()
    [1.0, 3.0]
    """
    name = "solve_banded"
    widths = as_ints(name, "l_and_u", l_and_u)
    if len(widths) != 2 or min(widths) < 0:
        raise ValueError(f"{name}: l_and_u must be two counts of diagonals, got {l_and_u}")
    lower, upper = widths
    bands, given = map(Array, floating(name, ab, b, check_finite=check_finite))
    if bands.ndim < 2 or bands.shape[-2] != lower + upper + 1:
        raise ValueError(
            f"{name}: ab must have l + u + 1 = {lower + upper + 1} rows, got shape {bands.shape}"
        )
    size, sides = bands.shape[-1], given[:, None] if given.ndim == 1 else given
    if sides.ndim < 2 or sides.shape[-2] != size:
        raise ValueError(
            f"{name}: shapes of ab and b are not compatible: {bands.shape} and {given.shape}"
        )
    if max(widths) > 1 and size > _LARGEST_DENSE:
        raise NotImplementedError(
            f"{name}: l_and_u={widths} is limited to {_LARGEST_DENSE:,} rows, got {size:,}; "
            "only tridiagonal systems may be longer"
        )
    stack = broadcast_shapes(name, bands.shape[:-2], sides.shape[:-2])
    sides = xp.broadcast_to(sides, (*stack, *sides.shape[-2:]))
    if not sides.size:
        x = xp.asarray(sides, copy=True)
    elif max(widths) > 1:
        x = xp.linalg.solve(_dense(bands, upper), sides)
    else:
        bands = xp.broadcast_to(bands, (*stack, *bands.shape[-2:]))
        if lower or upper:
            zero = xp.zeros_like(bands[..., :1, :])
            if lower != upper:
                bands = xp.concat([zero, bands] if lower else [bands, zero], axis=-2)
            if size <= MOST_ROWS:
                x, singular = map(Array, SolveTridiagonal()(bands._tensor, sides._tensor))
            else:
                x, singular = _by_cyclic_reduction(bands, sides)
        else:
            x, singular = sides / bands.mT, xp.any(bands == 0, axis=(-2, -1))
        raise_if_failed(name, singular._tensor, "is singular")
    return x[..., 0] if given.ndim == 1 else x


def _dense(bands: Array, upper: int) -> Array:
    column = xp.arange(bands.shape[-1], device=bands.device)
    band = upper + column[:, None] - column
    inside = xp.clip(band, 0, bands.shape[-2] - 1)
    return xp.where(band == inside, bands[..., inside, column], 0)


def _by_cyclic_reduction(bands: Array, sides: Array) -> tuple[Array, Array]:
    """The solutions, and which matrices are singular.

    Rows 2k and 2k + 1 hold only two pairs of unknowns, (x[2k - 1], x[2k]) and the next. Two such
    blocks of rows share a pair which no other row holds. So it can be eliminated with a free choice
    of pivots, and that leaves one block of the same form. Each round halves the number of blocks.
    """
    *stack, size, count = sides.shape
    # Rows of the identity fill the system up to a power of two.
    full = 1 << (size - 1).bit_length()
    rows = xp.zeros((3 + count, *stack, full), dtype=sides.dtype, device=sides.device)
    rows[1, ..., size:] = 1
    rows[1, ..., :size] = bands[..., 1, :]
    rows[0, ..., 1:size] = bands[..., 2, :-1]
    rows[2, ..., : size - 1] = bands[..., 0, 1:]
    rows[3:, ..., :size] = xp.moveaxis(sides, -1, 0)
    even, odd = rows[..., ::2], rows[..., 1::2]
    zero = xp.zeros_like(even[:1])
    block = [xp.concat([even[:3], zero, even[3:]]), xp.concat([zero, odd])]

    rounds = []
    while block[0].shape[-1] > 1:
        # The coefficients are put in the order: shared pair, left pair, right pair.
        zero = xp.zeros_like(block[0][:2, ..., ::2])
        left, right = [row[..., ::2] for row in block], [row[..., 1::2] for row in block]
        pivots, block = _eliminated(
            [xp.concat([row[2:4], row[:2], zero, row[4:]]) for row in left]
            + [xp.concat([row[:2], zero, row[2:]]) for row in right]
        )
        rounds.append(pivots)
    # The first and the last unknown are left, since x[-1] and x[full] are in no equation.
    last, _ = _eliminated([xp.concat([row[1:3], row[4:]]) for row in block])
    first, final = _substituted(last, [])

    zero = xp.zeros_like(first)
    pairs = [xp.concat([zero, final], axis=-1), xp.concat([first, zero], axis=-1)]
    for pivots in reversed(rounds):
        shared = _substituted(pivots, [x[..., :-1] for x in pairs] + [x[..., 1:] for x in pairs])
        pairs = [
            xp.concat([_interleaved(old[..., :-1], new), old[..., -1:]], axis=-1)
            for old, new in zip(pairs, shared)
        ]
    x = _interleaved(pairs[1][..., :-1], pairs[0][..., 1:])[..., :size]
    zeros = [xp.any((a[0] == 0) | (b[0] == 0), axis=-1) for a, b in (*rounds, last)]
    return xp.moveaxis(x, 0, -1), xp.any(xp.stack(zeros), axis=0)


def _eliminated(rows: list[Array]) -> tuple[list[Array], list[Array]]:
    """The pivot rows for the first two unknowns, and the other rows without those unknowns."""
    pivots = []
    for _ in range(2):
        pivot, *rows = rows
        for n, row in enumerate(rows):
            larger = xp.abs(row[0]) > xp.abs(pivot[0])
            pivot, rows[n] = xp.where(larger, row, pivot), xp.where(larger, pivot, row)
        pivots.append(pivot)
        rows = [row[1:] - row[0] / pivot[0] * pivot[1:] for row in rows]
    return pivots, rows


def _substituted(pivots: list[Array], known: list[Array]) -> list[Array]:
    """The two unknowns that `_eliminated` took out, from the others."""
    for row in reversed(pivots):
        rest = row[1 + len(known) :]
        for n, x in enumerate(known):
            rest = rest - row[1 + n] * x
        known = [rest / row[0], *known]
    return known[:2]


def _interleaved(even: Array, odd: Array) -> Array:
    return xp.reshape(xp.stack([even, odd], axis=-1), (*even.shape[:-1], 2 * even.shape[-1]))
