"""NumPy functions beyond the standard that libraries look for, or that `Array`'s methods need."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from .._core import ops
from .._core.checks import raise_where
from .._core.dtypes import (
    BOOL,
    FLOAT64,
    INT64,
    DType,
    DTypeLike,
    accumulator_of,
    as_dtype,
    convert_scalar,
    floating_of,
    narrowed,
    numpy_promote,
    promote,
)
from .._core.errors import TracedValueError
from .._core.layout import Shape, broadcast_shapes, strided
from .._core.operation import INTEGRAL, NUMERIC, REAL
from .._core.primitives import (
    Histogram,
    Sort,
)
from .._core.tensor import Tensor, apply, check_devices, where
from .._devices.placement import DeviceLike, as_device
from .._devices.transfer import from_numpy
from . import (
    elementwise_functions as elementwise,
    statistical_functions as statistics,
    utility_functions as utility,
)
from .arguments import (
    as_axes,
    as_axis,
    as_int,
    as_shape,
    is_unreadable,
    operands_of,
    tensor_of,
    tensors_of,
)
from .array_object import Array
from .composite import composite
from .data_type_functions import astype
from .host_data import check_cast
from .lending import sharing_uploads
from .linear_algebra_functions import tensordot
from .precision import in_float64
from .ranges import spaced

__all__ = [
    "allclose",
    "around",
    "array_equal",
    "bincount",
    "convolve",
    "diag",
    "diagonal",
    "dot",
    "frombuffer",
    "isclose",
    "logspace",
    "median",
    "nansum",
    "swapaxes",
]


def swapaxes(x: Array, axis1: int, axis2: int, /) -> Array:
    """A view with two axes exchanged."""
    tensor = tensor_of("swapaxes", x)
    first, second = (as_axis("swapaxes", axis, tensor.ndim) for axis in (axis1, axis2))
    swapped = {first: second, second: first}
    return Array(tensor.permute(swapped.get(axis, axis) for axis in range(tensor.ndim)))


def diagonal(x: Array, /, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A view of a diagonal of two axes, as the last axis. `linalg.diagonal` takes the last two."""
    tensor = tensor_of("diagonal", x)
    pair = as_axes("diagonal", (axis1, axis2), tensor.ndim)
    others = [axis for axis in range(tensor.ndim) if axis not in pair]
    return Array(tensor.permute([*others, *pair]).diagonal(as_int("diagonal", "offset", offset)))


@composite
def diag(x: Array, /, k: int = 0) -> Array:
    """Diagonal `k` of a matrix, or the square matrix with a vector there and zeros elsewhere."""
    tensor, k = tensor_of("diag", x), as_int("diag", "k", k)
    if tensor.ndim == 2:
        return Array(tensor.diagonal(k))
    if tensor.ndim != 1:
        raise ValueError(f"diag: needs a vector or a matrix, got shape {tensor.shape}")
    matrix = tensor.backend.full(as_shape("diag", (tensor.size + abs(k),) * 2), 0, tensor.dtype)
    matrix.diagonal(k).assign(tensor)
    return Array(matrix)


@composite
def dot(x1: Array, x2: Array, /) -> Array:
    """The sum of products over the last axis of `x1` and the second to last (or only) of `x2`."""
    a, b = operands_of("dot", x1, x2)
    x1, x2 = (Array(x) if isinstance(x, Tensor) else x for x in (a, b))
    if not (isinstance(a, Tensor) and isinstance(b, Tensor) and a.ndim and b.ndim):
        for scalar, other in ((a, b), (b, a)):
            if not isinstance(scalar, Tensor):  # so that an overflow is not blamed on `multiply`
                convert_scalar("dot", scalar, promote(other.dtype, type(scalar)))
        return Array((x1 * x2)._tensor.contiguous())
    inner = max(b.ndim - 2, 0)
    if a.shape[-1] != b.shape[inner]:
        raise ValueError(
            f"dot: the last axis of shape {a.shape} and axis {inner} of {b.shape} must be equal"
        )
    as_shape("dot", a.shape[:-1] + b.shape[:inner] + b.shape[inner + 1 :])
    return Array(tensordot(x1, x2, axes=((a.ndim - 1,), (inner,)))._tensor.contiguous())


@composite
def convolve(x1: Array, x2: Array, /, mode: Literal["full", "same", "valid"] = "full") -> Array:
    """The linear convolution of two vectors, summed directly.

    "full" gives every overlap, "same" the middle ones that make up the longer vector's length, and
    "valid" the complete ones. For two long vectors, a product of `fft.rfft`s is less work.
    """
    vectors = tensors_of("convolve", x1, x2)
    for vector in vectors:
        if vector.ndim > 1 or not vector.size:
            raise ValueError(f"convolve: needs vectors with elements, got shape {vector.shape}")
    if mode not in ("full", "same", "valid"):
        raise ValueError(f"convolve: mode must be 'full', 'same' or 'valid', got {mode!r}")
    taps, signal = sorted((x.reshape((x.size,)) for x in vectors), key=lambda x: x.size)
    n, m, backend = signal.size, taps.size, signal.backend
    before, after = {"full": (m - 1, m - 1), "same": (m // 2, (m - 1) // 2), "valid": (0, 0)}[mode]
    dtype = promote(signal.dtype, taps.dtype)

    def windows(values: Tensor) -> Tensor:
        padded = backend.full((before + n + after,), 0, values.dtype)
        padded.narrow(0, before, before + n).assign(values)
        return padded.view(strided((padded.size - m + 1, m), (1, 1)))

    terms = windows(signal.astype(accumulator_of(dtype))) * taps[::-1]
    if dtype.kind in "fc" and before:  # the padding times an infinite tap would be NaN
        terms = where(windows(backend.full((n,), True, BOOL)), terms, 0)
    return Array(backend.reduce("max" if dtype is BOOL else "sum", terms, (1,)).astype(dtype))


def nan_replaced(x: Tensor, value: float) -> Tensor:
    """`x` with `value` for each NaN, so that a reduction can skip them."""
    return where(apply(ops.ISNAN, x), value, x) if x.dtype.kind in "fc" else x


@composite
def nansum(
    x: Array,
    /,
    *,
    axis: int | Shape | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Array:
    """`sum`, with NaN counted as zero."""
    numbers = Array(nan_replaced(tensor_of("nansum", x), 0))
    axes, dtype = (
        as_axes("nansum", axis, x.ndim),
        None if dtype is None else as_dtype("nansum", dtype),
    )
    return statistics.sum(numbers, axis=axes, dtype=dtype, keepdims=keepdims)


@composite
def around(x: Array, /, decimals: int = 0) -> Array:
    """`x` rounded to `decimals` places, halves to even. Negative places give tens, hundreds..."""
    tensor, decimals = tensor_of("around", x, NUMERIC), as_int("around", "decimals", decimals)
    if not decimals or (decimals > 0 and tensor.dtype.kind in "iu"):
        return elementwise.round(x)
    if tensor.dtype.kind == "c":
        result = x.copy()
        result.real, result.imag = around(x.real, decimals), around(x.imag, decimals)
        return result
    scale = 10.0 ** min(abs(decimals), 308)
    if decimals < 0:
        return astype(elementwise.round(x / scale) * scale, tensor.dtype, copy=False)
    return elementwise.round(x * scale) / scale


@composite
@in_float64
def logspace(
    start: complex,
    stop: complex,
    /,
    num: int = 50,
    *,
    base: float = 10.0,
    dtype: DTypeLike | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """`base` to the power of `linspace(start, stop, num)`."""
    exponents = spaced("logspace", start, stop, num, None, device, endpoint)
    powers = elementwise.pow(*_numbers("logspace", FLOAT64, base, exponents))
    element = powers.dtype if dtype is None else as_dtype("logspace", dtype)
    check_cast("logspace", powers.dtype, element)
    return astype(powers, element, copy=False)


def _numbers(function: str, dtype: DType, *values: Any) -> list[Any]:
    """Arrays that broadcast together, and scalars that `dtype` could hold."""
    operands = operands_of(function, *values)
    tensors = [x for x in operands if isinstance(x, Tensor)]
    check_devices(function, tensors[0].backend, tensors)
    broadcast_shapes(function, *[x.shape for x in tensors])
    for x in operands:
        if type(x) is int:
            convert_scalar(function, x, dtype)
    return [Array(x) if isinstance(x, Tensor) else x for x in operands]


@composite
def isclose(
    x1: Any, x2: Any, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Where `|x1 - x2| <= atol + rtol * |x2|`. An infinity is close to itself only."""
    return _close("isclose", x1, x2, rtol, atol, equal_nan)


def _close(function: str, x1: Any, x2: Any, rtol: Any, atol: Any, equal_nan: bool) -> Array:
    operands = operands_of(function, x1, x2)
    _numbers(function, FLOAT64, x1, x2, rtol, atol)
    if np.iscomplexobj(rtol) or np.iscomplexobj(atol):
        raise TypeError(f"{function}: rtol and atol must be real")
    backend = next(x.backend for x in operands if isinstance(x, Tensor))
    dtype = numpy_promote(*(x.dtype if isinstance(x, Tensor) else type(x) for x in operands))
    dtype = dtype if dtype.kind in "fc" else FLOAT64
    a, b = (
        Array(x.astype(dtype) if isinstance(x, Tensor) else backend.full((), x, dtype))
        for x in operands
    )
    close = ((abs(a - b) <= atol + rtol * abs(b)) & elementwise.isfinite(b)) | (a == b)
    return close | (elementwise.isnan(a) & elementwise.isnan(b)) if equal_nan else close


@sharing_uploads
def allclose(
    x1: Any, x2: Any, /, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere. Downloads one byte."""
    return bool(utility.all(_close("allclose", x1, x2, rtol, atol, equal_nan)))


def array_equal(x1: Array, x2: Array, /, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and elements. Downloads at most one byte."""
    a, b = tensors_of("array_equal", x1, x2)
    if a.shape != b.shape:
        return False
    x1, x2 = Array(a), Array(b)
    same = x1 == x2
    return bool(utility.all(same | ((x1 != x1) & (x2 != x2)) if equal_nan else same))


@sharing_uploads
def bincount(x: Array, /, weights: Array | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2, ... occurs in a vector of integers that are not negative.

    With `weights`, their float64 sum for each, added in an order that never varies. The result has
    at least `minlength` elements. Under `jit` and `vmap` it has just so many, and a value that does
    not fit raises.
    """
    name = "bincount"
    bins = tensor_of(name, x, INTEGRAL)
    bins = bins.astype(INT64) if bins.dtype.kind == "b" else bins
    if bins.ndim != 1:
        raise ValueError(f"{name}: x must have one axis, got shape {bins.shape}")
    size = as_int(name, "minlength", minlength)
    if size < 0:
        raise ValueError(f"{name}: minlength cannot be negative, got {size}")
    terms = []
    if weights is not None:
        terms.append(tensors_of(name, x, weights, kinds=REAL)[1].astype(FLOAT64))
        if weights.shape != bins.shape:
            raise ValueError(f"{name}: weights must have shape {bins.shape}, got {weights.shape}")
    negative = f"{name}: x cannot hold negative values"
    if bins.size and size and is_unreadable(x):
        size = as_shape(name, size)[0]
        ((low, high),) = bins.backend.ranges((bins,))
        if low < 0 or high >= size:
            bins = bins if bins.dtype.itemsize == 8 else bins.astype(INT64)
            raise_where(bins < 0, ValueError, negative)
            message = f"{name}: under jit and vmap, every value must be below minlength, {size}"
            raise_where(bins >= size, TracedValueError, message)
            # In a trace the error comes later, and until then all must be in range.
            bins = where((bins >= 0) & (bins < size), bins, 0)
    elif bins.size:
        ((low, high),) = bins.backend.ranges((bins,), exact=not size)
        if size and (low < 0 or high >= size):
            ((low, high),) = bins.backend.ranges((bins,), exact=True)
        if low < 0:
            raise ValueError(negative)
        size = max(size, high + 1)
    totals = Histogram(as_shape(name, size)[0])(bins, *terms)
    return Array(totals if weights is None else totals.astype(narrowed(FLOAT64, weights.dtype)))


@composite
def median(
    x: Array, /, axis: int | tuple[int, ...] | None = None, *, keepdims: bool = False
) -> Array:
    """The middle value over some axes, or the mean of the middle two; floats for integers.

    It is NaN where a value is NaN or there are none.
    """
    return Array(median_of(tensor_of("median", x, REAL), axis, keepdims))


def median_of(tensor: Tensor, axis: int | Shape | None, keepdims: bool) -> Tensor:
    """The median for both namespaces. Only NumPy's passes complex numbers."""
    axes = as_axes("median", axis, tensor.ndim)
    kept = [other for other in range(tensor.ndim) if other not in axes]
    shape = tuple([tensor.shape[other] for other in kept])
    count = math.prod([tensor.shape[other] for other in axes])
    dtype = floating_of(tensor.dtype)
    if not count:
        middle = tensor.backend.full(shape, math.nan, dtype)
    else:
        rows = tensor.permute((*kept, *sorted(axes))).reshape((*shape, count))
        ordered, wide = Sort()(rows), accumulator_of(dtype)
        middle, last = ordered[..., count // 2].astype(wide), ordered[..., -1]
        if not count % 2:
            total = ordered[..., count // 2 - 1].astype(wide) + middle
            middle = total / 2 if dtype.kind == "c" else total * 0.5
        # A complex NaN may have one part that is a number, which NumPy keeps.
        nan = last if dtype.kind == "c" else math.nan
        middle = where(apply(ops.ISNAN, last), nan, middle).astype(dtype)
    if keepdims:
        middle = middle.reshape(tuple([1 if a in axes else n for a, n in enumerate(tensor.shape)]))
    return middle


def frombuffer(
    data: Any,
    /,
    *,
    dtype: DTypeLike,
    shape: int | tuple[int, ...] | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """A copy of packed, row-major bytes as an array of `dtype`: one axis, or `shape`."""
    element = as_dtype("frombuffer", dtype)
    if isinstance(dtype, (np.dtype, str)):
        element = np.dtype(dtype)  # keeps the byte order
    try:
        memory = memoryview(data)
    except TypeError:
        raise TypeError(
            f"frombuffer: needs bytes or another buffer, got {type(data).__name__}; use asarray"
        ) from None
    if "O" in memory.format:
        raise TypeError("frombuffer: the buffer holds Python objects, not packed numbers")
    count, rest = divmod(memory.nbytes, element.itemsize)
    sizes = (count,) if shape is None else as_shape("frombuffer", shape)
    if rest or math.prod(sizes) != count:
        needed = (
            f"{element} needs a multiple of {element.itemsize}"
            if shape is None
            else f"shape {sizes} of {element} needs {math.prod(sizes) * element.itemsize}"
        )
        raise ValueError(f"frombuffer: {needed} bytes, got {memory.nbytes}")
    packed = np.frombuffer(memory if memory.c_contiguous else memory.tobytes(), element)
    return Array(from_numpy(packed.reshape(sizes), as_device("frombuffer", device), copy=True))
