"""Sums and products over compressed rows, in equal shares of the rows and entries together."""

from __future__ import annotations

import math

from .._core.dtypes import DType
from .._core.errors import LimitError
from .._core.layout import ceil_div
from .._core.sparse import MILE, milestones_of
from .._core.tensor import Tensor, where
from .hardware import Hardware
from .launch import gpu_of, launch, planned
from .ordering.pieces import THREADS, halves, widened

# The entries that a thread loads. They are odd, so that threads which each add up a run of that
# many use different banks of workgroup memory.
_ITEMS = (3, 1)
_FAN = 16
# From here on, threads lie along the dense matrix's rows, if there are enough to hide their loops.
_MANY_COLUMNS, _ENOUGH_THREADS = 8, 1 << 14


@planned
def row_sums(
    data: Tensor,
    indptr: Tensor,
    milestones: Tensor,
    indices: Tensor | None = None,
    x: Tensor | None = None,
) -> Tensor:
    """`SegmentSum`, or with `indices` and `x`, `SparseProduct`."""
    gpu, dtype = gpu_of(data), (data if x is None else x).dtype
    shape = (indptr.size - 1, *(() if x is None else x.shape[1:]))
    if not data.size or 0 in shape:
        return gpu.full(shape, 0, dtype)
    out = gpu.empty(shape, widened(dtype))
    factors = {} if indices is None or x is None else {"indices": indices, "x": x}
    _in_pieces(out, data, indptr, milestones, **factors)
    return out.astype(dtype)


def _in_pieces(
    out: Tensor, data: Tensor, indptr: Tensor, milestones: Tensor, **factors: Tensor
) -> None:
    """If one kernel cannot reach all the entries, add up the matrices that hold half of them."""
    try:
        return _launch(out, data, indptr, milestones, factors)
    except LimitError:
        fits_a_page = data.size * max(data.dtype.itemsize, 4) <= gpu_of(data).hardware.page_bytes
    if fits_a_page:  # but it may lie across two
        own = factors and {**factors, "indices": factors["indices"].copy()}
        try:
            return _launch(out, data.copy(), indptr, milestones, own)
        except LimitError:
            raise LimitError(
                f"sparse product: a result of shape {out.shape} and its operands span more "
                "buffers than one kernel on this device can reach; work on smaller blocks"
            ) from None
    start, parts = 0, (out, out.backend.empty(out.shape, out.dtype))
    for part, values in zip(parts, halves(data, 0)):
        stop = start + values.size
        pointers = where(indptr < start, 0, where(indptr > stop, values.size, indptr - start))
        own = factors and {**factors, "indices": factors["indices"].narrow(0, start, stop)}
        _in_pieces(part, values, pointers, milestones_of(pointers, values.size), **own)
        start = stop
    out.assign(out + parts[1])


def _launch(
    out: Tensor, data: Tensor, indptr: Tensor, milestones: Tensor, factors: dict[str, Tensor]
) -> None:
    gpu, x = gpu_of(out), factors.get("x", data)
    rows, columns = out.shape[0], math.prod(out.shape[1:])
    steps = rows + data.size
    wide = columns >= _MANY_COLUMNS and steps // MILE * columns >= _ENOUGH_THREADS
    items = 1 if wide else _items(gpu.hardware, out.dtype)
    tiles = ceil_div(steps, items * THREADS)
    carries = gpu.empty((columns, tiles), out.dtype)
    path = {"indptr": indptr, "milestones": milestones}
    sizes = {"rows": rows, "columns": columns, "steps": steps, "tiles": tiles}
    options = {"T": out.dtype, "items": items, "mile": MILE, "matrix": out.ndim > 1}
    launch(
        "sparse/columns" if wide else "sparse/tiles",
        ceil_div(tiles * columns, THREADS) if wide else tiles * columns,
        reads={"data": data, **path, **factors},
        writes={"out": out, "carries": carries},
        params={**sizes, "data_step": data.strides[0], "x_step": (x.strides[0], x.strides[-1])},
        options={**options, "S": data.dtype, "X": x.dtype, "product": bool(factors), "fan": _FAN},
        work=columns * steps * (4 + 2 * out.dtype.itemsize) * gpu.hardware.types[out.dtype].cost,
    )
    if tiles > 1:
        launch(
            "sparse/carries",
            ceil_div(tiles, THREADS) * columns,
            reads={"carries": carries, **path},
            writes={"out": out},
            params=sizes,
            options=options,
            work=carries.size * 64,
        )


def _items(hardware: Hardware, dtype: DType) -> int:
    room = hardware.workgroup_bytes // dtype.itemsize - THREADS - THREADS // _FAN
    return next(items for items in _ITEMS if items * THREADS <= room)
