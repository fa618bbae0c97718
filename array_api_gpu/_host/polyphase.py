"""Polyphase filtering in NumPy."""

from __future__ import annotations

import numpy as np

from .._core.dtypes import BOOL
from .._core.polyphase import Polyphase
from .._core.tensor import Tensor
from .memory import as_numpy, as_tensor


@np.errstate(all="ignore")
def polyphase(x: Tensor, h: Tensor, *, up: int, down: int, start: int, count: int) -> Tensor:
    phases, weights = Polyphase(up, down, start, count).phases, as_numpy(h)
    y = np.zeros((*x.shape[:-1], count), x.dtype)
    finite = np.isfinite(weights)
    tame = np.where(finite, weights, 0)
    for results, taps, windows in phases(x, h.size):
        y[..., results] = np.einsum("...t,t->...", as_numpy(windows), tame[taps])
    if not finite.all():  # these taps must not meet the zeros outside x
        exists = phases(x.backend.full(x.shape[-1:], True, BOOL), h.size)
        for (results, taps, windows), (*_, inside) in zip(phases(x, h.size), exists):
            for tap in np.flatnonzero(~finite[taps]):
                terms = as_numpy(windows)[..., tap] * weights[taps][tap]
                y[..., results] += np.where(as_numpy(inside)[:, tap], terms, 0)
    return as_tensor(y, x)
