"""Recursive filters, which NumPy lacks."""

from __future__ import annotations

import numpy as np

from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


def recurrence(x: Tensor, taps: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    try:
        from scipy.signal import lfilter
    except ImportError:
        raise ImportError(
            "recursive filters on the 'cpu' device need SciPy; pip install scipy"
        ) from None
    y, final, order = as_numpy(x).copy(), as_numpy(state).copy(), state.shape[-1]
    filters = np.insert(as_numpy(taps), order + 1, 1, axis=-1)
    for index in np.ndindex(taps.shape[:-2]):
        rows = tuple([slice(None) if size == 1 else n for n, size in zip(index, taps.shape)])
        for section, both in enumerate(filters[index]):
            z = final[rows][..., section, :]
            y[rows], z[...] = lfilter(both[: order + 1], both[order + 1 :], y[rows], zi=z)
    return as_tensor(y, x), as_tensor(final, x)
