"""Finding objects, and sums over them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._api.array_object import Array
from ..._api.lending import sharing_uploads
from ..._api.precision import in_float64
from ..._core import ops
from ..._core.dtypes import BOOL, FLOAT64, INT32, SCALAR_TYPES, promote
from ..._core.image import Label
from ..._core.layout import broadcast_shapes
from ..._core.primitives import Histogram, Search, Select, Sort
from ..._core.tensor import Tensor, apply, where
from ._call import ImageCall, Output, joined, parts
from ._morphology import neighbourhood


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


@in_float64
@sharing_uploads
def sum_labels(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """The sum of the image over each label in `index`, in double precision.

    Without `index` it is one sum over the positive labels, and without `labels` over the image.
    """
    x, total = _totals(ImageCall("sum_labels", input), labels, index)
    return Array(total(x))


@in_float64
@sharing_uploads
def mean(input: Array, labels: Array | None = None, index: Any = None) -> Array:
    """`sum_labels` over the number of elements; NaN for a label that has none."""
    x, total = _totals(ImageCall("mean", input), labels, index)
    return Array(total(x) / total(None))


@in_float64
@sharing_uploads
def center_of_mass(input: Array, labels: Array | None = None, index: Any = None) -> Any:
    """The mean index of each label's elements, weighted by the image.

    For one group it is a tuple of 0-d arrays. For a sequence of labels it is an array with a row
    for each.
    """
    call = ImageCall("center_of_mass", input)
    x, total = _totals(call, labels, index)
    mass = total(x)
    centres = x.backend.empty((*mass.shape, call.x.ndim), mass.dtype)
    for axis, length in enumerate(call.x.shape):
        at = x.backend.arange(length).astype(FLOAT64)[(..., *[None] * (call.x.ndim - 1 - axis))]
        centres[..., axis] = total(x * at) / mass
    return Array(centres) if mass.ndim else tuple(Array(centres[k]) for k in range(call.x.ndim))


def _totals(
    call: ImageCall, labels: Any, index: Any
) -> tuple[Tensor, Callable[[Tensor | None], Tensor]]:
    """The image in the labels' shape, and what sums such an array by group, or counts for None."""
    backend = call.x.backend
    if labels is None:
        if index is not None:
            raise ValueError(f"{call.name}: index needs labels")
        names = backend.full((), True, BOOL)
    else:
        names = call.on_device(labels)
    shape = broadcast_shapes(call.name, call.x.shape, names.shape)
    x, names = call.x.broadcast_to(shape), names.broadcast_to(shape)
    if index is None:
        add = _masked(names > 0)
    elif type(index) in SCALAR_TYPES:
        add = _masked(apply(ops.EQUAL, names, index))
    elif (wanted := call.on_device(index)).ndim:
        add = _binned(names, wanted)
    else:
        add = _masked(apply(ops.EQUAL, names, wanted))

    def total(values: Tensor | None) -> Tensor:
        if values is not None and values.dtype.kind == "c":
            return joined(*map(total, parts(values)))
        return add(None if values is None else values.astype(FLOAT64)).astype(FLOAT64)

    return x, total


def _masked(chosen: Tensor) -> Callable[[Tensor | None], Tensor]:
    def add(values: Tensor | None) -> Tensor:
        terms = where(chosen, 1.0 if values is None else values, 0.0)
        return Array(terms).sum()._tensor

    return add


def _binned(names: Tensor, wanted: Tensor) -> Callable[[Tensor | None], Tensor]:
    """A bin for each wanted label and one for the rest, so that no size depends on the data."""
    if not wanted.size or not names.size:
        return lambda values: names.backend.full(wanted.shape, 0, FLOAT64)
    dtype, count = promote(names.dtype, wanted.dtype, INT32), wanted.size
    names, wanted = names.astype(dtype).reshape((names.size,)), wanted.astype(dtype)
    ordered = Sort()(wanted.reshape((count,)))

    def bins_of(keys: Tensor) -> Tensor:
        place = apply(ops.MINIMUM, Search()(ordered, keys), count - 1)
        return where(apply(ops.EQUAL, Select()(ordered, place), keys), place, count)

    bins, places = bins_of(names).bounded((0, count)), bins_of(wanted)

    def add(values: Tensor | None) -> Tensor:
        weights = [] if values is None else [values.reshape(bins.shape)]
        return where(places < count, Select()(Histogram(count + 1)(bins, *weights), places), 0)

    return add
