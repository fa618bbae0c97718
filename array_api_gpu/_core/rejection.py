"""Draws by rejection, as elementwise operations like those of `philox`.

These are the host's formulas. `kernels/math/rejection.wgsl` explains them, and has the GPU's.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import FLOAT64, UINT32, UINT64, DType
from .operation import REAL, SAME, Op, Signature
from .philox import philox

# Above the cost of any fused kernel, so that these loops never end up inside a reduction's own.
_ITERATIVE = 500
# In a trace, bad parameters are refused only at the end, and some of them are never accepted.
_MAX_ATTEMPTS = 256
_WORD = 0xFFFFFFFF
_SMALL_RESTS = [math.lgamma(x) - (x - 0.5) * (math.log(x) - 1) for x in range(1, 32)]


def _attempt_of(draw: Any, attempt: int) -> Any:
    return draw + (attempt << 48)


def _open_uniform(bits: Any) -> Any:
    return ((bits >> 44 << 32 | bits & _WORD) + 0.5) * 2.0**-52


def _uniforms(index: Any, draw: Any, key: Any, attempt: int) -> list[Any]:
    return list(map(_open_uniform, philox(index, _attempt_of(draw, attempt), key)))


def _gamma(attempt: int, index: Any, draw: Any, key: Any, shape: Any) -> tuple[Any, Any]:
    d = shape - 1 / 3
    first, second = philox(index, _attempt_of(draw, attempt), key)
    turn, u = ((word + 0.5) * 2.0**-32 + 2.0**-53 for word in (second & _WORD, second >> 32))
    x = np.sqrt(-2 * np.log(_open_uniform(first))) * np.sin(np.pi * (turn - 0.5))
    v = (1 + x / np.sqrt(9 * d)) ** 3
    return d * v, (u < np.exp(d * (1 - v + np.log(v)) + x * x / 2)) | ~np.isfinite(shape)


def _von_mises(attempt: int, index: Any, draw: Any, key: Any, *parameters: Any) -> tuple[Any, Any]:
    kappa, width, least = parameters
    u, v = _uniforms(index, draw, key, attempt)
    tangent = width * np.sin(np.pi * (u - 0.5)) / np.sin(np.pi * (0.5 - np.abs(u - 0.5)))
    c = kappa * (2 * tangent**2 / (1 + tangent**2)) + least
    return tangent, ~(c * np.exp(1 - c) < v)


def _zipf(attempt: int, index: Any, draw: Any, key: Any, *parameters: Any) -> tuple[Any, Any]:
    excess, reach, bound = parameters
    u, v = _uniforms(index, draw, key, attempt)
    k = np.floor(np.exp(-np.log1p(-u * reach) / excess))
    return k, ~(-v * k * np.expm1(-excess * np.log1p(1 / k)) > bound)


def _stirling_rest(x: Any) -> Any:
    v = 1 / x
    terms = np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], v * v) * v
    small = np.take(_SMALL_RESTS, np.minimum(x, 32).astype(np.intp) - 1, mode="clip")
    return np.where(x < 32, small, terms + (math.log(math.tau) - 1) / 2)


def _count(attempt: int, index: Any, draw: Any, key: Any, *parameters: Any) -> tuple[Any, Any]:
    factorials, mean, variance, odds, *at_mode = parameters
    mode, ratio = at_mode[0] - 1, odds * at_mode[1] * at_mode[2] / (at_mode[0] * at_mode[3])
    u, v = _uniforms(index, draw, key, attempt)
    width = np.sqrt(8 / math.e * (variance + 0.5)) + 3 - math.sqrt(12 / math.e)
    distance = np.floor(mean - mode + 0.5 + width * (v - 0.5) / u)
    logarithm, possible = distance * np.log(ratio), True
    for at, step in zip(at_mode[: factorials[0]], (distance, -distance, -distance, distance)):
        moved = at + step
        possible &= moved > 0
        logarithm -= (moved - 0.5) * np.log1p(step / at) - step
        logarithm -= _stirling_rest(moved) - _stirling_rest(at)
    accepted = (distance == 0) | possible & (u * u <= np.exp(logarithm))
    return mode + distance, accepted | np.isnan(distance)


def _by_rejection(name: str, propose: Callable[..., tuple[Any, Any]], *types: DType) -> Signature:
    """`propose(attempt, *operands)` gives candidates, and which of them are accepted."""

    def draw(*operands: np.ndarray) -> np.ndarray:
        shape, size = operands[0].shape, operands[0].size
        flat = [np.broadcast_to(x, shape).reshape(size) for x in operands]
        result, pending, attempt = np.empty(size), np.arange(size), 0
        while pending.size and attempt < _MAX_ATTEMPTS:
            result[pending], accepted = propose(attempt, *[x[pending] for x in flat])
            pending, attempt = pending[~accepted], attempt + 1
        return result.reshape(shape)

    op = Op(f"random_{name}", REAL, SAME, draw, cost=_ITERATIVE, random=True)
    return op.typed((UINT64,) * 3 + types, FLOAT64)


GAMMA = _by_rejection("gamma", _gamma, FLOAT64)
VON_MISES = _by_rejection("von_mises", _von_mises, *[FLOAT64] * 3)
ZIPF = _by_rejection("zipf", _zipf, *[FLOAT64] * 3)
COUNT = _by_rejection("count", _count, UINT32, *[FLOAT64] * 7)
