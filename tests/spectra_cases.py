"""Matrices that are hard for eigenvalue and singular value solvers, and measures of error."""

import numpy as np
import pytest
from support import host, on_hardware, sample

INEXACT = ["float32", "float64", "complex64", "complex128"]
SHARED = [pytest.mark.numeric, pytest.mark.portable]


def cases(every_dtype, float32, hardware):
    """Shapes for each dtype. A software adapter, which compiles slowly, gets fewer."""
    shapes = {dtype: [*every_dtype] for dtype in INEXACT}
    shapes["float32"] += float32
    if on_hardware():
        shapes = dict.fromkeys(INEXACT, [*every_dtype, *float32, *hardware])
    return [
        pytest.param(
            dtype,
            shape,
            id=f"{dtype}-{shape}",
            marks=SHARED if shape in every_dtype and dtype in ("float32", "float64") else [],
        )
        for dtype, each in shapes.items()
        for shape in each
    ]


def longest_emulated(*shapes):
    """Emulated complex products are loops, and these shapes come nearest to Mesa 22's limit."""
    return [
        pytest.param("complex128", shape, id=f"longest-{shape}", marks=pytest.mark.portable)
        for shape in shapes
    ]


def wide(x):
    """An array or a NumPy array, on the host in double precision."""
    x = x if isinstance(x, np.ndarray) else host(x)
    return x.astype(np.result_type(x.dtype, np.float64))


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def unitary(rng, n, dtype):
    return np.linalg.qr(wide(sample(rng, (n, n), dtype)))[0]


def hard_spectra(n, dtype):
    """Non-negative values that are repeated, clustered, graded or mostly zero."""
    eps, steps = np.finfo(dtype).eps, np.arange(n)
    return [
        np.ones(n),
        1.0 + steps % 3,
        1 + eps * steps,
        1 + 50 * eps * (steps % 7),
        np.logspace(0, 2 * np.log10(eps), n),
        1.0 * (steps < 2),
        np.where(steps < n // 2, 1, eps),
    ]


def hard_matrices(rng, m, n, dtype):
    """A stack of shape (count, m, n), in double precision."""
    k, eps = min(m, n), np.finfo(dtype).eps
    u, v = unitary(rng, m, dtype)[:, :k], unitary(rng, n, dtype)[:k]
    dense = wide(sample(rng, (m, n), dtype))
    down, across = (np.logspace(0, 1.5 * np.log10(eps), size) for size in (m, n))
    neighbours = np.eye(m, n, 1) + np.eye(m, n, -1)
    wilkinson = np.eye(m, n) * abs(np.arange(n) % 21 - 10) + neighbours
    return np.stack(
        [
            dense,
            *((u * values) @ v for values in hard_spectra(k, dtype)),
            down[:, None] * dense * across,
            down[::-1, None] * dense * across[::-1],
            np.zeros((m, n)),
            np.ones((m, n)),
            np.eye(m, n),
            np.eye(m, n, 1),
            np.eye(m, n, -1),
            np.eye(m, n) + eps * neighbours,
            np.where(np.arange(n) % 21 == 20, wilkinson * (1 - neighbours), wilkinson),
            wilkinson * across[::-1],
            dense * (rng.random((m, n)) < 1.5 / n),
        ]
    )


def with_extremes(stack, dtype):
    """The stack in `dtype`, then its first matrix near overflow and near underflow."""
    info, unit = np.finfo(dtype), stack[0] / abs(stack[0]).max()
    scales = (float(info.max) / (2 * max(unit.shape)), 8 * float(info.tiny))
    return np.concatenate([stack, [unit * scale for scale in scales]]).astype(dtype)


def unit_of(a):
    """For each matrix, a power of two that brings its largest entry near 1."""
    exponents = np.frexp(abs(a).max(axis=(-2, -1), keepdims=True))[1]
    return np.ldexp(1.0, -exponents)


def norm(x):
    return np.linalg.norm(x, 2, axis=(-2, -1))


def assert_small(errors, n, dtype, scale=1):
    """Within LAPACK's own test threshold, 30 n eps."""
    bound = 30 * n * float(np.finfo(dtype).eps) * np.asarray(scale)
    assert np.all(errors <= bound), f"errors {errors} exceed {bound}"


def assert_orthonormal(q, n, dtype):
    assert_small(norm(adjoint(q) @ q - np.eye(q.shape[-1])), n, dtype)
