"""Launch any kernel on tensors."""

from __future__ import annotations

import struct
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.errors import LimitError
from .._core.layout import Shape, cached, collapse
from .._core.tensor import Tensor
from .._runtime.stream import MAX_GROUPS, Kernel, Page
from .compiler import Binding, Field, pack_groups
from .paging import pages_of

if TYPE_CHECKING:
    from .backend import GpuBackend

# Below this a launch costs more than its memory traffic, so one kernel serves every alignment.
VECTORISE_FROM = 1 << 14

_NOTHING: Mapping[str, Any] = MappingProxyType({})
_WORD = 0xFFFFFFFF

_binding = cached(Binding)
_field = cached(Field)
_packer = cached(lambda words: struct.Struct(f"<{words}I").pack)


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
    return tensor.backend  # type: ignore[return-value]


def is_aligned(tensor: Tensor, lanes: int, axis: int = -1) -> bool:
    """Whether whole vectors of `lanes` elements can be loaded along an axis."""
    strides = list(tensor.strides)
    return strides.pop(axis) == 1 and not any(n % lanes for n in (tensor.offset, *strides))


def launch(template: str, groups: int, *, work: int | None = None, **arguments: Any) -> None:
    """Run `kernels/<template>.wgsl` in `groups` workgroups, with the arguments of `prepare`.

    `work` is the job's time in bytes moved, where eight float32 multiply-adds count as a byte. By
    default it is the size of the arrays.
    """
    if groups:
        written = arguments.get("writes") or arguments["atomics"]
        with gpu_of(next(iter(written.values()))).lock:
            prepare(template, **arguments)(groups, work=work)


def prepare(
    template: str,
    *,
    threads: int = 256,
    reads: Mapping[str, Tensor] = _NOTHING,
    writes: Mapping[str, Tensor] = _NOTHING,
    atomics: Mapping[str, Tensor] = _NOTHING,
    params: Mapping[str, Any] = _NOTHING,
    options: Mapping[str, Hashable] = _NOTHING,
    lanes: Mapping[str, int] = _NOTHING,
    varying: Sequence[str] = (),
) -> Callable[..., None]:
    """Bind a kernel once, for many cheap calls of `(groups, *varying words, work=None)`.

    `options` are compiled in and `params` are not; `docs/kernels.md` has the details. Until the
    last call, the caller holds the lock and leaves no deferred expression on these tensors.
    """
    written = [*writes.values(), *atomics.values()]
    gpu = gpu_of(written[0])
    fields, words = _encode(params)
    gpu.evaluate(reads.values())
    for tensor in written:
        gpu.prepare_write(tensor.cell)
    changing = [tensor.cell for tensor in written]
    bindings, moved = [], 0
    pages: list[Page] = []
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
            bindings.append(_binding(name, x.dtype, mode, lanes.get(name, 1), len(bound), aliased))
            pages += bound
            words.append(offset)
            moved += layout.size * itemsize
    fields = (*map(_field, varying), *fields)
    kernel = gpu.compiler.kernel(template, threads, tuple(bindings), fields, options)
    fixed, pack = struct.pack(f"<{len(words)}I", *words), _packer(len(varying))

    # The default argument keeps the tensors' memory out of the pool.
    def run(groups: int, *values: int, work: int | None = None, _: Any = (reads, written)) -> None:
        if groups:
            params = pack(*values) + fixed
            dispatch(gpu, kernel, pages, params, groups, moved if work is None else work, moved)

    return run


def dispatch(
    gpu: GpuBackend,
    kernel: Kernel,
    pages: Sequence[Page],
    params: bytes,
    groups: int,
    work: int,
    nbytes: int,
) -> None:
    """Run a kernel's workgroups, in as many launches as keep each one short."""
    record = gpu.runtime.stream.dispatch
    if work < gpu.hardware.max_work and groups <= MAX_GROUPS:
        record(kernel, pages, pack_groups(0, 0, groups) + params, groups, work, nbytes)
        return
    parts = work // gpu.hardware.max_work + 1
    step = min(-(-groups // parts), MAX_GROUPS)
    for first in range(0, groups, step):
        count = min(step, groups - first)
        head = pack_groups(0, first, first + count)
        record(
            kernel, pages, head + params, count, work * count // groups, nbytes * count // groups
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
