"""Reductions of the elements that a mask chooses, with no wait for their number."""

from __future__ import annotations

from ..._core.dtypes import FLOAT16, FLOAT32
from ..._core.layout import ceil_div
from ..._core.primitives import Reduction
from ..._core.selections import reduce_filled
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch, planned
from ..ordering.compact import compress_uncounted
from .order import FULL, IN_TURN, LEAST_STEPS, MOST_STEPS, ONE_PASS, THREADS, lanes_of


def reduce_chosen(x: Tensor, mask: Tensor, kind: Reduction, differentiable: bool) -> Tensor:
    """Floats are packed first, since their order sets the last bits and the sign of a zero."""
    if x.dtype.kind not in "fc":
        return reduce_filled(kind, x, mask)
    terms, count = compress_uncounted(x.astype(FLOAT32) if x.dtype is FLOAT16 else x, mask)
    return _reduce_first(terms, count, kind).astype(x.dtype)


@planned
def _reduce_first(x: Tensor, count: Tensor, kind: Reduction) -> Tensor:
    gpu = gpu_of(x)
    lanes = lanes_of(x.dtype) if gpu.hardware.types[x.dtype].native else 1
    steps = ceil_div(x.size, THREADS * lanes)
    most_chunks = 1
    if steps > ONE_PASS:
        most_chunks = max(min(steps // LEAST_STEPS, FULL // THREADS), ceil_div(steps, MOST_STEPS))
    options = {"T": x.dtype, "kind": kind, "merging": True, "fields": ("value",), "width": 1}
    options |= {"in_turn": IN_TURN, "full": FULL, "least": LEAST_STEPS, "most": MOST_STEPS}
    options["one_pass"] = ONE_PASS
    for number, groups in enumerate([most_chunks, 1] if most_chunks > 1 else [1]):
        out = gpu.empty((groups,), x.dtype)
        launch(
            "reduce/counted",
            groups,
            threads=THREADS,
            reads={"x": x, "count": count},
            writes={"out_value": out},
            options={**options, "lanes": lanes, "second": number > 0},
        )
        x = out
    return x.reshape(())
