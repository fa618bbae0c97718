"""Launch a product's plan on tensors, computing a pending operand in the kernel where that pays."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

from ..._core.dtypes import real_of
from ..._core.layout import strided
from ..._core.tensor import Tensor
from ..._schedule.tasks import Expression
from ..expression import Formula
from ..launch import Spec, axes, gpu_of, launch_fused, launch_spec
from .plan import plan_product
from .product import FUSE_FROM, ProductStage, Update

# A kernel holds a few dozen copies of a fused expression.
_MAX_FUSED_COST = 64


class _Input(NamedTuple):
    """How a kernel reads one input of a fused operand."""

    name: str
    axes: tuple[int, ...]
    """Those along which it moves: 0 is the free axis, and 1 the inner."""
    vector: bool


def run_product(out: Tensor, a: Tensor, b: Tensor, update: Update) -> None:
    """Compute a product without empty axes, or raise `LimitError` before changing `out`."""
    gpu = gpu_of(out)
    plan = plan_product(gpu.hardware, out, a, b, update)
    operands = {"a": b, "b": a} if plan.swapped else {"a": a, "b": b}
    if plan.first.reads_only_a:
        del operands["b"]
    if plan.second is None:
        _launch(plan.first, operands, out)
    else:
        partial = gpu.empty((plan.partial_size,), plan.first.product.dtype)
        _launch(plan.first, operands, partial)
        _launch(plan.second, {"a": partial}, out)


def _launch(stage: ProductStage, operands: dict[str, Tensor], out: Tensor) -> None:
    gpu, product = gpu_of(out), stage.product
    fusable = [
        name
        for name, x in operands.items()
        if name in stage.read_once
        and gpu.is_pending(x)
        and x.storage.nbytes >= FUSE_FROM
        and not (x.layout.is_broadcast or product.batch)
    ]
    plain = product.update == Update() and not stage.options.get("symmetric")
    arrays: Any = {"reads": operands, "writes": {"out": out}, "takes_epilogue": plain}
    if not fusable:
        launch_spec(_spec(stage, None, None), **arrays)
        return
    name = max(fusable, key=lambda name: operands[name].size)
    free, matrix = (product.rows, product.a) if name == "a" else (product.columns, product.b)
    x = operands.pop(name).view(strided((free, product.depth), (matrix.down, matrix.across)))
    spec = functools.partial(_spec, stage, name)
    launch_fused(spec, x, _MAX_FUSED_COST, **arrays)


def _spec(stage: ProductStage, name: str | None, expression: Expression | None) -> Spec:
    """With `name`, that operand is `expression`, over its free and inner axes."""
    product, params, work = stage.product, dict[str, Any](stage.words), stage.work
    lanes = {side: reading.lanes for side, reading in stage.sides.items()} | {
        "out": stage.out_lanes
    }
    options = {**stage.options, **stage.sides, "out_lanes": stage.out_lanes, "fused": None}
    if name and expression and not expression.is_load:
        width, lane_axis = lanes[name], int(stage.sides[name].along_depth)
        inputs = []
        for source, kind, (_, dtype, layout, offset) in expression.sources:
            if kind != "table":
                along, between = layout.strides[lane_axis], layout.strides[1 - lane_axis]
                vector = kind == "load" and width > 1 and width * dtype.itemsize >= 4
                vector = vector and along == 1 and not (between % width or offset % width)
                moving = tuple(axis for axis, stride in enumerate(layout.strides) if stride)
                params |= {f"{source}_stride{axis}": layout.strides[axis] for axis in moving}
                inputs.append(_Input(source, moving, vector))
                lanes[source] = width if vector else 1
        free, matrix = (product.rows, product.a) if name == "a" else (product.columns, product.b)
        options |= {"fused": name, "inputs": tuple(inputs)}
        options["expression"] = Formula.of(expression, (matrix.dtype,))
        work += free * product.depth * expression.cost // 4
        name = None
    params["batch"] = axes(
        product.batch, a=product.a.batch, b=product.b.batch, out=product.out.batch
    )
    params |= dict(zip(("alpha", "beta"), map(real_of(product.dtype).type, stage.scalars)))
    return Spec.of(
        stage.template,
        stage.groups,
        threads=stage.threads,
        params=params,
        options=options,
        lanes=lanes,
        work=work,
        nbytes=product.nbytes,
        stored_as=name,
    )
