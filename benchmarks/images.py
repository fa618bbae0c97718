"""Image processing, against `cupyx.scipy.ndimage`."""

from __future__ import annotations

import importlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from .rows import Row, Scale, uniform

_PACKAGES = {
    "array_api_gpu": "array_api_gpu.scipy",
    "array_api_compat.cupy": "cupyx.scipy",
    "numpy": "scipy",
}


def scipy_of(xp: Any, module: str) -> Any:
    if xp.__name__ not in _PACKAGES:
        raise NotImplementedError(f"it has no {module}")
    return importlib.import_module(f"{_PACKAGES[xp.__name__]}.{module}")


def _waves(rows: int, columns: int) -> np.ndarray:
    """The coordinates of a smooth distortion, as in registering one image to another."""
    y, x = np.ogrid[:rows, :columns]
    moved = [y + 20.3 * np.sin(x / 97), x + 15.7 * np.cos(y / 131)]
    return np.stack(moved, dtype="float32")


def blobs(rows: int, columns: int) -> np.ndarray:
    """Objects of many sizes with ragged edges, which cover two fifths of the image."""
    coarse = uniform(rows // 8 + 1, columns // 8 + 1, seed=1).repeat(8, 0).repeat(8, 1)
    return coarse[:rows, :columns] + 0.3 * uniform(rows, columns) > 0.75


def images(scale: Scale) -> Iterator[Row]:
    shape = scale.side(6000) + 1, scale.side(5000) + 3
    side, size = max(round(300 * scale.factor ** (1 / 3)), 8) + 1, shape[0] * shape[1]

    def picture() -> tuple[np.ndarray, ...]:
        return (uniform(*shape),)

    def blur(xp: Any, x: Any) -> Any:
        return scipy_of(xp, "ndimage").gaussian_filter(x, 3)

    yield Row("images", "gaussian_filter, sigma 3, 6001 x 5003 float32", blur, picture, 8 * size)
    yield Row(
        "images",
        "gaussian_filter, sigma 3, 301^3 float32",
        blur,
        lambda: (uniform(side, side, side),),
        8 * side**3,
    )
    yield Row(
        "images",
        "median_filter, 5 x 5, 6001 x 5003 float32",
        lambda xp, x: scipy_of(xp, "ndimage").median_filter(x, 5),
        picture,
        8 * size,
    )
    for order in (1, 3):
        yield Row(
            "images",
            f"map_coordinates, order {order}, 6001 x 5003 float32",
            lambda xp, x, at, order=order: scipy_of(xp, "ndimage").map_coordinates(
                x, at, order=order
            ),
            lambda: (*picture(), _waves(*shape)),
            16 * size,
        )
    yield Row(
        "images",
        "label, 6001 x 5003 bool",
        lambda xp, x: scipy_of(xp, "ndimage").label(x)[0],
        lambda: (blobs(*shape),),
        5 * size,
        tolerance=0,
    )


FAMILIES = [images]
