"""A map that a product or a reduction applies to each element as it finishes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._schedule.fusion import MAX_CODE
from ..._schedule.tasks import Region
from ..expression import Formula
from ..job import Job
from ..launch import Spec, axes
from .loops import Access, FusedLoop, clashes

# A product holds a copy of the expression for each element in a row of a thread's block.
_MAX_COST = 64
_MAX_CODE = MAX_CODE // 6


def as_epilogue(loop: FusedLoop, result: Region, accesses: Sequence[Access]) -> FusedLoop | None:
    """`loop` as the epilogue of a launch that fills `result` with these accesses, if it can be."""
    expression = loop.expression
    given = [x for x in expression.sources if x.region.buffer is result.buffer]
    if loop.folds or len(given) != 1 or given[0].kind != "load":
        return None
    if expression.cost > _MAX_COST or expression.code_size > _MAX_CODE or expression.has_loops:
        return None
    (name, _, region), outputs = given[0], [x for x in loop.targets if x.buffer is result.buffer]
    if not all(_fills_as(x, result) for x in (result, region, *outputs)):
        return None
    others = [access for access in accesses if access.region is not result]
    if any(clashes(others, loop.accesses())) or any(x.dtype.itemsize < 4 for x in loop.targets):
        return None
    if outputs or result.buffer in loop.spent:
        return loop
    return loop._replace(
        expression=expression._replace(results=(*expression.results, name)),
        targets=[*loop.targets, region],
    )


def _fills_as(x: Region, result: Region) -> bool:
    dense = x.layout.is_contiguous and not x.offset
    return dense and x.dtype is result.dtype and x.layout.size == result.layout.size


def epilogue_job(loop: FusedLoop, result: Region) -> Job:
    expression = loop.expression
    given = next(x for x in expression.sources if x.region.buffer is result.buffer)
    outputs = {f"out{n}": x for n, x in enumerate(loop.targets)}
    inputs = {name: x for name, kind, x in expression.sources if kind != "table"}
    strides: dict[str, Any] = {
        name: x.layout.strides
        for name, x in (inputs | outputs).items()
        if not x.layout.is_contiguous
    }
    options = {
        "T": result.dtype,
        "expression": Formula.of(expression, [x.dtype for x in loop.targets]),
        "given": given.name,
        "strided": tuple(strides),
    }
    params = {"at": axes(loop.shape, **strides)} if strides else {}
    return Job(
        Spec.of("epilogue", 0, params=params, options=options),
        [(name, "write", x) for name, x in outputs.items()],
        expression._replace(sources=[x for x in expression.sources if x is not given]),
    )
