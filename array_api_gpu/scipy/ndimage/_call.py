"""The arguments that the functions share. Errors have the classes that SciPy's have."""

from __future__ import annotations

import math
import numbers
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ..._api.arguments import as_axes, as_float, as_int, tensor_of, tensors_of, unboxed
from ..._api.array_object import Array
from ..._api.composite import warn
from ..._api.host_data import as_host_array
from ..._api.implicit import is_uploadable, not_an_array
from ..._core import ops
from ..._core.dtypes import (
    FLOAT32,
    FLOAT64,
    INT64,
    UINT64,
    DType,
    DTypeLike,
    as_dtype,
    complex_of,
    promote,
    real_of,
)
from ..._core.errors import LimitError
from ..._core.image import Boundary, Constant
from ..._core.layout import Shape
from ..._core.tensor import Tensor, apply, where
from ..._devices.transfer import from_numpy, to_numpy

Output: TypeAlias = Array | DTypeLike | None
"""An array to write the result to, or the result's dtype."""

MAX_WINDOW = 1 << 18
"""The most elements of a window that a `size` or a `sigma` may ask for. The host builds it."""

_BOUNDARIES: dict[str, Boundary] = {
    "constant": "constant",
    "grid-constant": "constant",
    "grid-mirror": "reflect",
    "grid-wrap": "wrap",
    "mirror": "mirror",
    "nearest": "nearest",
    "reflect": "reflect",
    "wrap": "wrap",
}


class Neighbourhood(NamedTuple):
    """A filter's extent along every axis, and how much of it precedes the element it makes."""

    shape: Shape
    before: Shape

    @property
    def after(self) -> Shape:
        return tuple([size - 1 - before for size, before in zip(self.shape, self.before)])


class ImageCall:
    """One call of a function: its name for errors, its image, and where its result goes."""

    def __init__(
        self,
        name: str,
        image: Array,
        output: Output = None,
        *,
        default: DType | None = None,
        real: bool = False,
    ) -> None:
        self.name, self.x = name, tensor_of(name, image, beside=output)
        self.target: Any = output if isinstance(output, (Array, np.ndarray)) else None
        if isinstance(output, Array):
            self.dtype = tensors_of(name, Array(self.x), output)[1].dtype
        elif self.target is not None:
            if not is_uploadable(output):
                raise not_an_array(name, output, "an array_api_gpu array or a dtype for output")
            self.dtype = as_dtype(name, self.target.dtype)
        elif output is None:
            self.dtype = self.x.dtype if default is None else default
        else:
            self.dtype = as_dtype(name, output)
        self._asked = output
        if real and "c" in (self.x.dtype.kind, self.dtype.kind):
            raise TypeError(f"{name}: complex numbers have no order; take real(x) or abs(x) first")
        if self.x.dtype.kind == "c":
            self.make_complex()

    def make_complex(self) -> None:
        if self.dtype.kind == "c":
            return
        if self.target is not None or isinstance(self._asked, str):
            raise RuntimeError(f"{self.name}: output must have complex dtype, got {self.dtype}")
        if self._asked is not None:
            message = f"{self.name}: promoting specified output dtype to complex"
            warn(message)
        self.dtype = complex_of(promote(self.dtype, FLOAT32))

    def result(self, values: Tensor) -> Array:
        values = cast(values, self.dtype)
        if self.target is None:
            return Array(values.copy() if values.storage is self.x.storage else values)
        if self.target.shape != values.shape:
            raise RuntimeError(
                f"{self.name}: output must have shape {values.shape}, got {self.target.shape}"
            )
        self.target[...] = Array(values)
        return self.target

    def precision(self, x: Tensor) -> DType:
        """The real dtype in which `x` is filtered."""
        if self.dtype.kind not in "fc":
            return FLOAT64
        return real_of(promote(x.dtype, self.dtype, FLOAT32))

    def axes(self, axes: Any) -> Shape:
        return as_axes(self.name, axes, self.x.ndim)

    def each(self, name: str, value: Any, count: int) -> list[Any]:
        """One value for each of `count` axes, from a sequence or a single one."""
        if isinstance(value, (Array, np.ndarray)):
            value = value.tolist()
        if isinstance(value, str) or not np.iterable(value):
            return [value] * count
        if len(values := list(value)) != count:
            raise RuntimeError(
                f"{self.name}: {name} needs one value or {count}, one for each axis; "
                f"got {len(values)}"
            )
        return values

    def boundary(self, mode: Any) -> Boundary:
        if not isinstance(mode, str) or mode not in _BOUNDARIES:
            raise RuntimeError(
                f"{self.name}: mode must be one of {', '.join(_BOUNDARIES)}; got {mode!r}"
            )
        return _BOUNDARIES[mode]

    def fill(self, cval: Any) -> complex:
        """`cval`, which is a float unless the image is complex."""
        cval = unboxed(cval)
        if isinstance(cval, numbers.Complex) and not isinstance(cval, numbers.Real):
            if self.x.dtype.kind != "c":
                raise ValueError(f"{self.name}: cval is complex, and the image is real")
            return complex(cval)
        value = as_float(self.name, "cval", bool(cval) if isinstance(cval, np.bool) else cval)
        return math.nan if math.isnan(value) else value  # one NaN, so that primitives compare equal

    def size(self, size: Any) -> int:
        if (size := as_int(self.name, "size", size)) < 1:
            raise RuntimeError(f"{self.name}: size must be positive, got {size}")
        self.check_window(size, "size")
        return size

    def check_window(self, elements: float, cause: str) -> None:
        if elements > MAX_WINDOW:
            raise LimitError(
                f"{self.name}: the window would have more than the limit of {MAX_WINDOW:,} "
                f"elements; use a smaller {cause}"
            )

    def sizes(self, size: Any, count: int) -> list[int]:
        """Those of a separable filter, where 0 leaves an axis alone as 1 does."""
        each = self.each("size", size, count)
        return [self.size(as_int(self.name, "size", n) or 1) for n in each]

    def before(self, size: int, origin: Any, flipped: bool = False) -> int:
        """How many elements of a window precede its centre, or follow it if it is `flipped`."""
        before = size // 2 + as_int(self.name, "origin", origin)
        if not 0 <= before < size:
            raise ValueError(
                f"{self.name}: for size {size}, origin must be from {-(size // 2)} to "
                f"{(size - 1) // 2}, got {origin}"
            )
        return size - 1 - before if flipped else before

    def window(
        self, name: str, shape: Shape, origin: Any, axes: Shape, flipped: bool
    ) -> Neighbourhood:
        """As in SciPy, the axes of `shape` stand for the chosen ones in ascending order."""
        if len(shape) != len(axes) or not all(shape):
            raise RuntimeError(
                f"{self.name}: {name} must have {len(axes)} axes and not be empty, "
                f"got shape {shape}"
            )
        every = range(self.x.ndim)
        sizes = dict(zip(sorted(axes), shape))
        origins = self.each("origin", origin, len(axes))
        shifts = dict(zip(axes if len(axes) < len(every) else every, origins))
        return Neighbourhood(
            tuple([sizes.get(axis, 1) for axis in every]),
            tuple([self.before(sizes.get(a, 1), shifts.get(a, 0), flipped) for a in every]),
        )

    def on_device(self, value: Any) -> Tensor:
        """An array on the image's device, or host data uploaded to it."""
        if isinstance(value, Array):
            return tensors_of(self.name, Array(self.x), value)[1]
        return from_numpy(as_host_array(self.name, value, None), self.x.backend.device)

    def on_host(self, value: Any, dtype: DType) -> np.ndarray:
        held = to_numpy(value._tensor) if isinstance(value, Array) else value
        return as_host_array(self.name, held, dtype)

    def constant(self, values: np.ndarray, dtype: DType) -> Tensor:
        """Values that were computed from the arguments. They travel as kernel parameters."""
        like = self.x.backend.empty(values.shape, dtype)
        return Constant(values.astype(dtype).tobytes())(like)


def cast(x: Tensor, dtype: DType) -> Tensor:
    """As in C, a float is cut to an integer, which wraps around."""
    if x.dtype.kind != "f" or dtype.kind in "fc":
        return x.astype(dtype)
    whole = x.astype(INT64).astype(dtype)
    return where(x < 0, whole, x.astype(dtype)) if dtype is UINT64 else whole


def parts(x: Tensor) -> tuple[Tensor, Tensor]:
    return Array(x).real._tensor, Array(x).imag._tensor


def joined(real: Tensor, imag: Tensor) -> Tensor:
    result = Array(real.astype(complex_of(real.dtype)))
    result.imag = Array(imag)
    return result._tensor


def along(vector: Tensor, axis: int, ndim: int) -> Tensor:
    """A view of `vector` that broadcasts along `axis` of an image."""
    return vector[(..., *[None] * (ndim - 1 - axis))]


def unravelled(positions: Tensor, shape: Shape) -> list[Tensor]:
    """The index along each axis, for row-major positions that are not negative."""
    indices = []
    for length in shape[:0:-1]:
        rows = apply(ops.FLOOR_DIVIDE, positions, max(length, 1))
        indices.append(positions - rows * length)
        positions = rows
    return [positions, *indices[::-1]] if shape else []
