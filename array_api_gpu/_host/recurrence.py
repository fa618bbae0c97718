"""Recursive filters and tridiagonal systems, which NumPy lacks."""

from __future__ import annotations

from types import ModuleType

import numpy as np

from .._core.dtypes import UINT32
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def _scipy(purpose: str) -> ModuleType:
    try:
        import scipy  # whose submodules load on first use
    except ImportError:
        raise ImportError(f"{purpose} on the 'cpu' device need SciPy; pip install scipy") from None
    return scipy


def recurrence(x: Tensor, taps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    lfilter = _scipy("recursive filters").signal.lfilter
    y, final, order = as_numpy(x).copy(), as_numpy(state).copy(), state.shape[-1]
    filters = np.insert(as_numpy(taps), order + 1, 1, axis=-1)
    for index in np.ndindex(taps.shape[:-2]):
        rows = tuple([slice(None) if size == 1 else n for n, size in zip(index, taps.shape)])
        for section, both in enumerate(filters[index]):
            z = final[rows][..., section, :]
            y[rows], z[...] = lfilter(both[: order + 1], both[order + 1 :], y[rows], zi=z)
    return as_tensor(y, x), as_tensor(final, x)


def solve_tridiagonal(bands: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    matrices, x, singular = as_numpy(bands), as_numpy(b).copy(), np.empty(b.shape[:-2], UINT32)
    gtsv = _scipy("tridiagonal systems").linalg.get_lapack_funcs("gtsv", dtype=b.dtype)
    # SciPy's wrapper wants an element beside the diagonal even if there is only one row.
    beside = max(bands.shape[-1] - 1, 1)
    for index in np.ndindex(singular.shape):
        above, diagonal, below = matrices[index]
        *_, x[index], info = gtsv(below[:beside], diagonal, above[-beside:], x[index])
        singular[index] = info != 0
    return as_tensor(x, b), as_tensor(singular, b)
