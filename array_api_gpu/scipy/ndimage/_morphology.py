"""Binary and grey morphology, as minimum and maximum filters."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._api.arguments import as_int
from ..._api.array_object import Array
from ..._api.composite import composite
from ..._api.creation_functions import asarray
from ..._api.lending import sharing_uploads
from ..._core.dtypes import BOOL
from ..._core.errors import LimitError
from ..._core.tensor import Tensor
from ._call import ImageCall, Output, cast
from ._propagation import Step, repeated
from ._ranks import Extreme, Sizes, extreme

_MAX_RANK = 16


def generate_binary_structure(rank: int, connectivity: int) -> Array:
    """A bool cube of side 3 on "cpu", true where at most `connectivity` indices are off centre."""
    name = "generate_binary_structure"
    rank, connectivity = as_int(name, "rank", rank), as_int(name, "connectivity", connectivity)
    return asarray(neighbourhood(max(rank, 0), max(connectivity, 1)), device="cpu")


def iterate_structure(structure: Any, iterations: int, origin: Any = None) -> Any:
    """A structure on "cpu" that does in one step what `structure` does in `iterations`.

    With an `origin`, it returns the new structure's origin too.
    """
    name = "iterate_structure"
    iterations = as_int(name, "iterations", iterations)
    held = structure.to_device("cpu") if isinstance(structure, Array) else structure
    call = ImageCall(name, asarray(held, device="cpu"))
    if iterations < 2:
        return Array(call.x.copy())
    one = call.on_host(Array(call.x), BOOL)
    call.check_window(math.prod(iterations * (n - 1) + 1 for n in one.shape), "count of iterations")
    margins = [((iterations - 1) * (n // 2), (iterations - 1) * ((n - 1) // 2)) for n in one.shape]
    grown = binary_dilation(asarray(np.pad(one, margins), device="cpu"), one, iterations - 1)
    if origin is None:
        return grown
    return grown, [iterations * shift for shift in call.each("origin", origin, one.ndim)]


def neighbourhood(rank: int, connectivity: int = 1) -> np.ndarray:
    if rank > _MAX_RANK:
        raise LimitError(f"ndimage: a structure of {rank} axes is beyond the limit of {_MAX_RANK}")
    sides = [np.array([1, 0, 1], np.int8)] * rank
    distances = functools.reduce(np.add.outer, sides, np.zeros((), np.int8))
    return np.asarray(distances <= min(connectivity, rank))


@composite
def binary_erosion(
    input: Array,
    structure: Any = None,
    iterations: int = 1,
    mask: Array | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: int | Sequence[int] = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """True where the image is non-zero under all of `structure`, by default a cross.

    With `iterations` below 1, it repeats until nothing changes. Only elements under `mask` change.
    `brute_force` never changes the result.
    """
    call = _binary_call("binary_erosion", input, output)
    settings = structure, iterations, mask, border_value, origin, axes
    return call.result(_binary(call, call.x, ["min"], *settings))


@composite
def binary_dilation(
    input: Array,
    structure: Any = None,
    iterations: int = 1,
    mask: Array | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: int | Sequence[int] = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """True where the reversed `structure` meets a non-zero element. See `binary_erosion`."""
    call = _binary_call("binary_dilation", input, output)
    settings = structure, iterations, mask, border_value, origin, axes
    return call.result(_binary(call, call.x, ["max"], *settings))


@composite
def binary_opening(
    input: Array,
    structure: Any = None,
    iterations: int = 1,
    output: Output = None,
    origin: int | Sequence[int] = 0,
    mask: Array | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Erosion and then dilation, which removes what `structure` does not fit in."""
    call = _binary_call("binary_opening", input, output)
    settings = structure, iterations, mask, border_value, origin, axes
    return call.result(_binary(call, call.x, ["min", "max"], *settings))


@composite
def binary_closing(
    input: Array,
    structure: Any = None,
    iterations: int = 1,
    output: Output = None,
    origin: int | Sequence[int] = 0,
    mask: Array | None = None,
    border_value: int = 0,
    brute_force: bool = False,
    *,
    axes: Any = None,
) -> Array:
    """Dilation and then erosion, which fills the gaps that `structure` does not fit in."""
    call = _binary_call("binary_closing", input, output)
    settings = structure, iterations, mask, border_value, origin, axes
    return call.result(_binary(call, call.x, ["max", "min"], *settings))


@composite
def binary_hit_or_miss(
    input: Array,
    structure1: Any = None,
    structure2: Any = None,
    output: Output = None,
    origin1: int | Sequence[int] = 0,
    origin2: int | Sequence[int] | None = None,
    *,
    axes: Any = None,
) -> Array:
    """True where the image is non-zero under all of `structure1` and zero under `structure2`.

    By default the first is a cross, and the second is what the first leaves out.
    """
    call = _binary_call("binary_hit_or_miss", input, output)
    rank = len(call.axes(axes))
    hits = neighbourhood(rank) if structure1 is None else call.on_host(structure1, BOOL)
    misses = ~hits if structure2 is None else structure2
    origin2 = origin1 if origin2 is None else origin2
    x = call.x.astype(BOOL)
    return call.result(
        _binary(call, x, ["min"], hits, 1, None, 0, origin1, axes)
        & _binary(call, ~x, ["min"], misses, 1, None, 1, origin2, axes)
    )


@sharing_uploads
def binary_propagation(
    input: Array,
    structure: Any = None,
    mask: Array | None = None,
    output: Output = None,
    border_value: int = 0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """Dilation within `mask`, until nothing changes."""
    call = _binary_call("binary_propagation", input, output)
    return call.result(
        _binary(call, call.x, ["max"], structure, 0, mask, border_value, origin, axes)
    )


def binary_fill_holes(
    input: Array,
    structure: Any = None,
    output: Output = None,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """True everywhere but on the zeros that can be reached from outside the image."""
    call = _binary_call("binary_fill_holes", input, output)
    zeros, seeds = Array(~call.x.astype(BOOL)), call.x.backend.full(call.x.shape, False, BOOL)
    return call.result(~_binary(call, seeds, ["max"], structure, 0, zeros, 1, origin, axes))


@composite
def grey_erosion(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The minimum of each window, after the heights in `structure` are subtracted."""
    call = ImageCall("grey_erosion", input, output, real=True)
    return _grey(call, ["min"], size, footprint, structure, mode, cval, origin, axes)


@composite
def grey_dilation(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """The maximum of each reversed window, after the heights in `structure` are added."""
    call = ImageCall("grey_dilation", input, output, real=True)
    return _grey(call, ["max"], size, footprint, structure, mode, cval, origin, axes)


@composite
def grey_opening(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """Grey erosion and then dilation, which levels narrow peaks."""
    call = ImageCall("grey_opening", input, output, real=True)
    return _grey(call, ["min", "max"], size, footprint, structure, mode, cval, origin, axes)


@composite
def grey_closing(
    input: Array,
    size: Sizes = None,
    footprint: Any = None,
    structure: Any = None,
    output: Output = None,
    mode: str | Sequence[str] = "reflect",
    cval: float = 0.0,
    origin: int | Sequence[int] = 0,
    *,
    axes: Any = None,
) -> Array:
    """Grey dilation and then erosion, which fills narrow valleys."""
    call = ImageCall("grey_closing", input, output, real=True)
    return _grey(call, ["max", "min"], size, footprint, structure, mode, cval, origin, axes)


def _grey(call: ImageCall, kinds: list[Extreme], *settings: Any) -> Array:
    return call.result(grey_steps(call, kinds, *settings))


def grey_steps(
    call: ImageCall, kinds: list[Extreme], size: Any, footprint: Any, structure: Any, *rest: Any
) -> Tensor:
    """The image after an erosion for each "min" and a dilation for each "max"."""
    if size is None and footprint is None and structure is None:
        raise ValueError(f"{call.name}: needs a size, a footprint or a structure")
    x = call.x
    for kind in kinds:
        x = cast(x, call.x.dtype)
        x = extreme(call, x, kind, size, footprint, structure, *rest, flipped=kind == "max")  # type: ignore[misc]
    return x


def _binary_call(name: str, image: Array, output: Output) -> ImageCall:
    return ImageCall(name, image, output, default=BOOL, real=True)


def _binary(
    call: ImageCall,
    x: Tensor,
    kinds: list[Extreme],
    structure: Any,
    iterations: Any,
    mask: Any,
    border_value: Any,
    origin: Any,
    axes: Any,
) -> Tensor:
    axes, iterations = call.axes(axes), as_int(call.name, "iterations", iterations)
    chosen = neighbourhood(len(axes)) if structure is None else call.on_host(structure, BOOL)
    border = float(bool(call.fill(border_value)))
    free = None if mask is None else call.on_device(mask).astype(BOOL)
    if free is not None and free.shape != x.shape:
        raise RuntimeError(f"{call.name}: mask must have shape {x.shape}, got {free.shape}")
    x = x.astype(BOOL)
    for kind in kinds:
        window = call.window("structure", chosen.shape, origin, axes, kind == "max")
        footprint = chosen.ravel()[:: -1 if kind == "max" else 1]
        x = repeated(call.name, Step(kind, window, footprint, border, free), x, iterations)
    return x
