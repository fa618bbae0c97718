"""Distance transforms. Each finds the nearest zero of every element, and then measures the way."""

from __future__ import annotations

import functools
import math
import operator
from typing import Any

import numpy as np

from ..._api.arguments import as_float
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._api.precision import real_for
from ..._core import ops
from ..._core.dtypes import BOOL, FLOAT64, INT32, UINT32, DType
from ..._core.errors import LimitError
from ..._core.image import Metric, NearestZero
from ..._core.tensor import Tensor, apply, where
from ._call import ImageCall, along, unravelled
from ._morphology import neighbourhood

_METRICS: dict[str, Metric] = {
    "euclidean": "euclidean",
    "taxicab": "taxicab",
    "cityblock": "taxicab",
    "manhattan": "taxicab",
    "chessboard": "chessboard",
}


@composite
def distance_transform_edt(
    input: Array,
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Any:
    """The exact Euclidean distance from each element to the nearest zero.

    `sampling` is the step along each axis. The indices of those zeros are int32, with a first axis
    for the coordinate. A result that is written to `distances` or `indices` is not returned.

    >>> import array_api_gpu as xp
    >>> from array_api_gpu.scipy import ndimage
    >>> ndimage.distance_transform_edt(xp.asarray([0, 1, 1, 1, 0]), sampling=0.5).tolist()
    [0.0, 0.5, 1.0, 0.5, 0.0]
    """
    outputs = return_distances, return_indices, distances, indices
    job = _Transform("distance_transform_edt", input, FLOAT64, *outputs)
    steps = job.steps(sampling)
    found = job.nearest("euclidean", steps)
    # Without any zero, SciPy measures from the index (-1, 0, 0, ...).
    first, *rest = unravelled(apply(ops.MAXIMUM, found, 0), found.shape)
    at = [where(found < 0, -1, first), *rest]
    return job.results(job.measured(at, "euclidean", steps), at)


@composite
def distance_transform_cdt(
    input: Array,
    metric: Any = "chessboard",
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Any:
    """The "chessboard" or "taxicab" distance to the nearest zero, as int32, or -1 without one.

    See `distance_transform_edt` for the other arguments.
    """
    outputs = return_distances, return_indices, distances, indices
    job = _Transform("distance_transform_cdt", input, INT32, *outputs, error=ValueError)
    chosen, steps = _chamfer_metric(job.call, metric), job.steps(None)
    found = job.nearest(chosen, steps)
    at = [where(found < 0, *pair) for pair in zip(job.grid, unravelled(found, found.shape))]
    return job.results(where(found < 0, -1, job.measured(at, chosen, steps)), at)


@composite
def distance_transform_bf(
    input: Array,
    metric: str = "euclidean",
    sampling: Any = None,
    return_distances: bool = True,
    return_indices: bool = False,
    distances: Array | None = None,
    indices: Array | None = None,
) -> Any:
    """The distance to the nearest zero, by the method of `distance_transform_edt`.

    The "taxicab" and "chessboard" distances are uint32, and ignore `sampling`. Without a zero the
    distance is the largest of its dtype, or for "euclidean" the root of that.
    """
    name = "distance_transform_bf"
    if (chosen := _METRICS.get(str(metric).lower())) is None:
        raise RuntimeError(f"{name}: metric must be one of {', '.join(_METRICS)}; got {metric!r}")
    is_real = chosen == "euclidean"
    outputs = return_distances, return_indices, distances, indices
    job = _Transform(name, input, FLOAT64 if is_real else UINT32, *outputs)
    steps = job.steps(sampling if is_real else None)
    found = job.nearest(chosen, steps)
    at = unravelled(apply(ops.MAXIMUM, found, 0), found.shape)
    far = math.sqrt(np.finfo(job.dtype).max) if is_real else np.iinfo(UINT32).max
    return job.results(where(found < 0, far, job.measured(at, chosen, steps)), at)


def _chamfer_metric(call: ImageCall, metric: Any) -> Metric:
    if isinstance(metric, str):
        if metric == "euclidean" or metric not in _METRICS:
            raise ValueError(f"{call.name}: metric must be chessboard or taxicab, got {metric!r}")
        return _METRICS[metric]
    structure, rank = call.on_host(metric, BOOL), call.x.ndim
    if structure.shape != (3,) * rank:
        raise ValueError(f"{call.name}: metric must have shape {(3,) * rank}")
    for name, connectivity in ("taxicab", 1), ("chessboard", rank):
        # Whether an element is its own neighbour changes no distance.
        if np.array_equal(structure | neighbourhood(rank, 0), neighbourhood(rank, connectivity)):
            return _METRICS[name]
    raise NotImplementedError(f"{call.name}: a metric other than a cross or a cube is not built")


class _Transform:
    """One call of a distance transform: its mask, and where its two results go."""

    def __init__(
        self,
        name: str,
        image: Array,
        dtype: DType,
        return_distances: bool,
        return_indices: bool,
        distances: Array | None,
        indices: Array | None,
        error: type[Exception] = RuntimeError,
    ) -> None:
        if not (return_distances or return_indices):
            raise RuntimeError(
                f"{name}: at least one of return_distances/return_indices must be True"
            )
        self.call = ImageCall(name, image)
        x = self.call.x if self.call.x.ndim else self.call.x[None]
        if x.size >= 1 << 31:
            raise LimitError(f"{name}: shape {x.shape} is beyond the limit of 2^31 elements")
        self.mask = x.astype(BOOL)
        self.dtype = real_for(image, distances) if dtype is FLOAT64 else dtype
        self.outputs: dict[str, ImageCall] = {}
        for what, wanted, target, kind, shape in (
            ("distances", return_distances, distances, self.dtype, x.shape),
            ("indices", return_indices, indices, INT32, (x.ndim, *x.shape)),
        ):
            if wanted:
                self.outputs[what] = ImageCall(name, Array(self.mask), target, default=kind)
            if target is None:
                continue
            if not wanted:
                raise RuntimeError(f"{name}: return_{what} must be True if {what} is supplied")
            if self.outputs[what].target is None:
                raise TypeError(f"{name}: {what} must be an array, got {target!r}")
            if target.dtype != kind or target.shape != shape:
                raise error(
                    f"{name}: {what} must be {kind} of shape {shape}, "
                    f"got {target.dtype} of shape {target.shape}"
                )
        self.grid = [
            along(x.backend.arange(n).astype(INT32), axis, x.ndim) for axis, n in enumerate(x.shape)
        ]

    def steps(self, sampling: Any) -> tuple[float, ...]:
        each = self.call.each("sampling", 1 if sampling is None else sampling, self.mask.ndim)
        steps = tuple([abs(as_float(self.call.name, "sampling", step)) for step in each])
        if not all(map(math.isfinite, steps)):
            raise ValueError(f"{self.call.name}: sampling must be finite, got {sampling}")
        return steps

    def nearest(self, metric: Metric, steps: tuple[float, ...]) -> Tensor:
        return NearestZero(metric, steps)(self.mask) if self.mask.size else self.mask.astype(INT32)

    def measured(self, at: list[Tensor], metric: Metric, steps: tuple[float, ...]) -> Tensor:
        """The distance from each element to the one with the indices `at`."""
        gaps = [abs(there - here).astype(self.dtype) for there, here in zip(at, self.grid)]
        if metric == "chessboard":
            return functools.reduce(functools.partial(apply, ops.MAXIMUM), gaps)
        if metric == "taxicab":
            return functools.reduce(operator.add, gaps)
        gaps = [gap if step == 1 else gap * step for gap, step in zip(gaps, steps)]
        return apply(ops.SQRT, functools.reduce(operator.add, [gap * gap for gap in gaps]))

    def results(self, distances: Tensor, at: list[Tensor]) -> Any:
        values = {"distances": distances}
        if "indices" in self.outputs:
            values["indices"] = indices = distances.backend.empty((len(at), *at[0].shape), INT32)
            for axis, index in enumerate(at):
                indices[axis] = index
        made = [(call.result(values[what]), call.target) for what, call in self.outputs.items()]
        returned = tuple([result for result, target in made if target is None])
        return returned[0] if len(returned) == 1 else returned or None
