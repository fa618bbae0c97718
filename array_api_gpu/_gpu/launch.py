"""How an algorithm launches a kernel, and how it becomes one instruction."""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar, cast

import numpy as np

from .._core.dtypes import DType
from .._core.errors import LimitError
from .._core.layout import Layout, Shape, collapse
from .._core.primitives import Primitive
from .._core.tensor import Backend, Tensor
from .._schedule.fusion import is_small_part
from .._schedule.graph import Graph
from .hardware import Hardware
from .paging import MAX_SPAN, pages_of

# Below this a launch costs more than its memory traffic, so one kernel serves every alignment.
VECTORISE_FROM = 1 << 14
ONLY_LOADING = -1
"""As a `fused_cost`: the kernel is written for an expression, but no operation is worth fusing."""

Mode: TypeAlias = Literal["read", "write", "atomic"]
_NOTHING: Mapping[str, Any] = MappingProxyType({})
_Function = TypeVar("_Function", bound=Callable[..., Any])


class Gpu(Backend):
    """What an algorithm sees: a device, or the graph on which a window of it is planned."""

    hardware: Hardware

    @abc.abstractmethod
    def table(self, make: Callable[..., Tensor], *arguments: Hashable) -> Tensor:
        """The vector `make(gpu, *arguments)`, which is kept on the device for a while."""

    def is_pending(self, x: Tensor) -> bool:
        """Whether `x` may be fused into a launch. No bit of a result may depend on the answer."""
        return False

    def gather(self, source: Tensor, positions: Tensor) -> Tensor:
        if source.storage.nbytes > self.hardware.unpaged_bytes:
            pages, _ = pages_of(self.hardware, source.storage.nbytes, *_view(source))
            span = source.layout.high - source.layout.low
            if len(pages) > 1 and (len(pages) + 2 > self.hardware.max_bindings or span >= MAX_SPAN):
                raise LimitError("indexing: one kernel cannot reach all of the array")
        return super().gather(source, positions)


def gpu_of(tensor: Tensor) -> Gpu:
    return tensor.backend  # type: ignore[return-value]


def _view(x: Tensor) -> tuple[DType, Layout, int]:
    return x.dtype, x.layout, x.offset


class Walk(NamedTuple):
    """The parameter that `axes` makes."""

    rank: int
    operands: tuple[str, ...]
    words: tuple[int, ...]


def axes(shape: Shape, *, least_rank: int = 1, **strides: Shape) -> Walk:
    """A parameter for walking several axes as one.

    `params={"batch": axes(shape, a=strides)}` gives the kernel `batch_a(index) -> position`. With
    a `least_rank`, fewer kernels serve all layouts.
    """
    sizes, steps = collapse(shape, *strides.values())
    extra = max(least_rank - len(sizes), 0)
    words = [*(*sizes, *[1] * extra)[1:], *(s for each in steps for s in (*each, *[0] * extra))]
    return Walk(len(sizes) + extra, tuple(strides), tuple(words))


class Constant(NamedTuple):
    """A typed scalar parameter. Unlike a number, it equals no other with other bits."""

    dtype: DType
    data: bytes


class Spec(NamedTuple):
    """A launch without its arrays. `docs/kernels.md` explains the fields."""

    template: str
    groups: int
    threads: int
    params: tuple[tuple[str, Any], ...]
    options: tuple[tuple[str, Hashable], ...]
    lanes: tuple[tuple[str, int], ...] = ()
    work: int | None = None
    nbytes: int | None = None
    stored_as: str | None = None
    """If a fusable operand turns out to be stored, the name under which it is bound instead."""
    ordered: bool = False
    """Whether barriers order its parts' accesses to one buffer."""

    @classmethod
    def of(
        cls,
        template: str,
        groups: int,
        *,
        threads: int = 256,
        params: Mapping[str, Any] = _NOTHING,
        options: Mapping[str, Hashable] = _NOTHING,
        lanes: Mapping[str, int] = _NOTHING,
        **rest: Any,
    ) -> Spec:
        frozen = [
            (
                name,
                Constant(value.dtype, value.tobytes()) if isinstance(value, np.generic) else value,
            )
            for name, value in params.items()
        ]
        parts = tuple(frozen), tuple(options.items()), tuple(lanes.items())
        return cls(template, groups, threads, *parts, **rest)


class Launch(Primitive):
    """(*arrays, *words[, fused operand]): run a kernel, which changes the arrays that it writes."""

    spec: Any
    """A `Spec`, what makes one from a fused operand's expression, or the stage of a reduction."""
    ports: tuple[tuple[str, Mode], ...]
    words: tuple[str, ...] = ()
    fused_cost: int = 0
    takes_epilogue: bool = False
    """Whether it stores each element of its last port, `out`, once and can hand it on instead."""

    is_typed = False

    @functools.cached_property
    def written(self) -> tuple[int, ...]:  # type: ignore[override]
        return tuple([place for place, (_, mode) in enumerate(self.ports) if mode != "read"])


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
        prepare(template, **arguments)(groups, work=work)


def prepare(
    template: str,
    *,
    reads: Mapping[str, Tensor] = _NOTHING,
    writes: Mapping[str, Tensor] = _NOTHING,
    atomics: Mapping[str, Tensor] = _NOTHING,
    varying: Sequence[str] = (),
    **settings: Any,
) -> Callable[..., None]:
    """For several launches of one kernel, as calls of `(groups, *varying words, work=None)`.

    `options` are compiled in and `params` are not; `docs/kernels.md` has the details.
    """
    ports, tensors = _ports(template, reads, writes, atomics)
    spec = Spec.of(template, 0, **settings)

    def run(groups: int, *words: int, work: int | None = None) -> None:
        if groups:
            Launch(spec._replace(groups=groups, work=work), ports, tuple(varying))(*tensors, *words)

    return run


def launch_spec(
    spec: Any,
    *,
    reads: Mapping[str, Tensor],
    writes: Mapping[str, Tensor],
    takes_epilogue: bool = False,
) -> None:
    ports, tensors = _ports(getattr(spec, "template", "operation"), reads, writes)
    Launch(spec, ports, (), 0, takes_epilogue)(*tensors)


def launch_fused(
    spec: Any,
    x: Tensor,
    max_cost: int,
    *,
    reads: Mapping[str, Tensor] = _NOTHING,
    writes: Mapping[str, Tensor] = _NOTHING,
    takes_epilogue: bool = False,
) -> None:
    """Launch a kernel that computes `x` as it reads it, where that is a cheap expression."""
    ports, tensors = _ports("operation", {"x": x, **reads}, writes)
    Launch(spec, ports[1:], (), max_cost, takes_epilogue)(*tensors[1:], x)


def _ports(
    template: str, *groups: Mapping[str, Tensor]
) -> tuple[tuple[tuple[str, Mode], ...], list[Tensor]]:
    """Raises `LimitError` if one kernel cannot reach all of the arrays."""
    modes: tuple[Mode, ...] = "read", "write", "atomic"
    ports = tuple([(name, mode) for mode, group in zip(modes, groups) for name in group])
    tensors = [x for group in groups for x in group.values()]
    hardware, bindings = gpu_of(tensors[0]).hardware, 0
    for x in tensors:
        pages, offset = pages_of(hardware, x.storage.nbytes, *_view(x))
        bindings += len(pages)
        if x.storage.nbytes > hardware.unpaged_bytes and offset + x.layout.high >= 1 << 32:
            raise LimitError(
                f"{template}: an operand spans {x.layout.high - x.layout.low + 1:,} elements, "
                "and one kernel can reach 2^32; work on smaller pieces"
            )
    if bindings > hardware.max_bindings:
        raise LimitError(
            f"{template}: the arrays span {bindings} buffers, and one kernel on this "
            f"device can reach {hardware.max_bindings}; work on smaller pieces"
        )
    return ports, tensors


class Planned(Primitive):
    """A call of an algorithm, which is spelled out only when its window is scheduled."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    """The positional ones, with `Tensor` in place of each operand."""
    named: tuple[tuple[str, Any], ...]
    writes: bool

    is_typed = False

    @property
    def written(self) -> tuple[int, ...]:  # type: ignore[override]
        return (0,) if self.writes else ()


def spell_out(*operands: Any, function: Any, arguments: Any, named: Any, writes: bool) -> Any:
    given = iter(operands)
    return function(*[next(given) if x is Tensor else x for x in arguments], **dict(named))


def planned(function: _Function, *, writes: bool = False) -> _Function:
    """For a function whose launches follow from the layouts of its positional tensors and layouts,
    and from its other, hashable arguments. It returns new tensors, in tuples if several."""

    @functools.wraps(function)
    def call(*arguments: Any, **named: Any) -> Any:
        operands, shape, largest = [], [], 0
        for x in arguments:
            if type(x) is Tensor:
                if isinstance(x.backend, Graph):
                    return function(*arguments, **named)
                if not writes and is_small_part(x):
                    x = x.clone().bounded(x.bounds)
                if x.storage.nbytes > largest:
                    largest = x.storage.nbytes
            elif type(x) is not Layout:
                shape.append(x)
                continue
            operands.append(x)
            shape.append(Tensor)
        gpu = gpu_of(operands[0])
        primitive = Planned(function, tuple(shape), tuple(named.items()), writes)
        if largest > gpu.hardware.unpaged_bytes:
            # Whether a kernel can reach them depends on offsets, and must be known at the call.
            return spell_out(*operands, **primitive.parameters)
        return gpu.bind(primitive, *operands)

    return cast(_Function, call)


def planned_write(function: _Function) -> _Function:
    """`planned`, for a function that changes its first argument, at any size, and returns None."""
    return planned(function, writes=True)
