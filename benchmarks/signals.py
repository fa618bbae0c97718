"""Signals, distances and interpolation, against `cupyx.scipy` and `torch.cdist`."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import signal

from .images import blobs, scipy_of
from .rows import Row, Scale, centred, uniform

_SECTIONS = signal.butter(8, 0.05, output="sos")


def _sosfilt(xp: Any, x: Any) -> Any:
    """CuPy wants the coefficients on the device."""
    sections = xp.asarray(_SECTIONS) if "cupy" in xp.__name__ else _SECTIONS
    return scipy_of(xp, "signal").sosfilt(sections, x)


def _cdist(xp: Any, a: Any, b: Any, mode: str) -> Any:
    if "torch" in xp.__name__:
        return importlib.import_module("torch").cdist(a, b, compute_mode=mode)
    return scipy_of(xp, "spatial.distance").cdist(a, b)


def signals(scale: Scale) -> Iterator[Row]:
    n, image = scale.length(10_000_019), (scale.side(4000) + 1, scale.side(3000) + 1)
    volume = (max(round(300 * scale.factor ** (1 / 3)), 8) + 1,) * 3

    def row(name: str, run: Any, inputs: Any, nbytes: float, **more: Any) -> Row:
        return Row("signals", name, run, inputs, nbytes, **{"against": ("cupy",), **more})

    def doubles(*shape: int) -> Any:
        return lambda: (centred(*shape, dtype="float64"),)

    def distances(xp: Any, mask: Any) -> Any:
        return scipy_of(xp, "ndimage").distance_transform_edt(mask)

    yield row("sosfilt, order 8, 1e7 float64", _sosfilt, doubles(n), 16 * n)
    rows = scale.length(1001)
    name = "sosfilt, order 8, 1,001 x 10,007 float64"
    yield row(name, _sosfilt, doubles(rows, 10_007), 160_112 * rows)
    yield row(
        "resample_poly by 3 / 7, 1e7 float64",
        lambda xp, x: scipy_of(xp, "signal").resample_poly(x, 3, 7),
        doubles(n),
        11 * n,
    )
    yield row(
        "welch, 1,024 a segment, 1e7 float64",
        lambda xp, x: scipy_of(xp, "signal").welch(x, nperseg=min(1024, n))[1],
        doubles(n),
        8 * n,
    )
    pixels = image[0] * image[1]
    yield row(
        "dctn, 4001 x 3001 float32",
        lambda xp, x: scipy_of(xp, "fft").dctn(x),
        lambda: (centred(*image),),
        8 * pixels,
    )
    yield row(
        "convolve2d by 15 x 15, 4001 x 3001 float32",
        lambda xp, x, weights: scipy_of(xp, "signal").convolve2d(x, weights, "same"),
        lambda: (centred(*image), centred(15, 15, seed=1)),
        8 * pixels,
    )
    name = "distance_transform_edt, 4001 x 3001"
    yield row(name, distances, lambda: (~blobs(*image),), 9 * pixels)
    name = "distance_transform_edt, 301^3"
    yield row(name, distances, lambda: (uniform(*volume) > 1e-4,), 9 * volume[0] ** 3)

    def table() -> tuple[np.ndarray, ...]:
        axes = [np.linspace(0, 1, size) ** 1.5 for size in (101, 83, 67)]
        return uniform(n, 3, dtype="float64"), uniform(101, 83, 67, dtype="float64", seed=1), *axes

    yield row(
        "interpn, 1e7 points in 101 x 83 x 67 float64",
        lambda xp, at, values, *axes: scipy_of(xp, "interpolate").interpn(axes, values, at),
        table,
        32 * n,
    )
    points = scale.side(20_000)
    for how, mode in (("exact", "donot_use"), ("by products in PyTorch", "use")):
        yield Row(
            "distances",
            f"cdist, 20,000 x 20,000 x 30 float64, {how}",
            lambda xp, a, b, mode=mode: _cdist(xp, a, b, f"{mode}_mm_for_euclid_dist"),
            lambda: tuple(uniform(2, points, 30, dtype="float64")),
            8 * points**2,
            120 * points**2,
            against=("torch",),
        )


FAMILIES = [signals]
