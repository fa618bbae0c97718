"""A short trial of each risky family of kernels, on a kind of adapter that we have never run.

It happens at the family's first use, on a device of its own, and against the host's answers. The
outcome is remembered until the driver, the system, wgpu or this library changes.
"""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import disk_cache, image, ops, primitives as p
from .._core.accumulation import ScatterAdd
from .._core.control_flow import Loop, While
from .._core.dtypes import COMPLEX128, FLOAT64, INT32, INT64
from .._core.errors import DeviceUnavailableError, KernelError
from .._core.lu import Lu
from .._core.program import Program
from .._core.sparse import SPARSE_PRODUCT, SegmentSum, SparseProduct, milestones_of
from .._core.tensor import AnyPrimitive, Backend, Tensor, apply
from .._core.triangular import SolveUpper
from .._gpu.backend import GpuBackend
from .._gpu.hardware import Hardware
from .._gpu.probe import NVIDIA, remembered_as
from .._runtime.adapters import Adapter
from .._runtime.runtime import Runtime
from .device import HOST

_Upload = Callable[[np.ndarray], Tensor]
_TOLERANCE = 1e-3


def _noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def _emulation(put: _Upload) -> list[Tensor]:
    a, b = (put(_noise(2, 500)[i] * 2.0 ** (np.arange(500) % 40)) for i in (0, 1))
    # The last bits of a float64 decide its integer bits modulo a prime.
    bits = (apply(ops.SQRT, abs(a)) / b + a * b).reinterpret(INT64)
    return [apply(ops.REMAINDER, bits, 101)]


def _reductions(put: _Upload) -> list[Tensor]:
    x = put(_noise(300, 257))
    return [x.backend.reduce("sum", x, (0, 1)), x.backend.reduce("argmax", x, (0,))]


def _products(put: _Upload) -> list[Tensor]:
    a = put(_noise(132, 100))
    return [p.MATMUL(a, a[::-1].mT), p.MATMUL(a, a[:1].mT)]


def _scans(put: _Upload) -> list[Tensor]:
    x = put(_noise(20_001))
    total = p.ReduceChosen("sum", True)(x, x > 0.5)
    return [p.Compress()(x, x > 0.5), total, p.Scan("sum", 0, INT32)(x > 0)]


def _sorts(put: _Upload) -> list[Tensor]:
    return [p.Argsort()(put(_noise(*shape))) for shape in ((20_001,), (3, 700))]


def _transforms(put: _Upload) -> list[Tensor]:
    return [p.Fft(1, False, 1.0)(put(_noise(rows, 512))) for rows in (2, 512)]


def _factorisations(put: _Upload) -> list[Tensor]:
    a = put(_noise(70, 70) + 20 * np.eye(70, dtype=np.float32))
    return [p.Solve()(a, a[:, :2])[0], p.Cholesky()(a)[0], abs(p.QR("r")(a)[1])]


def _spectra(put: _Upload) -> list[Tensor]:
    return [p.Eigh(False)(put(_noise(n, n))).values for n in (9, 70)]


def _segments(put: _Upload) -> list[Tensor]:
    data, sums = put(_noise(3000)), put(_noise(50))
    indices = put(np.arange(3000, dtype=np.int32) % 50)
    indptr = put(np.array([0, 0, 1, 2500, 3000], np.int32))
    product = SPARSE_PRODUCT(data, indptr, milestones_of(indptr, 3000), indices, sums)
    ScatterAdd()(sums, data, indices.astype(INT64))
    return [product, sums]


def _images(put: _Upload) -> list[Tensor]:
    x = put(_noise(70, 90))
    lines = [image.FilterLine("max", axis, 5, 2, "reflect", 0.0)(x) for axis in (0, 1)]
    median = image.FilterWindow("rank", (3, 3), bytes([1] * 9), 4)(x)
    return [*lines, median, image.Label(bytes([1] * 9))(x > 0.3)[0]]


_TRIALS: dict[type, Callable[[_Upload], list[Tensor]]] = {
    p.Reduce: _reductions,
    p.Matmul: _products,
    **dict.fromkeys((p.Scan, p.Nonzero, p.Compress, p.ReduceChosen), _scans),
    **dict.fromkeys((p.Sort, p.Argsort, p.Histogram), _sorts),
    **dict.fromkeys((p.Fft, p.Rfft, p.Irfft), _transforms),
    **dict.fromkeys((p.Cholesky, p.Solve, p.Det, p.Slogdet, p.QR, Lu, SolveUpper), _factorisations),
    **dict.fromkeys((p.Eigh, p.Svd, p.Eig), _spectra),
    **dict.fromkeys((ScatterAdd, SegmentSum, SparseProduct), _segments),
    **dict.fromkeys((image.FilterLine, image.FilterWindow, image.Label), _images),
}


def is_proven(adapter: Adapter) -> bool:
    """Whether the project's tests run on its kind."""
    known = adapter.vendor_id == NVIDIA or adapter.name.startswith(("llvmpipe", "SwiftShader"))
    return known and adapter.backend == "Vulkan"


def guard_untried(gpu: GpuBackend) -> None:
    """Have each family tried before its first use, unless the adapter is proven."""
    if not is_proven(gpu.runtime.adapter):
        gpu.before_first_use = _Trials(gpu)


class _Trials:
    def __init__(self, gpu: GpuBackend) -> None:
        self._gpu = gpu
        self._hardware = gpu.hardware
        self._passed: set[Any] = set()
        self._seen: weakref.WeakSet[Program] = weakref.WeakSet()

    def __call__(self, primitive: AnyPrimitive, operands: Sequence[Any]) -> None:
        if isinstance(primitive, (Program, Loop, While)):
            program = primitive if isinstance(primitive, Program) else primitive.body
            if program not in self._seen:
                for equation in program.leaves:
                    self(equation.primitive, equation.operands)
                self._seen.add(program)
        trial = _TRIALS.get(type(primitive))
        if trial and trial not in self._passed:
            self._try(trial)
        if _emulation not in self._passed and not self._hardware.types[FLOAT64].native:
            dtypes = [
                getattr(primitive, "output", None),
                *(getattr(x, "dtype", None) for x in operands),
            ]
            if any(dtype is FLOAT64 or dtype is COMPLEX128 for dtype in dtypes):
                self._try(_emulation)

    def _try(self, trial: Callable[[_Upload], list[Tensor]]) -> None:
        gpu, family = self._gpu, trial.__name__[1:]
        outcome = self._outcome(trial)
        if outcome == b"wrong":
            raise DeviceUnavailableError(
                f"{gpu.runtime.adapter} gets the kernels for {family} wrong; please run "
                "`python -m array_api_gpu selftest` and put its output in a bug report"
            )
        self._passed.add(trial)
        if outcome == b"portable" and gpu.hardware is self._hardware:
            gpu.use(self._hardware.conservative())
            warnings.warn(
                f"array_api_gpu: {gpu.runtime.adapter} gets the fastest kernels for {family} "
                "wrong, so it now runs the portable ones; `python -m array_api_gpu selftest` "
                "tells more",
                RuntimeWarning,
                stacklevel=2,
            )

    def _outcome(self, trial: Callable[[_Upload], list[Tensor]]) -> bytes:
        key = remembered_as(self._gpu, trial.__name__)
        if (outcome := disk_cache.load(key)) is None:
            choices = {b"right": self._hardware, b"portable": self._hardware.conservative()}
            outcome = next((k for k, x in choices.items() if self._passes(trial, x)), b"wrong")
            disk_cache.store(key, outcome)
        return outcome

    def _passes(self, trial: Callable[[_Upload], list[Tensor]], hardware: Hardware) -> bool:
        adapter, portable = self._gpu.runtime.adapter, self._gpu.runtime.portable
        gpu = GpuBackend(Runtime(adapter, portable=portable, shared=False, memory_limit=None))
        gpu.use(hardware)

        def put(array: np.ndarray) -> Tensor:
            tensor = gpu.allocate(array.shape, array.dtype)
            gpu.write(tensor, array)
            return tensor

        try:
            return all(map(_agree, _values(gpu, trial(put)), _values(HOST, trial(HOST.adopt))))
        except KernelError:
            return False


def _values(backend: Backend, tensors: list[Tensor]) -> list[np.ndarray]:
    return list(map(backend.peek, tensors))


def _agree(actual: np.ndarray, expected: np.ndarray) -> bool:
    slack = _TOLERANCE * np.abs(expected).max() if expected.dtype.kind in "fc" else 0
    return actual.shape == expected.shape and bool((np.abs(actual - expected) <= slack).all())
