"""The one launch builder: from a schedule's tasks to kernels, bindings and parameter words."""

from __future__ import annotations

import collections
import operator
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core.dtypes import INT64, UINT32, DType
from .._core.program import Parameter
from .._runtime.native import CompiledKernel
from .._runtime.staging import OUTBOX_BYTES
from .._runtime.stream import LEAST_WORK, MAX_GROUPS
from .._schedule.scheduler import Schedule
from .._schedule.symbols import exact
from .._schedule.tasks import Buffer
from .bindings import Bindings
from .compiler import Compiler, Field, KernelKey, Part
from .expression import Formula
from .hardware import Hardware
from .job import Job
from .launch import Constant, Walk
from .merging import merged
from .paging import pages_of

_WORD = 0xFFFFFFFF
_FORMATS = {
    "bool": "?3x",
    "int8": "b3x",
    "int16": "h2x",
    "int32": "i",
    "int64": "q",
    "uint8": "B3x",
    "uint16": "H2x",
    "uint32": "I",
    "uint64": "Q",
    "float16": "e2x",
    "float32": "f",
    "float64": "d",
    "complex64": "2f",
    "complex128": "2d",
}

Packer = Callable[[Sequence[Any]], bytes]


class Sized(NamedTuple):
    """A schedule that lacks only its buffers and its scalars."""

    plan: GpuPlan
    sizes: list[int]
    """Those of the new buffers."""
    kept_bytes: list[int]
    launches: list[tuple[CompiledKernel, Any, bytes, Packer | None, int, int, int]]
    """Each kernel, what picks its bind group's key, its fixed parameters, what packs the others
    from the window's scalars, its workgroups, its work and its bytes."""
    work: int


class GpuPlan:
    """The part of a schedule that holds for all sizes.

    Buffers are numbered: those of `slots`, those of `tables`, then the new ones. A launch picks its
    key from a list of the first page of each, then the `later_pages`, then the `layouts`.
    """

    def __init__(self, builder: Builder, schedule: Schedule, compiler: Compiler) -> None:
        used = [buffer for launch in builder.launches for buffer, _ in launch.pages]
        buffers = list(dict.fromkeys([*used, *schedule.results.values(), *schedule.kept]))
        given = [x for x in buffers if type(x.origin) is int]
        tables = [x for x in buffers if type(x.origin) is tuple]
        self.new = [x for x in buffers if x.origin is None]
        self.slots, self.tables = [x.origin for x in given], [x.origin for x in tables]
        numbers = {buffer: n for n, buffer in enumerate(given + tables + self.new)}
        self.results = [(s, numbers[x]) for s, x in schedule.results.items() if x.origin != s]
        self.kept = [numbers[buffer] for buffer in schedule.kept]
        self.shared = [s for s, x in schedule.results.items() if x in schedule.kept]
        """The slots whose allocations recipes may hold too."""
        self.shared += [x.origin for x in schedule.kept if type(x.origin) is int]
        self.deferred = schedule.deferred
        self.short = {
            slot: self.new.index(x)
            for slot, x in schedule.results.items()
            if x.origin is None and x not in schedule.kept and builder.is_short(x)
        }
        """The new buffer of each result that may lie in the host's memory."""

        kernels = compiler.kernels([launch.key for launch in builder.launches])
        later = [
            (numbers[x], page) for launch in builder.launches for x, page in launch.pages if page
        ]
        self.later_pages = list(dict.fromkeys(later))
        self.layouts = list(dict.fromkeys(kernel.layout for kernel in kernels))
        places: dict[Any, int] = {(number, 0): number for number in numbers.values()}
        places |= {x: n for n, x in enumerate(self.later_pages + self.layouts, len(numbers))}
        self._launches = [
            (
                kernel,
                operator.itemgetter(
                    places[kernel.layout], *[places[numbers[x], page] for x, page in launch.pages]
                ),
                struct.Struct(f"<{len(launch.words)}I").pack,
                launch.packer,
            )
            for kernel, launch in zip(kernels, builder.launches)
        ]

    def sized(self, sizes: Any) -> Sized:
        new, kept, numbers = sizes
        launches, total = [], 0
        for (kernel, pick, pack, packer), (words, groups, work, nbytes) in zip(
            self._launches, numbers
        ):
            launches.append((kernel, pick, pack(*words), packer, groups, work, nbytes))
            total += work
        return Sized(self, new, kept, launches, total)


class _Launch(NamedTuple):
    key: KernelKey
    pages: list[tuple[Buffer, int]]
    words: list[int]
    packer: Packer | None
    figures: tuple[int, int, int]
    """Its workgroups, work and bytes."""


class Builder:
    def __init__(self, hardware: Hardware) -> None:
        self._hardware = hardware
        self.launches: list[_Launch] = []
        self._accesses: collections.Counter[Buffer] = collections.Counter()

    def is_short(self, buffer: Buffer) -> bool:
        """Whether one kernel writes it plainly and none reads it, so distance costs nothing."""
        return self._accesses[buffer] == 1 and buffer.nbytes <= OUTBOX_BYTES

    def add(self, job: Job) -> None:
        spec, hardware = job.spec, self._hardware
        bindings = Bindings([x for each in job.walk() for x in each.ports()], spec.ordered)
        found = _Parameters(bindings, [], [])
        part = self._part(job, found)
        key = KernelKey(exact(spec.threads), part, tuple(bindings.declared))
        pages, words = bindings.pages, found.words
        packer = _packer(found.arguments) if found.arguments else None

        # A long job is cut into launches that each stay clear of the watchdog.
        groups, work, nbytes = spec.groups, spec.work, spec.nbytes
        if work is None or nbytes is None:
            moved = sum([x.layout.size * x.dtype.itemsize for _, _, x in job.arrays])
            work, nbytes = moved if work is None else work, moved if nbytes is None else nbytes
        most = hardware.most_work(part.dtypes())
        # Batches are measured in the work of float32, which is done sooner.
        weight = hardware.max_work // most
        if work <= most and groups <= MAX_GROUPS:
            figures = groups, work * weight + LEAST_WORK, nbytes
            self.launches.append(_Launch(key, pages, [0, 0, groups, *words], packer, figures))
            return
        step = min(-(-groups // (work // most + 1)), MAX_GROUPS)
        for first in range(0, groups, step):
            count = min(step, groups - first)
            figures = count, work * weight * count // groups + LEAST_WORK, nbytes * count // groups
            self.launches.append(
                _Launch(key, pages, [0, first, first + count, *words], packer, figures)
            )

    def finish(self, compiler: Compiler, schedule: Schedule) -> tuple[GpuPlan, Any]:
        """What `build` returns, once the schedule's jobs are added."""
        plan = GpuPlan(self, schedule, compiler)
        numbers = [[launch.words, *launch.figures] for launch in self.launches]
        return plan, [[x.nbytes for x in plan.new], schedule.kept_bytes, numbers]

    def _part(self, job: Job, found: _Parameters) -> Part:
        spec, _, expression, varying, parts = job
        fields, words = _encode(spec.params)
        scalars: list[tuple[Field, DType, Any]] = [(Field(name), UINT32, x) for name, x in varying]
        if expression:
            sources = expression.sources
            scalars += [(Field(n, INT64), INT64, x.offset) for n, k, x in sources if k == "index"]
            scalars += [(Field(f"s{n}", t), t, x) for n, (t, x) in enumerate(expression.scalars)]

        arrays = []
        for port in job.ports():
            buffer, dtype, layout, offset = port.region
            pages, offset = pages_of(self._hardware, buffer.nbytes, dtype, layout, offset)
            arrays.append(found.bindings.bind(port, pages))
            fields.append(Field(f"{port.name}_offset"))
            words.append(offset & _WORD)
            # A store to part of a word reads that word too.
            self._accesses[buffer] += 1 + (
                port.atomic or (dtype.itemsize < 4 and not port.owns_word)
            )

        arguments = []
        for field, dtype, value in scalars:
            if type(value) is Parameter:
                arguments.append(field)
                found.arguments.append((dtype, value.number))
            else:
                fields.append(field)
                words += _words_of(value, dtype)
        found.words.extend(words)
        options = tuple([(n, x if type(x) is Formula else exact(x)) for n, x in spec.options])
        inner = tuple([self._part(each, found) for each in parts])
        return Part(spec.template, options, tuple(arrays), tuple(fields), tuple(arguments), inner)


class _Parameters(NamedTuple):
    """What the parts of a launch are given, in their order."""

    bindings: Bindings
    words: list[int]
    arguments: list[tuple[DType, int]]


def build(hardware: Hardware, compiler: Compiler, schedule: Schedule) -> tuple[GpuPlan, Any]:
    """The plan, and the integers that `GpuPlan.sized` takes."""
    builder = Builder(hardware)
    for job in merged(hardware, schedule.tasks, schedule.mergeable):
        builder.add(job)
    return builder.finish(compiler, schedule)


def _encode(params: Sequence[tuple[str, Any]]) -> tuple[list[Field], list[int]]:
    fields, words = [], []
    for name, value in params:
        if isinstance(value, Walk):
            fields.append(Field(name, None, value.rank, value.operands))
            words += [word & _WORD for word in value.words]
        elif isinstance(value, Constant):
            fields.append(Field(name, value.dtype))
            words += memoryview(value.data.ljust(4, b"\0")).cast("I")
        elif isinstance(value, tuple):
            fields.append(Field(name, None, len(value)))
            words += [word & _WORD for word in value]
        else:
            fields.append(Field(name))
            words.append(value & _WORD)
    return fields, words


def _words_of(value: Any, dtype: DType) -> Sequence[int]:
    if dtype.kind in "iu":  # which may be a symbol
        return [value & _WORD, value >> 32 & _WORD] if dtype.itemsize == 8 else [value & _WORD]
    return memoryview(_packer([(dtype, 0)])([value])).cast("I")


def _packer(scalars: Sequence[tuple[DType, int]]) -> Packer:
    """What makes parameter bytes of the scalars at these places of a list."""
    pack = struct.Struct("<" + "".join(_FORMATS[dtype.name] for dtype, _ in scalars)).pack
    if any(dtype.kind == "c" for dtype, _ in scalars):
        parts = [
            (n, part)
            for dtype, n in scalars
            for part in ("real", "imag")[: 1 + (dtype.kind == "c")]
        ]
        return lambda values: pack(*[getattr(values[n], part) for n, part in parts])
    if len(scalars) == 1:
        ((_, place),) = scalars
        return lambda values: pack(values[place])
    pick = operator.itemgetter(*[place for _, place in scalars])
    return lambda values: pack(*pick(values))
