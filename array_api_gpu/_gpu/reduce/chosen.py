"""Reductions of the elements that a mask chooses, with no wait for their number."""

from __future__ import annotations

from ..._core.dtypes import FLOAT16, FLOAT32
from ..._core.layout import ceil_div
from ..._core.primitives import Reduction
from ..._core.selections import reduce_filled
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch
from ..ordering.compact import compress_uncounted
from ..ordering.pieces import flat
from .order import FULL, IN_TURN, LEAST_STEPS, MOST_STEPS, ONE_PASS, THREADS, lanes_of

# One workgroup finds the chosen elements of such a vector itself, with 16 to each thread.
_SHORT = 16 * THREADS


def reduce_chosen(x: Tensor, mask: Tensor, kind: Reduction, differentiable: bool) -> Tensor:
    """Floats are packed first, since their order sets the last bits and the sign of a zero."""
    if x.dtype.kind not in "fc":
        return reduce_filled(kind, x, mask)
    terms = x.astype(FLOAT32) if x.dtype is FLOAT16 else x
    if x.size <= _SHORT:
        return _one_pass(kind, 1, x=flat(terms), mask=flat(mask)).reshape(()).astype(x.dtype)
    terms, count = compress_uncounted(terms, mask)
    steps = ceil_div(x.size, THREADS * _lanes(terms))
    chunks = 1
    if steps > ONE_PASS:
        chunks = max(min(steps // LEAST_STEPS, FULL // THREADS), ceil_div(steps, MOST_STEPS))
    result = _one_pass(kind, chunks, x=terms, count=count)
    if chunks > 1:
        result = _one_pass(kind, 1, second=True, x=result, count=count)
    return result.reshape(()).astype(x.dtype)


def _lanes(x: Tensor) -> int:
    return lanes_of(x.dtype) if gpu_of(x).hardware.types[x.dtype].native else 1


def _one_pass(kind: Reduction, groups: int, second: bool = False, **reads: Tensor) -> Tensor:
    """It reads `x`, and either the `count` of its leading terms or a `mask`."""
    x, masked = reads["x"], "mask" in reads
    options = {"T": x.dtype, "kind": kind, "merging": True, "fields": ("value",), "width": 1}
    options |= {"in_turn": IN_TURN, "full": FULL, "least": LEAST_STEPS, "most": MOST_STEPS}
    options |= {"one_pass": ONE_PASS, "lanes": _lanes(x), "second": second, "masked": masked}
    options["unsigned"] = False
    out = x.backend.empty((groups,), x.dtype)
    launch(
        "reduce/counted",
        groups,
        threads=THREADS,
        reads=reads,
        writes={"out_value": out},
        params={"size": x.size} if masked else {},
        options=options,
    )
    return out
