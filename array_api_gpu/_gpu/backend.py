"""The GPU back end: joins the expression graph and the kernels to one runtime."""

from __future__ import annotations

import dataclasses
import threading
from collections.abc import Sequence

import numpy as np

from .._core.backend import Reduction
from .._core.dtypes import UINT32
from .._core.errors import LimitError
from .._core.graph import DeferringBackend
from .._core.layout import Shape
from .._core.operation import COPIES, COPY, Signature
from .._core.tensor import Tensor
from .._core.trace import LAUNCH_BOUND, Trace
from .._runtime.memory import Allocation
from .._runtime.recording import Kind, span
from .._runtime.runtime import Runtime
from . import contraction, factorisations, fourier, ordering, spectra
from .compiler import BoundedCache, Compiler, Hardware
from .launch import launch
from .map import Mapper, Target
from .paging import MAX_SPAN, pages_of
from .reduce import reduce
from .replay import MAX_TAPES
from .shader.types import Types

# With more, an expression's offsets and strides would seldom fit the immediates.
_MAX_FUSED_ARRAYS = 16
_LEAST_GROWTH = 64 << 20


class _Costs(dict[Signature, int]):
    """The size of each operation's code on one adapter."""

    def __init__(self, types: Types) -> None:
        self._types = types

    def __missing__(self, signature: Signature) -> int:
        types = [self._types[dtype] for dtype in (*signature.inputs, signature.output)]
        scale = 1 if signature.op is COPY else max(type.cost for type in types)
        return self.setdefault(signature, signature.op.cost * scale)


def _describe(runtime: Runtime) -> Hardware:
    features, limits = runtime.features, runtime.limits
    return Hardware(
        types=Types(int64="shader-int64" in features, float64="shader-f64" in features),
        max_bindings=min(limits["max-storage-buffers-per-shader-stage"], 512),
        max_threads=min(
            limits["max-compute-invocations-per-workgroup"], limits["max-compute-workgroup-size-x"]
        ),
        workgroup_bytes=limits["max-compute-workgroup-storage-size"],
        software=runtime.adapter.type == "software",
        max_work=1 << 36 if runtime.adapter.type == "discrete" else 1 << 33,
        separate_components=runtime.adapter.backend == "Vulkan" and not runtime.portable,
    )


class GpuBackend(DeferringBackend):
    """Computes in kernels on one domain's adapter."""

    contraction = contraction
    factorisations = factorisations
    fourier = fourier
    ordering = ordering
    spectra = spectra

    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.hardware = _describe(runtime)
        max_arrays = min(self.hardware.max_bindings, _MAX_FUSED_ARRAYS)
        super().__init__(_Costs(self.hardware.types), max_arrays)
        self._low_water = 0
        self.compiler = Compiler(runtime, self.hardware)
        self.hardware = self._probe()
        self.compiler = Compiler(runtime, self.hardware)
        self.plans, self.tapes = BoundedCache(), BoundedCache(MAX_TAPES)
        self._mapper = Mapper(self)
        self.store_directly = self._mapper.store_directly  # type: ignore[method-assign]
        runtime.stream.connection.on_retire = self._refuse_work

    def _refuse_work(self) -> None:
        """Make even deferred calls raise, once the device is lost or left behind by a fork."""
        self.lock = threading.RLock()  # a thread that the fork dropped may hold the old one
        check = self.runtime.stream.connection.check
        self.map = self.allocate = lambda *_: check()  # type: ignore[assignment, method-assign]

    def _probe(self) -> Hardware:
        """Measure what the adapter does not report, and leave no trace in the counters."""
        runtime, facts = self.runtime, self.empty((3,), UINT32)
        smallest, largest = runtime.adapter.subgroup_sizes
        # Elsewhere the driver may choose another size for each kernel.
        fixed = smallest == largest or self.hardware.software
        options = {"subgroups": fixed and "subgroup" in runtime.features}
        launch("probe", 1, writes={"facts": facts}, options=options)
        fused_fma, subgroup_size, _ = self.peek(facts).tolist()
        found = dataclasses.replace(
            self.hardware, fused_fma=bool(fused_fma), subgroup_size=subgroup_size
        )
        if found.fused_fma and not found.software:
            found = self._vet_shortcuts(found, facts)
        del facts
        runtime.pool.collect()
        runtime.pool.trim()
        stream = runtime.stream
        stream.kernels_compiled = stream.dispatches = stream.host_syncs = 0
        runtime.pool.peak_bytes = 0
        return found

    def _vet_shortcuts(self, hardware: Hardware, facts: Tensor) -> Hardware:
        """Allow the shorter formulas that this adapter gets right."""
        self.compiler = Compiler(self.runtime, hardware)
        launch("vet", 1 << 10, atomics={"facts": facts}, params={"trials": 1 << 6})
        faults = int(self.peek(facts)[2])
        return dataclasses.replace(
            hardware, firm_fma=not faults & 1, quick_exp=not faults & 2, quick_sqrt=not faults & 4
        )

    def allocate(self, nbytes: int) -> Allocation:
        pool = self.runtime.pool
        allocation = pool.allocate(nbytes)
        if self.runtime.stream.log is not None:
            self.runtime.stream.log.append(allocation.pages)
        growth = pool.bytes_in_use - self._low_water
        if growth < 0 or (growth > _LEAST_GROWTH and growth > 4 * nbytes):
            self._low_water = pool.bytes_in_use
            self.memory_grew |= growth > 0
        return allocation

    def refuse_impossible(self, nbytes: int) -> None:
        self.runtime.pool.refuse_impossible(nbytes)

    def run(self, traced: Trace, targets: Sequence[Target]) -> None:
        self._mapper.run(traced, targets)

    def gather(self, source: Tensor, positions: Tensor) -> Tensor:
        if source.cell.nbytes <= self.runtime.pool.max_unpaged:
            return super().gather(source, positions)
        with self.lock:
            self.evaluate((source,))
            itemsize = source.dtype.itemsize
            pages, _ = pages_of(source.cell.allocation, itemsize, source.layout, source.offset)
            if len(pages) == 1:
                return super().gather(source, positions)
            span = source.layout.high - source.layout.low
            if len(pages) + 2 > self.hardware.max_bindings or span >= MAX_SPAN:
                raise LimitError("indexing: one kernel cannot reach all of the array")
            # Fused with other work, a table of several pages could run out of bindings.
            self.evaluate((positions,))
            result = super().gather(source, positions)
            self.evaluate((result,))
            return result

    def reduce(self, kind: Reduction, x: Tensor, axes: Shape) -> Tensor:
        with self.lock:
            return reduce(kind, x, axes)

    def write(self, target: Tensor, data: np.ndarray) -> None:
        """Copy row-major host data to a row-major tensor that covers whole words."""
        with self.lock:
            self.prepare_write(target.cell)
            start = target.offset * target.dtype.itemsize
            with span("upload", "write", data.nbytes):
                self.runtime.staging.write(target.cell.allocation, start, _bytes_of(data))

    def read(self, source: Tensor, kind: Kind = "download") -> np.ndarray:
        """A row-major copy on the host."""
        data = np.empty(source.shape, source.dtype)
        if source.size:
            with self.lock:
                source = _original(source).contiguous()
                cell = source.cell
                if cell.signature is not None and cell.layout.size > 4 * source.size + LAUNCH_BOUND:
                    source = source.copy()  # computes only the part that is read
                self.evaluate((source,))
                start = source.offset * source.dtype.itemsize
                with span(kind, "read", data.nbytes):
                    self.runtime.staging.read(source.cell.allocation, start, _bytes_of(data))
        return data

    def peek(self, status: Tensor) -> np.ndarray:
        return self.read(status, "wait")

    def synchronize(self) -> None:
        with self.lock, span("wait", "synchronize"):
            self.runtime.stream.host_syncs += 1
            self.runtime.stream.drain()


def _original(x: Tensor) -> Tensor:
    """The element that `x` is a pending copy of, as `a[i]` is; otherwise `x`."""
    cell = x.cell
    if cell.signature is COPIES[x.dtype] and cell.layout.size == x.size == 1:
        (source,) = cell.args
        if type(source) is Tensor and source.dtype is x.dtype:
            return source
    return x


def _bytes_of(data: np.ndarray) -> np.ndarray:
    return data.reshape(-1).view(np.uint8)
