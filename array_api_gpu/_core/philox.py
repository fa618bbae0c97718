"""Random draws as elementwise operations on an index, the number of the draw and a key.

These are the host's formulas. `kernels/math/random.wgsl` has the same for GPUs.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import FLOAT32, FLOAT64, UINT64, DType
from .operation import INTEGER, SAME, Op, Signature

_WORD = 0xFFFFFFFF


def philox(index: Any, draw: Any, key: Any) -> tuple[Any, Any]:
    """Philox4x32-10. The counter is two uint64, and so is the result."""
    x, y, z, w = index & _WORD, index >> 32, draw & _WORD, draw >> 32
    low, high = key & _WORD, key >> 32
    for _ in range(10):
        a, b = x * 0xD2511F53, z * 0xCD9E8D57
        x, y, z, w = b >> 32 ^ y ^ low, b & _WORD, a >> 32 ^ w ^ high, a & _WORD
        low, high = (low + 0x9E3779B9) & _WORD, (high + 0xBB67AE85) & _WORD
    return y << 32 | x, w << 32 | z


def _upper_product(a: Any, b: Any) -> Any:
    first = (a >> 32) * (b & _WORD) + ((a & _WORD) * (b & _WORD) >> 32)
    second = (a & _WORD) * (b >> 32) + (first & _WORD)
    return (a >> 32) * (b >> 32) + (first >> 32) + (second >> 32)


def _below(index: Any, draw: Any, key: Any, count: Any) -> Any:
    coarse, fine = philox(index, draw, key)
    carry = ~(coarse * count) < _upper_product(fine, count)
    return np.where(count == 0, coarse, _upper_product(coarse, count) + carry)


def _uniform(digits: int, index: Any, draw: Any, key: Any) -> Any:
    return (philox(index, draw, key)[0] >> 64 - digits) * 2.0**-digits


def _normal(dtype: DType, index: Any, draw: Any, key: Any) -> Any:
    bits = 8 * dtype.itemsize
    first, second = philox(index, draw, key)
    share = ((first >> 64 - bits).astype(dtype) + 0.5) * 2.0**-bits
    turn = (second.astype(np.int64) >> 64 - bits).astype(dtype) * 2.0**-bits
    return np.sqrt(-2 * np.log(share)) * np.sin(np.pi * turn)


def _draw(name: str, numpy: Callable[..., Any], cost: int, arity: int, dtype: DType) -> Signature:
    return Op(f"random_{name}", INTEGER, SAME, numpy, cost=cost, random=True).typed(
        (UINT64,) * arity, dtype
    )


BELOW = _draw("below", _below, 60, 4, UINT64)
"""Uniform below a fourth operand, where zero stands for 2^64."""
UNIFORM = {
    FLOAT32: _draw("uniform32", functools.partial(_uniform, 24), 40, 3, FLOAT32),
    FLOAT64: _draw("uniform64", functools.partial(_uniform, 53), 40, 3, FLOAT64),
}
NORMAL = {
    FLOAT32: _draw("normal32", functools.partial(_normal, FLOAT32), 70, 3, FLOAT32),
    FLOAT64: _draw("normal64", functools.partial(_normal, FLOAT64), 70, 3, FLOAT64),
}
