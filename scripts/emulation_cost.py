"""Time 64-bit work on an adapter's own types and on the emulated ones of the portable profile."""

import math
import os
import time
from collections.abc import Callable

import array_api_gpu as xp


def k_means(points: xp.Array) -> xp.Array:
    centres, clusters = points[:25], xp.arange(25, device=points.device)
    for _ in range(5):
        distances = xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=-1)
        members = xp.astype(xp.argmin(distances, axis=1)[:, None] == clusters, points.dtype)
        centres = members.T @ points / xp.sum(members, axis=0)[:, None]
    return centres


def spectral_solver(u: xp.Array) -> xp.Array:
    """Ten semi-implicit steps of the Allen-Cahn equation on a periodic square."""
    n, dt = u.shape[0], 0.1
    down = xp.fft.fftfreq(n, dtype=u.dtype, device=u.device)
    across = xp.fft.rfftfreq(n, dtype=u.dtype, device=u.device)
    damping = 1 + dt * (2 * math.pi) ** 2 * (down[:, None] ** 2 + across**2)
    for _ in range(10):
        u = xp.fft.irfftn(xp.fft.rfftn(u + dt * (u - u**3)) / damping, s=(n, n), axes=(0, 1))
    return u


def pca(x: xp.Array) -> xp.Array:
    """The scores on ten components, from the covariance matrix, as scikit-learn does tall data."""
    centred = x - xp.mean(x, axis=0)
    _, vectors = xp.linalg.eigh(centred.T @ centred / (x.shape[0] - 1))
    return centred @ vectors[:, -10:]


LONG = 1 << 24
WORK: dict[str, tuple[str, tuple[int, ...], Callable[[xp.Array], xp.Array]]] = {
    "x * x + x": ("float64", (LONG,), lambda x: x * x + x),
    "1 / sqrt(x)": ("float64", (LONG,), lambda x: 1 / xp.sqrt(x)),
    "exp(x)": ("float64", (LONG,), xp.exp),
    "sum(x)": ("float64", (LONG,), xp.sum),
    "x @ x": ("float64", (1024, 1024), lambda x: x @ x),
    "fft(x)": ("complex128", (1024, 1024), xp.fft.fft),
    "x * x - x": ("int64", (LONG,), lambda x: x * x - x),
    "x // 1000": ("int64", (LONG,), lambda x: x // 1000),
    "k-means": ("float64", (500_000, 30), k_means),
    "Allen-Cahn": ("float64", (2048, 2048), spectral_solver),
    "PCA": ("float64", (300_000, 90), pca),
}
LARGEST_KERNELS: dict[str, tuple[str, Callable[[xp.Array], xp.Array]]] = {
    "pow": ("complex128", lambda x: x**x),
    "betainc": ("float64", lambda x: xp.special.betainc(x, x, x)),
}


def first_time(function: Callable[[xp.Array], xp.Array], x: xp.Array) -> float:
    """Mesa compiles a kernel at its first launch, so this waits for that."""
    start = time.perf_counter()
    xp.evaluate(function(x))
    x.device.synchronize()
    return time.perf_counter() - start


def best_time(function: Callable[[xp.Array], xp.Array], x: xp.Array) -> float:
    """Repeats for half a second, since a card that has idled may have lowered its clocks."""
    first_time(function, x)
    best, end = math.inf, time.perf_counter() + 0.5
    while time.perf_counter() < end:
        start = time.perf_counter()
        for _ in range(5):
            xp.evaluate(function(x))
        x.device.synchronize()
        best = min(best, (time.perf_counter() - start) / 5)
    return best


def main() -> None:
    os.environ.update(MESA_SHADER_CACHE_DISABLE="true", __GL_SHADER_DISK_CACHE="0")
    devices = xp.Domain().gpu, xp.Domain(portable=True).gpu
    print(xp.adapters()[0])
    for label, (dtype, function) in LARGEST_KERNELS.items():
        seconds = first_time(function, xp.asarray([0.5, 0.25], dtype=dtype, device=devices[1]))
        print(f"compiling {label} for emulated {dtype}: {seconds:.1f} s")
    print(f"{'':36} native ms  portable ms  ratio")
    for label, (dtype, shape, function) in WORK.items():
        times = []
        for device in devices:
            generator = xp.random.default_rng(0, device=device)
            x = (
                generator.integers(1 << 50, size=shape)
                if dtype == "int64"
                else generator.random(shape)
            )
            x = x.astype(dtype)
            xp.evaluate(x)
            times.append(1e3 * best_time(function, x))
        native, portable = times
        what = f"{label:12}{dtype:11}{shape!s:13}"
        print(f"{what}{native:10.3f}{portable:13.3f}{portable / native:7.1f}")


if __name__ == "__main__":
    main()
