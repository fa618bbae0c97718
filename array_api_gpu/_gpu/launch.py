"""Launch any kernel on tensors."""

from __future__ import annotations

import struct
from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from .._core.errors import LimitError
from .._core.layout import Shape, cached, collapse
from .._core.tensor import Tensor
from .._runtime.stream import MAX_GROUPS, Kernel, Page
from .compiler import Binding, Field, pack_groups
from .paging import pages_of

if TYPE_CHECKING:
    from .backend import GpuBackend

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_WORD = 0xFFFFFFFF

_binding = cached(Binding)
_field = cached(Field)


class Axes:
    """A parameter for walking several axes as one.

    `params={"batch": Axes(shape, a=strides)}` gives the kernel `batch_a(index) -> position`.
    """

    def __init__(self, shape: Shape, **strides: Shape) -> None:
        sizes, steps = collapse(shape, *strides.values())
        self.operands = tuple(strides)
        self.rank = max(len(sizes), 1)
        self.words = [*sizes[1:], *(step for each in steps for step in each or (0,))]


def gpu_of(tensor: Tensor) -> GpuBackend:
    return cast("GpuBackend", tensor.backend)


def is_aligned(tensor: Tensor, lanes: int, axis: int = -1) -> bool:
    """Whether whole vectors of `lanes` elements can be loaded along an axis."""
    strides = list(tensor.strides)
    return strides.pop(axis) == 1 and not any(n % lanes for n in (tensor.offset, *strides))


def launch(
    template: str,
    groups: int,
    *,
    threads: int = 256,
    reads: Mapping[str, Tensor] = _NOTHING,
    writes: Mapping[str, Tensor] = _NOTHING,
    atomics: Mapping[str, Tensor] = _NOTHING,
    params: Mapping[str, Any] = _NOTHING,
    options: Mapping[str, Hashable] = _NOTHING,
    lanes: Mapping[str, int] = _NOTHING,
    work: int | None = None,
) -> None:
    """Run `kernels/<template>.wgsl` in `groups` workgroups. `docs/kernels.md` has the details.

    `options` are compiled in and `params` are not. `work` is the job's time in bytes moved, where
    eight float32 multiply-adds count as a byte; by default it is the size of the arrays.
    """
    if not groups:
        return
    written = [*writes.values(), *atomics.values()]
    gpu = gpu_of(written[0])
    fields, words = _encode(params)
    with gpu.lock:
        gpu.evaluate(reads.values())
        for tensor in written:
            gpu.prepare_write(tensor.cell)
        changing = [tensor.cell for tensor in written]
        bindings, pages, moved = [], [], 0
        for mode, tensors in (("read", reads), ("write", writes), ("atomic", atomics)):
            for name, x in tensors.items():
                layout, itemsize = x.layout, x.dtype.itemsize
                bound, offset = pages_of(x.cell.allocation, itemsize, layout, x.offset)
                if offset + layout.high > _WORD:
                    raise LimitError(
                        f"{template}: an operand spans {layout.high - layout.low + 1:,} elements, "
                        "and one kernel can reach 2^32; work on smaller pieces"
                    )
                aliased = x.cell in changing
                bindings.append(
                    _binding(name, x.dtype, mode, lanes.get(name, 1), len(bound), aliased)
                )
                pages += bound
                words.append(offset)
                moved += layout.size * itemsize
        kernel = gpu.compiler.kernel(template, threads, tuple(bindings), fields, options)
        packed = struct.pack(f"<{len(words)}I", *words)
        dispatch(gpu, kernel, pages, packed, groups, moved if work is None else work)


def dispatch(
    gpu: GpuBackend, kernel: Kernel, pages: Sequence[Page], params: bytes, groups: int, work: int
) -> None:
    """Run a kernel's workgroups, in as many launches as keep each one short."""
    step = min(-(-groups // (work // gpu.hardware.max_work + 1)), MAX_GROUPS)
    for first in range(0, groups, step):
        end = min(first + step, groups)
        head = pack_groups(0, first, end)
        gpu.runtime.stream.dispatch(
            kernel, pages, head + params, end - first, work * step // groups
        )


def _encode(params: Mapping[str, Any]) -> tuple[tuple[Field, ...], list[int]]:
    fields, words = [], []
    for name, value in params.items():
        if isinstance(value, int):
            fields.append(_field(name))
            words.append(value & _WORD)
        elif isinstance(value, Axes):
            fields.append(_field(name, None, value.rank, value.operands))
            words += [word & _WORD for word in value.words]
        elif isinstance(value, np.generic):
            fields.append(_field(name, value.dtype))
            words += memoryview(value.tobytes().ljust(4, b"\0")).cast("I")
        else:
            fields.append(_field(name, None, len(value)))
            words += [word & _WORD for word in value]
    return tuple(fields), words
