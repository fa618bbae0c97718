"""Single operations."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .rows import Row, Scale, centred, uniform

PRECISIONS = ("float32", "float64")
UNARY = "exp expm1 log log1p log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
BINARY = "pow atan2 hypot logaddexp"


def _fused(xp: Any, x: Any, y: Any) -> Any:
    return xp.exp(-x * x) * xp.sin(y) + 0.5 * x - xp.sqrt(y)


def _chain(xp: Any, x: Any, y: Any) -> Any:
    return ((((x + y) * 2 - x) * y + 1) * x - y) * 0.5 + x * 3


def elementwise(scale: Scale) -> Iterator[Row]:
    n, side = scale.length(1 << 26), scale.side(8192)
    for dtype in PRECISIONS:
        size = n * np.dtype(dtype).itemsize

        def pair(dtype: str = dtype) -> tuple[np.ndarray, ...]:
            return uniform(n, dtype=dtype), uniform(n, dtype=dtype, seed=1)

        yield Row("single", f"add, 2^26 {dtype}", lambda xp, x, y: x + y, pair, 3 * size)
        for name in UNARY.split():
            yield Row(
                "functions",
                f"{name}, 2^26 {dtype}",
                lambda xp, x, name=name: getattr(xp, name)(x),
                lambda f=pair, name=name: (f()[0] + 1,) if name == "acosh" else f()[:1],
                2 * size,
            )
        for name in BINARY.split():
            yield Row(
                "functions",
                f"{name}, 2^26 {dtype}",
                lambda xp, x, y, name=name: getattr(xp, name)(x, y),
                pair,
                3 * size,
            )
    yield Row(
        "fused",
        "exp(-x*x)*sin(y) + 0.5*x - sqrt(y), 2^26 float32",
        _fused,
        lambda: pair("float32"),
        12 * n,
        compiled=True,
    )
    yield Row(
        "single",
        "transposed copy, 8192^2 float32",
        lambda xp, x: xp.reshape(x.T, (-1,)),
        lambda: (uniform(side, side),),
        8 * side**2,
    )


def small(scale: Scale) -> Iterator[Row]:
    def pair() -> tuple[np.ndarray, ...]:
        return uniform(1024), uniform(1024, seed=1)

    yield Row("single", "add, 1,024 elements", lambda xp, x, y: x + y, pair)
    yield Row("fused", "ten operations, 1,024 elements", _chain, pair)
    yield Row("single", "add and scalar read, 1,024", lambda xp, x, y: float((x + y)[0]), pair)
    n = scale.length(1 << 26)
    for direction in ("up", "down"):
        name = f"{direction}load, 256 MB"
        yield Row("single", name, lambda xp, x: x, lambda: (uniform(n),), transfer=direction)


def reductions(scale: Scale) -> Iterator[Row]:
    n, rows, points = scale.length(1 << 26), scale.length(1 << 20), scale.length(1 << 19)
    yield Row("single", "sum, 2^26 float32", lambda xp, x: xp.sum(x), lambda: (uniform(n),), 4 * n)
    for name in ("sum", "var"):
        for axis in (0, 1):
            yield Row(
                "single",
                f"{name} along axis {axis}, 2^20 x 64 float32",
                lambda xp, x, name=name, axis=axis: getattr(xp, name)(x, axis=axis),
                lambda: (uniform(rows, 64),),
                256 * rows,
                tolerance=1e-3,
            )
    yield Row(
        "fused",
        "squared distances, 2^19 x 32 by 32 x 32 float32",
        lambda xp, x, c: xp.sum((x[:, None] - c[None]) ** 2, axis=-1),
        lambda: (uniform(points, 32), uniform(32, 32, seed=1)),
        256 * points,
        3072 * points,
    )


def products(scale: Scale) -> Iterator[Row]:
    side, rows, large = scale.side(4096), scale.length(1 << 20), scale.side(8192)
    cases = [
        ("single", "matmul, 4096^3 float32", (side, side, side), "float32"),
        (
            "single",
            "matmul, 4095 x 4001 x 4097 float32",
            (side - 1, side - side // 43, side + 1),
            "float32",
        ),
        ("tensor cores", "matmul, 4096^3 float64", (side, side, side), "float64"),
    ]
    for group, name, (m, k, n), dtype in cases:
        yield Row(
            group,
            name,
            lambda xp, a, b: a @ b,
            lambda m=m, k=k, n=n, t=dtype: (centred(m, k, dtype=t), centred(k, n, dtype=t, seed=1)),
            flops=m * k * n * np.dtype(dtype).itemsize / 2,
        )
    yield Row(
        "single",
        "X.T @ X, 2^20 x 64 float32",
        lambda xp, x: x.T @ x,
        lambda: (uniform(rows, 64),),
        256 * rows,
        4096 * rows,
        tolerance=1e-3,
    )
    yield Row(
        "single",
        "matrix-vector, 8192^2 float32",
        lambda xp, a, x: a @ x,
        lambda: (uniform(large, large), uniform(large)),
        4 * large**2,
    )


def ordering(scale: Scale) -> Iterator[Row]:
    n, keys = scale.length(1 << 26), scale.length(1 << 24)
    rows = [
        ("cumulative_sum, 2^26 float32", lambda xp, x: xp.cumulative_sum(x), n, 8),
        ("sort, 2^24 float32", lambda xp, x: xp.sort(x), keys, 8),
        ("argsort, 2^24 float32", lambda xp, x: xp.argsort(x, stable=True), keys, 12),
    ]
    for name, run, size, each in rows:
        yield Row(
            "single", name, run, lambda size=size: (centred(size),), each * size, tolerance=1e-3
        )
    yield Row(
        "single",
        "selection by a mask that was used before, 2^26 float32",
        lambda xp, x, mask: x[mask],
        lambda: (uniform(n), uniform(n, seed=1) < 0.5),
        7 * n,
    )
    yield Row(
        "single",
        "take, 2^24 random rows of 4 float32",
        lambda xp, x, rows: xp.take(x, rows, axis=0),
        lambda: (uniform(keys, 4), np.random.default_rng(0).integers(keys, size=keys)),
        40 * keys,
    )


def fourier(scale: Scale) -> Iterator[Row]:
    n, side = scale.length(1 << 24), scale.side(4096)
    for dtype in PRECISIONS:
        size = np.dtype(dtype).itemsize
        yield Row(
            "single",
            f"fft, 2^24 complex {dtype}",
            lambda xp, z: xp.fft.fft(z),
            lambda t=dtype: (centred(2 * n, dtype=t).view(np.result_type(t, 1j)),),
            4 * size * n,
        )
        yield Row(
            "single",
            f"rfft of rows, 4096^2 {dtype}",
            lambda xp, x: xp.fft.rfft(x),
            lambda t=dtype: (centred(side, side, dtype=t),),
            2 * size * side**2,
        )


def odd_sizes(scale: Scale) -> Iterator[Row]:
    """No size here is a multiple of a tile or a vector."""
    for sizes, dtype in [
        ((3001, 5003, 3499), "float32"),
        ((301, 769, 2303), "float32"),
        ((2001, 1999, 2003), "complex64"),
        ((3001, 5003, 3499), "float16"),
    ]:
        m, k, n = map(scale.side, sizes)
        yield Row(
            "single",
            f"matmul, {' x '.join(map(str, sizes))} {dtype}",
            lambda xp, a, b: a @ b,
            lambda m=m, k=k, n=n, t=dtype: (
                centred(m, k).astype(t),
                centred(k, n, seed=1).astype(t),
            ),
            flops=m * k * n * (8 if dtype == "complex64" else 2),
            tolerance=1e-2 if dtype == "float16" else 1e-4,
        )
    tall, wide, long = scale.side(9001), scale.side(7003), scale.length(12_000_001)
    cube, square = scale.side(61), (scale.side(3001),) * 2
    system, stack = (scale.side(2501),) * 2, (scale.length(20_001), 7, 7)
    rows = {
        "matrix-vector, 9001 x 7003 float32": (
            lambda xp, a, x: a @ x,
            lambda: (uniform(tall, wide), uniform(wide)),
        ),
        "tensordot over scattered axes, 61 x 47 x 53 x 59 float32": (
            lambda xp, a, b: xp.tensordot(a, b, axes=((1, 3), (2, 0))),
            lambda: (centred(cube, 47, 53, 59), centred(59, 43, 47, cube, seed=1)),
        ),
        "sort, 1.2e7 float32": (lambda xp, x: xp.sort(x), lambda: (centred(long),)),
        "cumulative_sum, 1.2e7 float64": (
            lambda xp, x: xp.cumulative_sum(x),
            lambda: (centred(long, dtype="float64"),),
        ),
        "unique_values, 1.2e7 int32": (
            lambda xp, x: xp.unique_values(x),
            lambda: ((1e6 * uniform(long)).astype("int32"),),
        ),
        "cholesky, 3001 float32": (
            lambda xp, a: xp.linalg.cholesky(a),
            lambda: (_definite(*square, dtype="float32"),),
        ),
        "solve, 2501 float64": (
            lambda xp, a, b: xp.linalg.solve(a, b),
            lambda: (_definite(*system, dtype="float64"), centred(system[0], 3, dtype="float64")),
        ),
        "eigh, 20,001 of 7 x 7 float64": (
            lambda xp, a: xp.linalg.eigh(a)[0],
            lambda: (_definite(*stack, dtype="float64"),),
        ),
    }
    for name, (run, inputs) in rows.items():
        yield Row("single", name, run, inputs)


def _definite(*shape: int, dtype: str) -> np.ndarray:
    a = centred(*shape, dtype=dtype)
    return a + a.mT + np.eye(shape[-1], dtype=dtype) * (2 + 2 * math.sqrt(shape[-1]))


def linalg(scale: Scale) -> Iterator[Row]:
    large, side = scale.side(4096), scale.side(1024)
    rows, count = scale.length(1 << 20) + 64, scale.length(10_000)
    # Each function's usual operation count over n^3, and the part of its result that is unique.
    functions = {
        "cholesky": (1 / 3, lambda result: result),
        "solve": (2 / 3, lambda result: result),
        "qr": (8 / 3, lambda result: abs(result[1])),
        "eigh": (14 / 3, lambda result: result[0]),
        "svd": (8, lambda result: result[1]),
    }
    cases = [
        ("cholesky", "4096", (large, large)),
        ("solve", "4096", (large, large)),
        ("qr", "1024", (side, side)),
        ("eigh", "1024", (side, side)),
        ("svd", "1024", (side, side)),
        ("svd", "reduced, 2^20 x 64", (rows, 64)),
        *((name, "10,000 of 16 x 16", (count, 16, 16)) for name in ("eigh", "solve", "cholesky")),
    ]
    for dtype in PRECISIONS:
        for name, label, shape in cases:
            make = centred if name in ("qr", "svd") else _definite
            options = {"full_matrices": False} if name == "svd" else {}

            def inputs(
                make: Any = make, shape: Any = shape, name: str = name, t: str = dtype
            ) -> Any:
                right = [centred(*shape[:-1], 1, dtype=t, seed=1)] if name == "solve" else []
                return make(*shape, dtype=t), *right

            size = math.prod(shape) * np.dtype(dtype).itemsize
            yield Row(
                "single",
                f"{name}, {label} {dtype}",
                lambda xp, *args, f=name, options=options: getattr(xp.linalg, f)(*args, **options),
                inputs,
                (1 if name == "solve" else 2) * size,
                (4 if shape[0] == rows else functions[name][0]) * size / 4 * shape[-1],
                functions[name][1],
                tolerance=2e-3,
            )
        for label, shape in [("256", (scale.side(256),) * 2), ("10,000 of 8 x 8", (count, 8, 8))]:
            yield Row(
                "beside NumPy",
                f"eig, {label} {dtype}",
                lambda xp, a: xp.linalg.eig(a),
                lambda shape=shape, t=dtype: (centred(*shape, dtype=t),),
                digest=lambda result: abs(result[0]).sum(-1),
                tolerance=2e-3,
                with_numpy=True,
            )


FAMILIES = [elementwise, small, reductions, products, odd_sizes, ordering, fourier, linalg]
