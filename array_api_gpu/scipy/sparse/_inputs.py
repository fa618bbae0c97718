"""From what users pass to compressed rows. This is the one place where indices are checked."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

from ..._api.arguments import as_shape, tensors_of
from ..._api.array_object import Array
from ..._api.creation_functions import asarray
from ..._core.dtypes import INT32, INT64, DType
from ..._core.sparse import rows_of
from ..._core.tensor import Tensor
from ..._devices.placement import DeviceLike
from ._algebra import Rows, from_dense
from ._pattern import Pattern, check_size, compress

Shape2 = tuple[int, int]


def is_scipy_sparse(x: Any) -> bool:
    module = sys.modules.get("scipy.sparse")
    return module is not None and module.issparse(x)


def as_matrix_shape(function: str, shape: Any) -> Shape2:
    sizes = as_shape(function, shape)
    if len(sizes) != 2:
        error = NotImplementedError if sizes else ValueError
        raise error(f"{function}: only sparse arrays of two axes are built, got shape {sizes}")
    check_size((sizes[0], sizes[1]))
    return sizes[0], sizes[1]


def on_one_device(function: str, values: Sequence[Any], device: DeviceLike | None) -> list[Tensor]:
    """Host data joins the arrays among `values`, which move only if `device` is given."""
    if device is None:
        home = next((x.device for x in values if type(x) is Array), None)
        arrays = [x if type(x) is Array else asarray(x, device=home) for x in values]
    else:
        arrays = [asarray(x, device=device) for x in values]
    return tensors_of(function, *arrays)


def empty(shape: Shape2, dtype: DType, device: DeviceLike | None) -> Rows:
    data = asarray([], dtype=dtype, device=device)._tensor
    indptr, indices = (data.backend.full((size,), 0, INT32) for size in (shape[0] + 1, 0))
    return Rows(Pattern(indptr, indices, shape[1]), data)


def dense(function: str, x: Tensor, flipped: bool) -> Rows:
    as_matrix_shape(function, x.shape)
    return from_dense(x.mT if flipped else x)


def coordinates(
    function: str, data: Tensor, row: Tensor, col: Tensor, shape: Shape2 | None, flipped: bool
) -> Rows:
    """If `flipped`, the result is the transpose's rows."""
    _check_vectors(function, data, row=row, col=col)
    ranges = row.backend.ranges((row, col), exact=True) if data.size else [None, None]
    height, width = (
        _extent(function, name, span, shape and shape[axis])
        for axis, (name, span) in enumerate(zip(("a row", "a column"), ranges))
    )
    if flipped:
        row, col, height, width = col, row, width, height
    check_size((height, width))
    return Rows(*compress(row.astype(INT64) * width + col.astype(INT64), data, (height, width)))


def compressed(
    function: str, data: Tensor, indices: Tensor, indptr: Tensor, shape: Shape2 | None
) -> Rows:
    """`shape` is that of the rows, so the transpose's for compressed columns."""
    _check_vectors(function, data, indices=indices)
    _check_vectors(function, indptr, indptr=indptr)
    if not indptr.size or (shape and indptr.size != shape[0] + 1):
        needed = shape[0] + 1 if shape else "one or more"
        raise ValueError(f"{function}: indptr needs {needed} elements, got {indptr.size}")
    backend, height, pointers = data.backend, indptr.size - 1, indptr.astype(INT64)
    lengths = pointers[1:] - pointers[:-1] if height else pointers
    (first, _), (count, _), (least, _), (lowest, _) = backend.ranges(
        (pointers[:1], pointers[-1:], lengths, pointers), exact=True
    )
    if first or least < 0 or lowest < 0 or count > data.size:
        raise ValueError(
            f"{function}: indptr must start at 0, never fall, and end within {data.size} entries"
        )
    data, indices = data[:count], indices[:count]
    span, ordered = None, True
    if count:
        # The row's number outweighs any index that the check below lets pass.
        keys = rows_of(pointers, count) * (1 << 31) + indices.astype(INT64)
        rises = [keys[1:] - keys[:-1]] if count > 1 else []
        span, *gaps = backend.ranges((indices, *rises), exact=True)
        ordered = not gaps or gaps[0][0] > 0
    width = _extent(function, "an", span, shape and shape[1])
    check_size((height, width), count)
    if ordered:
        return Rows(Pattern(indptr.copy(INT32), indices.copy(INT32), width), data)
    keys = rows_of(pointers, count) * width + indices.astype(INT64)
    return Rows(*compress(keys, data, (height, width)))


def _check_vectors(function: str, data: Tensor, **indices: Tensor) -> None:
    for name, index in indices.items():
        if index.size and index.dtype.kind not in "iu":
            raise TypeError(f"{function}: {name} must hold integers, got {index.dtype}")
        if index.ndim != 1:
            raise ValueError(f"{function}: {name} must be a vector, got shape {index.shape}")
        if index.shape != data.shape:
            raise ValueError(
                f"{function}: {name} and data need one shape, got {index.shape} and {data.shape}"
            )


def _extent(function: str, name: str, span: tuple[int, int] | None, size: int | None) -> int:
    """The size of an axis whose indices have this range."""
    if span is None:
        if size is None:
            raise ValueError(f"{function}: with no entries the shape must be given")
        return size
    low, high = span
    if low < 0:
        raise ValueError(f"{function}: {name} index is negative: {low}")
    if size is not None and high >= size:
        raise ValueError(f"{function}: {name} index is {high}, and the axis has size {size}")
    return high + 1 if size is None else size
