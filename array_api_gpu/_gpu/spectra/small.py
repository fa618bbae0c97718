"""Eigenvalues of Hermitian matrices, and singular values, in one launch for small matrices."""

from __future__ import annotations

from ..._core.dtypes import UINT32, real_of
from ..._core.primitives import Spectrum
from ..._core.tensor import Tensor
from ..launch import gpu_of, launch
from .stacks import typed

MAX_SIZE = 32
_MAX_THREADS = 128


def solve_small(a: Tensor, *, hermitian: bool, vectors: bool) -> Spectrum | None:
    """The spectrum of a flat stack of square matrices, unless they are too large."""
    gpu = gpu_of(a)
    count, n, _ = a.shape
    size = max(1 << (n - 1).bit_length(), 4)
    names = ("left",) if hermitian else ("left", "right")
    kept = names if vectors else ()
    real = real_of(a.dtype)
    tiles = (1 + len(kept)) * (size + 1) * a.dtype.itemsize
    thread_bytes = tiles + (3 + 2 * len(names)) * real.itemsize + 8
    room = min(gpu.hardware.workgroup_bytes // thread_bytes, _MAX_THREADS)
    if size > min(room, MAX_SIZE):
        return None
    threads = 1 << room.bit_length() - 1
    if gpu.hardware.software:  # where threads with no matrix take as long as the others
        threads = min(threads, max(size, 16))

    failed, values = gpu.empty((count,), UINT32), gpu.empty((count, n), real)
    sides = {name: gpu.empty(a.shape, a.dtype) for name in kept}
    launch(
        "linalg/spectra/small",
        -(-count * size // threads),
        threads=threads,
        reads={"a": a},
        writes={"failed": failed, "values": values, **sides},
        params={"count": count, "n": n, "strides": a.strides},
        options={**typed(a.dtype), "size": size, "hermitian": hermitian, "vectors": vectors},
        work=16 * n * a.nbytes * gpu.hardware.types[a.dtype].cost,
    )
    found = [x.mT if name == "right" else x for name, x in sides.items()]
    return Spectrum(failed, values, tuple(found))
