"""Run a user's loops on a driver that silently ends long ones, and raise if it did."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Sequence
from typing import Any, cast

from .._core import ops
from .._core.dtypes import BOOL, UINT32
from .._core.guarded import Guarded
from .._core.operation import Op, Signature
from .._core.selections import selections_for
from .._core.stack import seen_by
from .._core.tensor import Tensor, apply
from .._core.user_source import TYPE_NAMES
from .backend import GpuBackend
from .launch import launch
from .shader.templates import render

_TRIED_TURNS = 70_000
# A result is seldom this number, and every type of a user's function but bool holds it exactly.
_RARE = 0x7B5A_C300

_limits_loops: weakref.WeakKeyDictionary[GpuBackend, bool] = weakref.WeakKeyDictionary()


def apply_with_loops(gpu: GpuBackend, signature: Signature, operands: Sequence[Any]) -> Tensor:
    """Apply a user's operation whose loops may be of any length."""
    with gpu.lock:
        # Work on an uncounted `x[mask]` is done on all of `x`, where a loop might never end.
        if selections := selections_for(gpu):
            selections.compress([x.storage for x in operands if type(x) is Tensor])
    with seen_by(None):  # the driver is tried now, even during a trace
        is_limited = _ends_long_loops(gpu)
    if is_limited:
        return gpu.bind(Guarded(signature, _run_in_full), *operands)
    return apply(signature, *operands)


def _ends_long_loops(gpu: GpuBackend) -> bool:
    """Whether the driver ends long loops early. Only software adapters do."""
    if gpu.hardware.software and gpu not in _limits_loops:
        found = gpu.empty((1,), UINT32)
        launch("custom/long_loop", 1, writes={"cut_short": found}, params={"turns": _TRIED_TURNS})
        _limits_loops[gpu] = bool(gpu.peek(found)[0])
    return _limits_loops.get(gpu, False)


@functools.lru_cache(maxsize=256)
def _guarded(signature: Signature) -> Signature:
    """The operation with one more operand, which is its result where a loop was cut short."""
    op, inputs, output = signature.op, signature.inputs, signature.output
    name = f"guarded_{op.wgsl}"
    context = {
        "guarded": name,
        "function": op.wgsl,
        "inputs": [TYPE_NAMES[dtype] for dtype in inputs],
        "output": TYPE_NAMES[output],
    }
    source = f"{op.source}\n{render('custom/guarded', context)[name]}"
    new = Op(
        op.name, op.kinds, op.rule, op.numpy, cost=op.cost, wgsl=name, source=source, loops=True
    )
    return new.typed((*inputs, output), output)


def _run_in_full(signature: Signature, operands: Sequence[Any]) -> Tensor:
    """The result of an operation, unless its loops were cut short. This waits for the device."""
    gpu = cast(GpuBackend, next(x.backend for x in operands if type(x) is Tensor))
    signature = _guarded(signature)
    mark, other = (False, True) if signature.output is BOOL else (_RARE, 0)
    result = _run_alone(gpu, signature, (*operands, mark))
    marked = apply(ops.EQUAL, result, mark)
    if _any(gpu, marked):
        # The function may have returned the mark itself. It then does so under another mark too.
        again = _run_alone(gpu, signature, (*operands, other))
        if _any(gpu, marked & apply(ops.EQUAL, again, other)):
            raise RuntimeError(
                f"{signature.name}: this driver ends an element's loops after 65,535 turns in "
                "all, and the function needs more; use fewer turns in each call, a newer Mesa, "
                "or a real GPU"
            )
    return result


def _run_alone(gpu: GpuBackend, signature: Signature, operands: Sequence[Any]) -> Tensor:
    """Store the result by a kernel of its own, so that no other work shares its turns."""
    with gpu.lock:
        gpu.evaluate([x for x in operands if type(x) is Tensor])
        gpu.flush()
        result = apply(signature, *operands)
        gpu.evaluate([result])
    return result


def _any(gpu: GpuBackend, mask: Tensor) -> bool:
    return bool(mask.size and gpu.peek(gpu.reduce("max", mask.reshape((mask.size,)), (0,))))
