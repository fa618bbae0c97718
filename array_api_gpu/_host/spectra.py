"""Eigenvalues and singular values, by NumPy."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._core.dtypes import complex_of
from .._core.primitives import Spectrum
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def eigh(a: Tensor, *, vectors: bool) -> Spectrum:
    function = np.linalg.eigh if vectors else np.linalg.eigvalsh
    failed, values, *rest = _flagging(function, np.tril(as_numpy(a)), a)
    return Spectrum(failed, values, tuple(rest))


def svd(a: Tensor, *, vectors: bool, full: bool = False) -> Spectrum:
    function = functools.partial(np.linalg.svd, full_matrices=full, compute_uv=vectors)
    failed, *parts = _flagging(function, as_numpy(a), a)
    return Spectrum(failed, parts.pop(1 if vectors else 0), tuple(parts))


def eig(a: Tensor, *, vectors: bool) -> Spectrum:
    failed, *parts = _flagging(np.linalg.eig if vectors else np.linalg.eigvals, as_numpy(a), a)
    values, *rest = (part.astype(complex_of(a.dtype)) for part in parts)
    return Spectrum(failed, values, tuple(rest))


@np.errstate(all="ignore")
def _flagging(function: Callable[..., Any], stack: np.ndarray, like: Tensor) -> list[Tensor]:
    """Flags, then the results, with zeros in place of the matrices that are flagged."""
    batch = stack.shape[:-2]
    stack = stack.reshape(-1, *stack.shape[-2:])  # NumPy's own limit on axes is lower here
    failed = ~np.isfinite(stack).all(axis=(-2, -1))

    def attempt() -> Any:
        return function(np.where(failed[..., None, None], 0, stack) if failed.any() else stack)

    try:
        results = attempt()
    except np.linalg.LinAlgError:
        for index in np.ndindex(failed.shape):
            try:
                if not failed[index]:
                    function(stack[index])
            except np.linalg.LinAlgError:
                failed[index] = True
        results = attempt()
    results = results if isinstance(results, tuple) else (results,)
    return [as_tensor(part.reshape(batch + part.shape[1:]), like) for part in (failed, *results)]
