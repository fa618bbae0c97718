"""`demo`: k-means, written once against the standard, on a device and on NumPy."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import asarray
from .._devices.device import CPU, Device
from .._devices.placement import as_device

_FEATURES = 16
_CLUSTERS = 8
_ITERATIONS = 10
_TOLERANCE = 1e-3


def k_means(points: Any, iterations: int) -> Any:
    """The centres after Lloyd's iterations, starting from the first points."""
    xp = points.__array_namespace__()
    centres = points[:_CLUSTERS, :]
    labels = xp.arange(centres.shape[0], device=points.device)
    for _ in range(iterations):
        distances = xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1)
        members = xp.astype(xp.argmin(distances, axis=1)[:, None] == labels, points.dtype)
        centres = (members.T @ points) / xp.sum(members, axis=0)[:, None]
    return centres


def _blobs(count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    means = 3 * rng.standard_normal((_CLUSTERS, _FEATURES), np.float32)
    return means[np.arange(count) % _CLUSTERS] + rng.standard_normal((count, _FEATURES), np.float32)


def _timed(label: str, work: Callable[[], np.ndarray]) -> np.ndarray:
    start = time.perf_counter()
    result = work()
    print(f"  {label:<44}{1e3 * (time.perf_counter() - start):10.1f} ms")
    return result


def main(device: Device | None, points: int | None) -> int:
    chosen = as_device("demo", device)
    domain = chosen.domain
    points = points or (200_000 if domain and domain.adapter.type != "software" else 20_000)
    data = _blobs(points)
    print(
        f"k-means: {points:,} points in {_FEATURES} dimensions, {_CLUSTERS} clusters, "
        f"{_ITERATIONS} iterations, float32\n"
        f"device: {chosen}, {domain.adapter if domain else 'NumPy'}\n"
    )

    def round_trip() -> np.ndarray:
        return np.asarray(k_means(asarray(data, device=chosen), _ITERATIONS).to_device(CPU))

    _timed(f"{chosen}, first run" + (" (compiles kernels)" if domain else ""), round_trip)
    before = domain.stats() if domain else None
    centres = _timed(f"{chosen}, second run", round_trip)
    expected = _timed("NumPy", lambda: k_means(data, _ITERATIONS))
    if domain and before:
        after = domain.stats()
        print(
            f"\nThe second run uploaded {after.uploaded_bytes - before.uploaded_bytes:,} bytes, "
            f"downloaded {after.downloaded_bytes - before.downloaded_bytes:,} bytes and launched "
            f"{after.dispatches - before.dispatches} kernels."
        )
    error = np.max(np.abs(centres - expected)) / np.max(np.abs(expected))
    verdict = "match" if error <= _TOLERANCE else "DO NOT match"
    print(f"The centres {verdict} NumPy's: the relative difference is {error:.1e}.")
    return 0 if error <= _TOLERANCE else 1
