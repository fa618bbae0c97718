"""Sparse products and conjugate gradients, against `cupyx.scipy`."""

from __future__ import annotations

import functools
import importlib
import inspect
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from .rows import Row, Scale, uniform

_STEPS = 100
_PACKAGES = {"array_api_gpu": "array_api_gpu.scipy", "cupy": "cupyx.scipy", "numpy": "scipy"}


@functools.lru_cache(maxsize=1)
def laplacian(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The data, indices and indptr of the seven-point stencil on a cube."""
    points = np.arange(side**3, dtype=np.int32)[:, None]
    steps = np.array([-side * side, -side, -1, 0, 1, side, side * side], np.int32)
    place = points // np.maximum(abs(steps), 1) % side + np.sign(steps)
    inside = (place >= 0) & (place < side)
    data = np.broadcast_to(np.where(steps, -1.0, 6.0), inside.shape)[inside]
    return data, (points + steps)[inside], _pointers(inside.sum(axis=1))


@functools.lru_cache(maxsize=1)
def power_law(entries: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A graph of mean degree 15, whose nodes' degrees fall as a power of their rank."""
    rng, nodes = np.random.default_rng(0), entries // 15 | 1
    labels = rng.permutation(nodes)
    row, column = (labels[(nodes * rng.random(entries) ** 3).astype(int)] for _ in range(2))
    keys = np.sort(row * nodes + column)
    row, column = np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes)
    return rng.random(row.size), column.astype(np.int32), _pointers(np.bincount(row, None, nodes))


def _pointers(lengths: np.ndarray) -> np.ndarray:
    return np.cumulative_sum(lengths, include_initial=True).astype(np.int32)


def _module(xp: Any, name: str) -> Any:
    library = xp.__name__.removeprefix("array_api_compat.")
    if library not in _PACKAGES:
        raise NotImplementedError(f"{library} has no scipy.{name}")
    return importlib.import_module(f"{_PACKAGES[library]}.{name}")


_matrices: dict[int, Any] = {}


def _matrix(xp: Any, data: Any, indices: Any, indptr: Any, vector: Any) -> Any:
    """It is made at the first call, which is not timed, and lives as long as `vector`."""
    if id(vector) not in _matrices:
        sparse = _module(xp, "sparse")
        kind = getattr(sparse, "csr_array", None) or sparse.csr_matrix
        _matrices[id(vector)] = kind((data, indices, indptr), shape=vector.shape * 2)
        weakref.finalize(vector, _matrices.pop, id(vector))
    return _matrices[id(vector)]


def product(xp: Any, *arrays: Any) -> Any:
    return _matrix(xp, *arrays) @ arrays[-1]


@functools.cache
def _solver(xp: Any) -> Any:
    cg = _module(xp, "sparse.linalg").cg
    tolerance = "rtol" if "rtol" in inspect.signature(cg).parameters else "tol"
    return functools.partial(cg, maxiter=_STEPS, **{tolerance: 1e-30})


def conjugate_gradients(xp: Any, *arrays: Any) -> Any:
    return _solver(xp)(_matrix(xp, *arrays), arrays[-1])[0]


def _inputs(make: Any, size: int) -> tuple[np.ndarray, ...]:
    data, indices, indptr = make(size)
    return data, indices, indptr, uniform(indptr.size - 1, dtype="float64")


def sparse(scale: Scale) -> Iterator[Row]:
    large, small = (max(round(side * scale.factor ** (1 / 3)), 5) for side in (201, 47))
    entries = max(scale.length(30_000_001), 1000)
    # A row of the Laplacian moves seven entries of 12 bytes, a pointer and two vectors' elements.
    # A step of conjugate gradients moves ten more elements.
    step = _STEPS * (104 + 80)
    cases = [
        ("Laplacian @ vector, 8e6 rows", product, laplacian, large, 104 * large**3),
        (f"cg, {_STEPS} steps, 8e6 rows", conjugate_gradients, laplacian, large, step * large**3),
        (f"cg, {_STEPS} steps, 1e5 rows", conjugate_gradients, laplacian, small, step * small**3),
        ("power-law graph @ vector, 3e7 entries", product, power_law, entries, 13.3 * entries),
    ]
    for name, run, make, size, nbytes in cases:
        yield Row("sparse", f"{name}, float64", run, functools.partial(_inputs, make, size), nbytes)


FAMILIES = [sparse]
