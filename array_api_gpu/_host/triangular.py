"""Triangular factors, which NumPy lacks. They are found by halving, so most work is in products."""

from __future__ import annotations

import numpy as np

from .._core.dtypes import INT64
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


@np.errstate(all="ignore")
def solve_upper(a: Tensor, b: Tensor) -> Tensor:
    x = as_numpy(b)[..., ::-1, :].copy()
    _substitute(as_numpy(a)[..., ::-1, ::-1].copy(), x, unit=False)
    return as_tensor(x[..., ::-1, :].copy(), a)


def _substitute(lower: np.ndarray, x: np.ndarray, unit: bool) -> None:
    if half := lower.shape[-1] // 2:
        _substitute(lower[..., :half, :half], x[..., :half, :], unit)
        x[..., half:, :] -= lower[..., half:, :half] @ x[..., :half, :]
        _substitute(lower[..., half:, half:], x[..., half:, :], unit)
    elif not unit:
        x /= lower


@np.errstate(all="ignore")
def lu(a: Tensor) -> tuple[Tensor, Tensor]:
    *stack, rows, columns = a.shape
    work, steps = as_numpy(a).reshape(-1, rows, columns).copy(), min(rows, columns)
    swaps = np.empty((len(work), steps), INT64)
    _factor(work, swaps, 0, steps)
    _update(work, 0, steps, columns)
    return as_tensor(work.reshape(a.shape), a), as_tensor(swaps.reshape(*stack, steps), a)


def _factor(work: np.ndarray, swaps: np.ndarray, start: int, stop: int) -> None:
    if stop - start > 1:
        middle = (start + stop) // 2
        _factor(work, swaps, start, middle)
        _update(work, start, middle, stop)
        _factor(work, swaps, middle, stop)
        return
    column, each = work[:, start:, start], np.arange(len(work))
    swaps[:, start] = row = start + (abs(column.real) + abs(column.imag)).argmax(axis=1)
    work[each, start], work[each, row] = work[each, row], work[each, start]
    column[:, 1:] /= np.where(column[:, :1] == 0, 1, column[:, :1])


def _update(work: np.ndarray, start: int, middle: int, stop: int) -> None:
    done, right = slice(start, middle), slice(middle, stop)
    _substitute(work[:, done, done], work[:, done, right], unit=True)
    work[:, middle:, right] -= work[:, middle:, done] @ work[:, done, right]


def row_order(swaps: Tensor, *, rows: int) -> Tensor:
    order = np.tile(np.arange(rows, dtype=INT64), (*swaps.shape[:-1], 1))
    each = np.indices(swaps.shape[:-1], sparse=True)
    for step, row in enumerate(np.moveaxis(as_numpy(swaps), -1, 0)):
        order[*each, row], order[..., step] = order[..., step].copy(), order[*each, row]
    return as_tensor(order, swaps)
