"""Numbering the objects in an image, and finding them again. Values decide these results' sizes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import array_api_gpu as xp

from ..._api.arguments import as_int
from ..._api.array_object import Array
from ..._core.accumulation import ScatterAdd
from ..._core.dtypes import BOOL, INT32, INT64, DTypeLike, as_dtype
from ..._core.errors import LimitError
from ..._core.image import Label
from ._call import ImageCall, Output, unravelled
from ._groups import groups_of
from ._morphology import neighbourhood

_MOST_OBJECTS = 1 << 27


def label(input: Array, structure: Any = None, output: Output = None) -> Any:
    """Number the connected groups of non-zero elements from 1, in the order in which they start.

    `structure` is a symmetric cube of side 3 that says which neighbours touch, by default those
    that share a face. Returns the labels and their number, or only that if `output` is an array.
    The number is a Python int, so the call waits for the device.
    """
    call = ImageCall("label", input, output, default=INT32, real=True)
    x = call.x
    touching = neighbourhood(x.ndim) if structure is None else call.on_host(structure, BOOL)
    if touching.ndim != x.ndim:
        raise RuntimeError(f"label: structure must have {x.ndim} axes, got shape {touching.shape}")
    if touching.shape != (3,) * x.ndim or not np.array_equal(touching, np.flip(touching)):
        raise ValueError("label: structure must have sides of 3, and be symmetric about its centre")
    if call.target is not None and call.target.shape != x.shape:
        raise ValueError(f"label: output must have shape {x.shape}, got {call.target.shape}")
    if not x.size:
        labels, count = x, 0
    elif x.ndim:
        labels, count = Label(touching.tobytes())(x.astype(BOOL))
    else:
        labels, count = Label(b"\1\1\1")(x.astype(BOOL)[None])
    kind = call.dtype.kind
    if kind == "f":
        most = 2 ** (np.finfo(call.dtype).nmant + 1)
    else:
        most = 1 if kind == "b" else np.iinfo(call.dtype).max
    if count > most:
        raise RuntimeError(f"label: {call.dtype} cannot hold {count} labels; use a wider output")
    result = call.result(labels.reshape(x.shape))
    return (result, count) if call.target is None else count


def find_objects(input: Array, max_label: int = 0) -> list[tuple[slice, ...] | None]:
    """The slices of the box around each label from 1 to `max_label`, or None for a missing one.

    By default it goes up to the largest label. The call waits for the device.

    >>> import array_api_gpu as xp
    >>> from array_api_gpu.scipy import ndimage
    >>> ndimage.find_objects(xp.asarray([0, 2, 0, 2]))
    [None, (slice(1, 4, None),)]
    """
    call = ImageCall("find_objects", input, real=True)
    if call.x.dtype.kind == "f":
        raise TypeError(f"{call.name}: labels must be integers, got {call.x.dtype}")
    x, count = Array(call.x), as_int(call.name, "max_label", max_label)
    if count < 1 and not x.size:
        raise ValueError(f"{call.name}: an empty image has no largest label; give max_label")
    count = max(int(x.max()), 0) if count < 1 else count
    if count > _MOST_OBJECTS:
        raise LimitError(f"{call.name}: {count:,} labels are beyond the limit of {_MOST_OBJECTS:,}")
    if not x.ndim:
        return [() if int(x) == number else None for number in range(1, count + 1)]
    # Only the ends of a run along the last axis can widen a box.
    is_end = xp.ones_like(x, dtype=BOOL)
    is_end[..., 1:-1] = (x[..., 1:-1] != x[..., :-2]) | (x[..., 1:-1] != x[..., 2:])
    names = xp.reshape(xp.astype(x, INT64), (-1,))
    (ends,) = xp.nonzero(xp.reshape(is_end, (-1,)) & (names > 0) & (names <= count))
    if not ends.size:
        return [None] * count
    at = xp.stack([Array(index) for index in unravelled(ends._tensor, x.shape)], axis=1)
    # The starts are negated, so that one maximum finds them and the stops.
    boxes = xp.full((count, 2 * x.ndim), -x.size, dtype=INT64, device=x.device)
    rows = (names[ends] - 1)._tensor.bounded((0, count - 1))
    ScatterAdd("max")(boxes._tensor, xp.concat([-at, at + 1], axis=1)._tensor, rows)
    boxes[:, : x.ndim] *= -1
    return [
        tuple(map(slice, box[: x.ndim], box[x.ndim :])) if box[-1] > 0 else None
        for box in boxes.tolist()
    ]


def value_indices(arr: Array, *, ignore_value: int | None = None) -> dict[int, tuple[Array, ...]]:
    """For each value in an integer array, `nonzero(arr == value)`. The call waits."""
    call = ImageCall("value_indices", arr)
    if call.x.dtype.kind not in "iu":
        raise ValueError(f"{call.name}: arr must be an integer array, got {call.x.dtype}")
    ignored = None if ignore_value is None else as_int(call.name, "ignore_value", ignore_value)
    flat = xp.reshape(Array(call.x), (-1,))
    at = [Array(x) for x in unravelled(xp.argsort(flat, stable=True)._tensor, call.x.shape)]
    values, counts = xp.unique_counts(flat)
    stops = xp.cumulative_sum(counts).tolist()
    return {
        value: tuple([index[start:stop] for index in at])
        for value, start, stop in zip(values.tolist(), [0, *stops], stops)
        if value != ignored
    }


def labeled_comprehension(
    input: Array,
    labels: Array | None,
    index: Any,
    func: Callable[..., Any],
    out_dtype: DTypeLike,
    default: Any,
    pass_positions: bool = False,
) -> Any:
    """`func` of the elements that have each label in `index`, or `default` if none has.

    It gets a vector on the image's device, and with `pass_positions` one of row-major positions
    too. The call waits once, to learn their lengths.
    """
    call = ImageCall("labeled_comprehension", input)
    groups = groups_of(call, labels, index)
    bins, device = Array(groups.bins), groups.x.backend.device
    order = xp.argsort(bins, stable=True)
    columns = [xp.reshape(Array(groups.x), (-1,))[order], order][: 1 + bool(pass_positions)]
    sizes = xp.astype(Array(groups.total()), INT64)
    spans = xp.stack([xp.cumulative_sum(sizes) - sizes, sizes], axis=1)
    wanted = xp.reshape(Array(groups.wanted(spans._tensor)), (-1, 2)).tolist()
    if index is None:
        return func(*[column[: wanted[0][1]] for column in columns])
    results = xp.full(len(wanted), default, dtype=as_dtype(call.name, out_dtype), device=device)
    for number, (start, size) in enumerate(wanted):
        if size:
            results[number] = func(*[column[start : start + size] for column in columns])
    return xp.reshape(results, groups.places.shape)
