"""Sparse matrices with a structure."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from ..._api.arguments import as_int, as_ints, tensors_of
from ..._api.array_object import Array
from ..._api.creation_functions import ones
from ..._core.dtypes import INT64, DTypeLike, as_dtype, promote
from ..._core.primitives import Nonzero
from ..._devices.placement import DeviceLike
from . import _algebra as algebra
from ._algebra import Rows
from ._arrays import csc_array, csr_array, sparray
from ._inputs import as_matrix_shape, on_one_device
from ._matrices import csc_matrix, csr_matrix
from ._operations import Sparse
from ._pattern import Pattern, take
from ._shadows import shadowed


def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: tuple[int, int] | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
) -> Any:
    """The matrix with these diagonals, by default a square `csr_array` that the first one fits.

    With one integer as `offsets`, `diagonals` is the one diagonal. A scalar fills its diagonal.
    """
    name = "diags_array"
    if not isinstance(offsets, (list, tuple, range)) and not getattr(offsets, "ndim", 0):
        diagonals = [diagonals]
    offsets, vectors = as_ints(name, "offsets", offsets), list(diagonals)
    if len(vectors) != len(offsets) or not vectors:
        raise ValueError(f"{name}: got {len(vectors)} diagonals and {len(offsets)} offsets")
    if len(set(offsets)) < len(offsets):
        raise ValueError(f"{name}: offsets {offsets} name a diagonal twice")
    vectors = on_one_device(name, vectors, device)
    if any(vector.ndim > 1 for vector in vectors):
        raise ValueError(f"{name}: each diagonal must be a scalar or a vector, with an offset")
    side = vectors[0].size + abs(offsets[0])
    height, width = as_matrix_shape(name, (side, side) if shape is None else shape)
    if dtype is None:
        dtype = promote(*[vector.dtype for vector in vectors])
        dtype = dtype if dtype.kind in "fc" else float

    # A table with a column for each diagonal lists the entries in their final order.
    backend, grid = vectors[0].backend, (height, len(offsets))
    table = backend.full(grid, 0, as_dtype(name, dtype))
    keys = backend.full(grid, -1, INT64)
    for place, (offset, vector) in enumerate(sorted(zip(offsets, vectors), key=lambda x: x[0])):
        top, length = max(-offset, 0), min(height + offset, width - offset, height, width)
        if length < 0:
            raise ValueError(f"{name}: offset {offset} is outside shape {(height, width)}")
        if vector.size != 1 and vector.size < length:
            raise ValueError(f"{name}: diagonal {offset} needs {length} values, got {vector.size}")
        inside = slice(top, top + length)
        table[inside, place] = vector.reshape((vector.size,))[:length]
        keys[inside, place] = backend.arange(height)[inside] * (width + 1) + offset
    data, keys = table.reshape((table.size,)), keys.reshape((keys.size,))
    kept = Nonzero()(keys >= 0)
    rows = Rows(Pattern.of_keys(take(keys, kept), (height, width)), take(data, kept))
    return sparray._of("csr", rows)._pruned().asformat(format)


def eye_array(
    m: int,
    n: int | None = None,
    *,
    k: int = 0,
    dtype: DTypeLike = float,
    format: str | None = None,
    device: DeviceLike | None = None,
) -> Any:
    """The `m` by `n` matrix with ones on diagonal `k`, by default a square `csr_array`."""
    shape = as_matrix_shape("eye_array", (m, m if n is None else n))
    k, one = (
        as_int("eye_array", "k", k),
        ones((), dtype=as_dtype("eye_array", dtype), device=device),
    )
    return diags_array(one, offsets=k, shape=shape, format=format, dtype=one.dtype)


def diags(
    diagonals: Any,
    offsets: Any = 0,
    shape: tuple[int, int] | None = None,
    format: str | None = None,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """`diags_array`, by default as a `csr_matrix`."""
    array = diags_array(diagonals, offsets=offsets, shape=shape, dtype=dtype, device=device)
    return csr_matrix(array).asformat(format)


def eye(
    m: int,
    n: int | None = None,
    k: int = 0,
    dtype: DTypeLike = float,
    format: str | None = None,
    *,
    device: DeviceLike | None = None,
) -> Any:
    """`eye_array`, by default as a `csr_matrix`."""
    return csr_matrix(eye_array(m, n, k=k, dtype=dtype, device=device)).asformat(format)


def identity(
    n: int, dtype: DTypeLike = float, format: str | None = None, *, device: DeviceLike | None = None
) -> Any:
    """The identity of order `n`, by default as a `csr_matrix`."""
    return eye(n, dtype=dtype, format=format, device=device)


def random(
    m: int,
    n: int,
    density: float = 0.01,
    format: str = "coo",
    dtype: DTypeLike | None = None,
    rng: Any = None,
    data_rvs: Callable[[int], Any] | None = None,
    *,
    random_state: Any = None,
    device: DeviceLike | None = None,
) -> Any:
    """A sparse matrix with this share of its entries at random places.

    SciPy draws it on the host, so `rng` is a seed or NumPy's generator. `data_rvs(count)` may give
    the entries, which are otherwise uniform in [0, 1).
    """
    from scipy import sparse

    if rng is not None and random_state is not None:
        raise TypeError("random: give rng or random_state, not both")
    shape = as_matrix_shape("random", (m, n))
    element = as_dtype("random", float if dtype is None else dtype)
    seed = random_state if rng is None else rng
    drawn = sparse.random(*shape, density, "coo", element, seed)
    data = drawn.data if data_rvs is None else data_rvs(drawn.nnz)
    matrix = csr_matrix((data, (drawn.row, drawn.col)), shape, element, device=device)
    return matrix.asformat(format)


rand = random


def _alike(blocks: Sequence[Any], format: str | None) -> list[Any]:
    """Sparse or dense blocks as sparse ones of one class. That is a `_matrix` class if one block
    is of such a class and none of an `_array` class."""
    ours = (Sparse, Array)
    home = next((x.device for x in blocks if isinstance(x, ours)), None)
    is_matrix = {x._is_matrix for x in blocks if isinstance(x, Sparse)} == {True}
    kind = ((csr_array, csc_array), (csr_matrix, csc_matrix))[is_matrix][format == "csc"]
    return [kind(x, device=None if isinstance(x, ours) else home) for x in blocks]


def kron(A: Any, B: Any, format: str | None = None) -> Any:
    """The Kronecker product of two sparse or dense matrices, by default as compressed rows."""
    return _kron(*_alike((A, B), "csr")).asformat(format)


@shadowed
def _kron(a: Sparse, b: Sparse) -> Any:
    tensors_of("kron", a.data, b.data)
    return a._of("csr", algebra.kron(a._rows, b._rows))


def hstack(blocks: Sequence[Any], format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Matrices side by side. The format is by default the one that they share, or else "coo"."""
    return _stack("hstack", 1, list(blocks), format, dtype)


def vstack(blocks: Sequence[Any], format: str | None = None, dtype: DTypeLike | None = None) -> Any:
    """Matrices one beneath another, in the format that `hstack` would choose."""
    return _stack("vstack", 0, list(blocks), format, dtype)


def _stack(
    name: str, axis: int, blocks: list[Any], format: str | None, dtype: DTypeLike | None
) -> Any:
    if not blocks:
        raise ValueError(f"{name}: needs at least one block")
    formats = {getattr(block, "format", "coo") for block in blocks}
    format = format or (formats.pop() if formats in ({"csr"}, {"csc"}) else "coo")
    blocks = _alike(blocks, "csc" if axis else "csr")
    if len({block.shape[1 - axis] for block in blocks}) > 1:
        raise ValueError(f"{name}: shapes {[block.shape for block in blocks]} do not fit")
    tensors_of(name, *[Array(block._rows.data) for block in blocks])
    common = promote(*[block.dtype for block in blocks]) if dtype is None else as_dtype(name, dtype)
    return _stacked(*[block.astype(common, copy=False) for block in blocks]).asformat(format)


@shadowed
def _stacked(*blocks: Sparse) -> Any:
    return blocks[0]._like(algebra.stack([block._rows for block in blocks]))
