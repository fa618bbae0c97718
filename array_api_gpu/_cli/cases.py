"""What `selftest` computes. A case takes a namespace, and runs under this library and NumPy."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from .._core.errors import OutOfMemoryError
from .._devices.domain import Domain
from ..scipy import ndimage, signal, sparse
from ..scipy.spatial.distance import cdist

_Compute = Callable[[Any], list[Any]]


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    compute: _Compute
    roundings: int = 0
    """The error allowed in floats, in units of their epsilon."""
    normwise: bool = False
    """Whether that error is relative to the largest element, rather than to each."""
    expected: list[Any] | None = None
    """The results, where NumPy has none to offer."""
    against_cpu: bool = False
    """Whether they are those of the "cpu" device instead."""


TRAPS: list[Case] = []
FAMILIES: list[Case] = []


def _case(cases: list[Case], name: str, **options: Any) -> Callable[[_Compute], None]:
    return lambda compute: cases.append(Case(name, compute, **options))


def _both(xp: Any, values: Any, dtypes: str = "float32 float64") -> list[Any]:
    return [xp.asarray(np.array(values, dtype)) for dtype in dtypes.split()]


def _noise(xp: Any, *shape: int, dtype: str = "float32") -> Any:
    return xp.asarray(np.random.default_rng(shape).standard_normal(shape).astype(dtype))


def _domain(xp: Any, **options: Any) -> Domain:
    """Another domain on the adapter under test."""
    domain = xp.zeros(0).device.domain
    return Domain(domain.adapter, **{"portable": domain._runtime.portable, **options})


@_case(TRAPS, "remainders and quotients of negative integers")
def _(xp: Any) -> list[Any]:
    return [x % x[::-1] + 100 * (x // 3) for x in _both(xp, [-7, 7, -9, 4, -2, 5], "int32 int64")]


@_case(TRAPS, "NaN in comparisons, maximum, clip and sign")
def _(xp: Any) -> list[Any]:
    x, y = _both(xp, [math.nan, 1, -math.inf])
    return [x != x, y != 1, xp.maximum(x, 0), xp.clip(y, 0, 2), xp.sign(x), xp.max(x)]


@_case(TRAPS, "correctly rounded division and square root")
def _(xp: Any) -> list[Any]:
    k, huge = xp.arange(1, 5000, dtype="float32"), xp.asarray([3e38, 1e38], dtype="float32")
    return [7 * k / k, huge / huge[::-1], xp.sqrt(k)]


@_case(TRAPS, "log near 1, sin far out, sinh, exp and pow", roundings=4)
def _(xp: Any) -> list[Any]:
    results = []
    for x in _both(xp, [1 + 2**-20, 1e-6, math.pi, 80, 0]):
        results += [xp.log(x), xp.sin(x * 2.0**40), xp.sinh(x), xp.exp(x), x ** (x / 8)]
    return results


@_case(TRAPS, "x * 0, x - x and (x + big) - big are not folded")
def _(xp: Any) -> list[Any]:
    x, y = _both(xp, [math.inf, 0.3, -0.0])
    return [x * 0, x - x, xp.signbit(x + 0), x + 1e7 - 1e7, y + 1e15 - 1e15]


@_case(TRAPS, "a product is rounded before it is added")
def _(xp: Any) -> list[Any]:
    return [x * x - 1 for x in _both(xp, [1 + 2**-12, 1 + 2**-27, 0.1])]


# Metal compiles with fast math, which may assume that no value is NaN, infinite or a negative zero,
# regroup sums, and divide by way of a reciprocal.
@_case(TRAPS, "NaN and infinity in tests, sums and products")
def _(xp: Any) -> list[Any]:
    results = []
    for x in _both(xp, [[1, math.nan], [math.inf, -math.inf], [0, math.inf]], "float32 float16"):
        results += [xp.isnan(x), xp.isinf(x), x == x, x < 2, xp.sum(x, axis=1), x @ x.T]
        results += [xp.argmax(x, axis=1), xp.cumulative_sum(x, axis=1), xp.exp(-abs(x[1:]))]
    return results


@_case(TRAPS, "functions keep NaN")
def _(xp: Any) -> list[Any]:
    x = xp.asarray([math.nan, 0.5], dtype="float32")
    return [xp.isnan(f(x)) for f in (xp.atan, xp.asin, xp.tan, xp.tanh, xp.exp, xp.log, xp.sqrt)]


@_case(TRAPS, "zeros keep their sign")
def _(xp: Any) -> list[Any]:
    x = xp.asarray([0.0, -0.0], dtype="float32")
    return [
        *map(xp.signbit, (-x, x * -3, x - x[::-1], x + x, xp.sqrt(x), xp.trunc(x - 0.5))),
        *map(xp.signbit, (xp.tan(x), xp.sin(x), xp.atan(x), xp.tanh(x), xp.expm1(x))),
        1 / x,
        xp.signbit(xp.imag(xp.exp(x.astype("complex64").conj()))),
        xp.signbit((x - 0.5).astype("int32").astype("float32")),
    ]


@_case(TRAPS, "a bool is a number like any other")
def _(xp: Any) -> list[Any]:
    return [xp.acosh(xp.asarray([True, False]).astype("float32"))]


@_case(TRAPS, "sums keep their grouping, and a divisor is not inverted")
def _(xp: Any) -> list[Any]:
    a, b, c = _noise(xp, 3, 999)
    return [(a + b) + c - (a + (b + c)), a * c + b * c, a / c + b / c, a / 3, xp.sqrt(abs(a)) ** 2]


@_case(TRAPS, "compensated steps survive", roundings=4)
def _(xp: Any) -> list[Any]:
    x = xp.asarray([1e-9, 3e-5, 0.3], dtype="float32")
    return [xp.log1p(x), xp.expm1(x), (1 + x) ** 250.5, xp.cos(x + 1e4)]


@_case(TRAPS, "narrowing casts are not dropped")
def _(xp: Any) -> list[Any]:
    return [x.astype(f"f{x.itemsize // 2}").astype(x.dtype) for x in _both(xp, [0.1, 1e-3, 999.7])]


@_case(TRAPS, "float16 ties, overflow and subnormals")
def _(xp: Any) -> list[Any]:
    halves = np.arange(0x7C01, dtype="uint16").view("float16")
    ties = (halves[:-1].astype("float32") + np.minimum(halves[1:], np.float32(65536))) / 2
    x = xp.asarray(np.r_[ties, np.nextafter(ties, 0), -np.nextafter(ties, np.inf), ties * 1e9])
    return [x.astype("float16"), xp.asarray(halves).astype("float32")]


@_case(TRAPS, "subnormals in copies, nextafter and sorting")
def _(xp: Any) -> list[Any]:
    x, y = _both(xp, [3e-45, 0, -3e-45, 1e-45, 1e-323])
    return [x[::-1], xp.argsort(x[:4]), xp.nextafter(x, 1), xp.nextafter(y, -1)]


@_case(TRAPS, "integers widen by their own sign")
def _(xp: Any) -> list[Any]:
    x = xp.asarray([-1, 5], dtype="int32")
    return [x.astype("uint64"), x.astype("uint32").astype("int64")]


@_case(TRAPS, "large integers are rounded once")
def _(xp: Any) -> list[Any]:
    x = np.random.default_rng(0).integers(1 << 32, size=999, dtype="uint32")
    return [xp.asarray(k).astype("float32") for k in (x, x.view("int32"))]


@_case(TRAPS, "shifts by the width or more")
def _(xp: Any) -> list[Any]:
    return [(-3 << n) + (-300 >> n) for n in _both(xp, [1, 31, 32, 33, 64, 65], "int32 int64")]


@_case(TRAPS, "floats saturate as integers", expected=[[2**31 - 1, -(2**31), 0, -2]] * 2)
def _(xp: Any) -> list[Any]:
    return [x.astype("int32") for x in _both(xp, [1e20, -math.inf, math.nan, -2.9])]


@_case(TRAPS, "float64 constants, round and trunc")
def _(xp: Any) -> list[Any]:
    x = xp.asarray([0.5, 1.5, 2.5, 2e7 + 0.25, -(2.0**40) - 0.5])
    return [x * 0.1, xp.round(x), xp.trunc(x)]


@_case(TRAPS, "loops of more than 65,535 turns")
def _(xp: Any) -> list[Any]:
    x = xp.asarray(np.ones((2, 300_000), "float32"))
    return [xp.sum(x, axis=1), x @ x.T, xp.cumulative_sum(x, axis=1)[:, -1]]


@_case(TRAPS, "an upload does not overtake queued work")
def _(xp: Any) -> list[Any]:
    return [xp.sum(xp.asarray(np.full(64, n, "float32"))) for n in range(20)]


@_case(TRAPS, "byte stores keep their neighbours")
def _(xp: Any) -> list[Any]:
    x = xp.asarray(np.arange(4099).astype("uint8"))
    x[1::3] = 7
    x[xp.arange(2, 4099, 5)] = 9
    return [x]


@_case(TRAPS, "one buffer as both source and target")
def _(xp: Any) -> list[Any]:
    x = _noise(xp, 3000)
    x[1:] = x[:-1]
    x[:1000] += x[2000:]
    return [x]


@_case(TRAPS, "empty arrays, and the top bits of uint64")
def _(xp: Any) -> list[Any]:
    empty, wide = xp.zeros((0, 3)), xp.asarray([2**64 - 1, 2**63 + 1025, 1], dtype="uint64")
    return [empty + 1, empty.T @ empty, wide.astype("float64"), wide // 3]


@_case(TRAPS, "bools and parts of vectors in workgroup memory")
def _(xp: Any) -> list[Any]:
    sparse = xp.asarray(np.random.default_rng(0).random((2, 68, 76)) < 0.1)
    products = [a @ b.T for a, b in (sparse, sparse.astype("float32"))]
    return [*products, xp.any(sparse[0] & sparse[1], axis=1)]


@_case(TRAPS, "a loop can turn true to false")
def _(xp: Any) -> list[Any]:
    mostly = xp.asarray(np.random.default_rng(0).random((300, 70)) < 0.99)
    return [xp.all(mostly, axis=0), xp.all(mostly, axis=1)]


@_case(TRAPS, "more operands than bindings")
def _(xp: Any) -> list[Any]:
    return [sum(xp.asarray(np.full(5, n, "int32")) for n in range(40))]


@_case(TRAPS, "an array of several buffers", expected=[[2**25 - 1, 2**25, 2**25 + 1], 2**25 + 8])
def _(xp: Any) -> list[Any]:
    x = xp.arange(2**25 + 9, dtype="int32", device=_domain(xp, portable=True).gpu)
    xp.evaluate(x)
    return [x[2**25 - 1 : 2**25 + 2], xp.max(x)]


@_case(TRAPS, "more than 65,535 workgroups", expected=[[69_999 % 251, 65_536 % 251], 250])
def _(xp: Any) -> list[Any]:
    x = xp.empty((70_000, 1024), dtype="uint8")
    x[...] = xp.asarray((np.arange(70_000) % 251).astype("uint8"))[:, None]
    return [x[-1:65_535:-4463, -1], xp.max(x)]


@_case(TRAPS, "the device outlives a failed allocation", expected=[True, [1, 2]])
def _(xp: Any) -> list[Any]:
    device = _domain(xp, memory_limit=1 << 20).gpu
    x = xp.asarray([1, 2], device=device)
    try:
        xp.evaluate(xp.ones(1 << 20, device=device))
    except OutOfMemoryError:
        return [True, x]
    return [False, x]


@_case(TRAPS, "threads, and arrays dropped under queued work")
def _(xp: Any) -> list[Any]:
    x = xp.asarray(np.ones(64, "float32"))
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(lambda n: float(xp.sum(x * n)), range(100)))


@_case(TRAPS, "launches that a profile times", expected=[[0, 2, 6], 8, True])
def _(xp: Any) -> list[Any]:
    x = xp.asarray([0, 1, 2], dtype="int32")
    with xp.profile() as record:
        y = x * x + x
        total = int(xp.sum(y))
    return [y, total, any(event.kind == "kernel" for event in record.events)]


@_case(FAMILIES, "elementwise: float16, complex, strided, broadcast", roundings=8, normwise=True)
def _(xp: Any) -> list[Any]:
    x = _noise(xp, 67, 67)
    z = x + 1j * x.T
    return [x.astype("float16") * 3, xp.exp(z) / (2 + abs(z)), xp.where(x > 0, x[0], x[::-1])]


@_case(FAMILIES, "reductions", roundings=16, normwise=True)
def _(xp: Any) -> list[Any]:
    x = _noise(xp, 300, 257, dtype="float64")
    chosen = [xp.sum(part[part > 0]) for part in (x[0], x)]
    return [xp.sum(x * x), xp.var(x, axis=0), xp.argmin(x, axis=1), *chosen]


@_case(FAMILIES, "launches that are merged", roundings=32, normwise=True)
def _(xp: Any) -> list[Any]:
    x = _noise(xp, 200, 120)
    weights = xp.exp(x - xp.max(x, axis=1, keepdims=True))
    softmax = weights / xp.sum(weights, axis=1, keepdims=True)
    return [softmax, xp.max(x) - xp.min(x), xp.tanh(x @ x.T / 99), xp.concat([x + 1, x * x])]


@_case(FAMILIES, "scans, masks, gathers and scatters")
def _(xp: Any) -> list[Any]:
    k = xp.asarray(np.random.default_rng(0).integers(0, 50, 20_001))
    return [xp.cumulative_sum(k), k[k > 25], k[k], xp.bincount(k)]


@_case(FAMILIES, "sorting and searching")
def _(xp: Any) -> list[Any]:
    x = _noise(xp, 20_001)
    ordered = xp.sort(x)
    return [ordered, xp.argsort(x.reshape(-1, 59), stable=True), xp.searchsorted(ordered, x)]


@_case(FAMILIES, "matrix products", roundings=32, normwise=True)
def _(xp: Any) -> list[Any]:
    a, b, c = _noise(xp, 259, 131), _noise(xp, 131, 270), _noise(xp, 9, 20, 20, dtype="float64")
    return [a @ b, a @ b[:, 0], c @ c.mT]


@_case(FAMILIES, "Fourier transforms", roundings=32, normwise=True)
def _(xp: Any) -> list[Any]:
    return [xp.fft.fft(_noise(xp, 3, n, dtype="complex64")) for n in (360, 1009, 1 << 15)] + [
        xp.fft.rfft(_noise(xp, 256, dtype="float64"))
    ]


@_case(FAMILIES, "LU, Cholesky and QR", roundings=200, normwise=True)
def _(xp: Any) -> list[Any]:
    a = _noise(xp, 70, 70) + 20 * xp.eye(70, dtype="float32")
    linalg = xp.linalg
    return [linalg.solve(a, a.T), linalg.cholesky(a + a.T), abs(linalg.qr(a).R)]


@_case(FAMILIES, "eigenvalues and singular values", roundings=200, normwise=True)
def _(xp: Any) -> list[Any]:
    a, linalg = _noise(xp, 70, 70), xp.linalg
    values, vectors = linalg.eigh(a + a.T)
    small = a[:9, :9]
    moduli = xp.sort(abs(linalg.eigvals(small)))
    return [values, vectors * values @ vectors.T, linalg.svdvals(small), moduli]


@_case(FAMILIES, "small eigenvectors and singular vectors", roundings=200, normwise=True)
def _(xp: Any) -> list[Any]:
    a, linalg = _noise(xp, 5, 9, 9), xp.linalg
    (values, vectors), (u, s, vh) = linalg.eigh(a + a.mT), linalg.svd(a)
    roots, directions = linalg.eig(a[0])
    residual = a[0] @ directions - directions * roots
    return [vectors * values[:, None] @ vectors.mT, u * s[:, None] @ vh, abs(residual) < 1e-4]


@_case(FAMILIES, "products of complex64 and int64", roundings=32, normwise=True)
def _(xp: Any) -> list[Any]:
    z, k = _noise(xp, 90, 70) * (1 + 2j), (100 * _noise(xp, 70, 90)).astype("int64")
    return [z @ z[::-1].T, k @ k[::-1].T]


@_case(FAMILIES, "sparse products, scattered sums", roundings=64, normwise=True, against_cpu=True)
def _(xp: Any) -> list[Any]:
    x, k = _noise(xp, 3000), xp.asarray(np.arange(3000, dtype="int32") ** 2 % 700)
    matrix = sparse.csr_array((x, (k % 30, k)), shape=(40, 700))
    return [matrix @ x[:700], matrix.sum(axis=1), matrix.toarray()]


@_case(
    FAMILIES,
    "filters, interpolation, labels",
    roundings=32,
    normwise=True,
    against_cpu=True,
)
def _(xp: Any) -> list[Any]:
    x = _noise(xp, 70, 90)
    filtered = [ndimage.gaussian_filter(x, 1.5), ndimage.correlate(x, x[:3, :4])]
    moved = ndimage.map_coordinates(x, 30 + 9 * x[:2], order=1)
    return [*filtered, ndimage.median_filter(x, 3), moved, ndimage.label(x > 0.3)[0]]


@_case(FAMILIES, "recursive filters, resampling", roundings=32, normwise=True)
def _(xp: Any) -> list[Any]:
    x, taps = _noise(xp, 1000), _noise(xp, 9)
    if xp is not np:
        b, a = np.array([1], "float32"), np.array([1, -0.75], "float32")
        return [signal.lfilter(b, a, x), signal.upfirdn(taps, x, 3, 2)]
    decay = 0.75 ** np.arange(200, dtype="float32")
    stuffed = np.kron(x, np.array([1, 0, 0], "float32"))[:-2]
    return [np.convolve(x, decay)[: len(x)], np.convolve(stuffed, taps)[::2]]


@_case(FAMILIES, "distances between points and to zeros", roundings=16)
def _(xp: Any) -> list[Any]:
    a, b, mask = _noise(xp, 70, 5), _noise(xp, 90, 5), _noise(xp, 30, 40) < 2
    if xp is not np:
        return [cdist(a, b), ndimage.distance_transform_edt(mask)]
    offsets = np.indices(mask.shape)[..., None] - np.array(np.nonzero(~mask))[:, None, None]
    return [np.linalg.norm(a[:, None] - b, axis=2), np.linalg.norm(offsets, axis=0).min(axis=2)]


_POINTS = [0.001, 0.7, 3.5, 9.0]


@_case(
    FAMILIES,
    "special functions",
    roundings=80,
    expected=[[*map(math.erfc, _POINTS)], [*map(math.lgamma, _POINTS)], np.exp(-np.array(_POINTS))],
)
def _(xp: Any) -> list[Any]:
    x, special = xp.asarray(_POINTS), xp.special
    return [special.erfc(x), special.gammaln(x), special.gammaincc(1, x)]


@_case(FAMILIES, "random numbers are those of the host", expected=[True, True])
def _(xp: Any) -> list[Any]:
    ours, host = xp.random.default_rng(0), xp.random.default_rng(0, device="cpu")
    return [
        ours.random(99).tolist() == host.random(99).tolist(),
        ours.integers(10**12, size=99).tolist() == host.integers(10**12, size=99).tolist(),
    ]


@_case(FAMILIES, "emulated int64 and float64")
def _(xp: Any) -> list[Any]:
    device = "cpu" if xp is np else _domain(xp, portable=True).gpu
    x = xp.asarray([1e-310, 0.1, 3e150, 7.0], device=device)
    k = xp.asarray([3**39, -(5**20), 1 << 32], device=device)
    # Quotients and roots are guessed in float32, and sums shift by every count.
    noise = np.random.default_rng(0).random((2, 999)) * 2.0 ** (np.arange(999) % 70)
    a, b = (xp.asarray(row, device=device) for row in (noise[0], noise[1, ::-1]))
    return [xp.sqrt(x) / (x * x + 3) - x, k * k + k // 1000, xp.sqrt(a) / b + (a - b)]


@_case(FAMILIES, "a large product in emulated float64", roundings=32, normwise=True)
def _(xp: Any) -> list[Any]:
    device = "cpu" if xp is np else _domain(xp, portable=True).gpu
    a = xp.asarray(np.random.default_rng(0).standard_normal((130, 130)), device=device)
    return [a @ a]
