"""The matrix product's kernels and plans. Values are small whole numbers, so results are exact."""

import dataclasses
import re

import numpy as np
import pytest
from support import DTYPES, PAGE_BYTES, assert_same, counting, host, on_hardware, sample

import array_api_gpu as xp
from array_api_gpu._gpu.contraction import launches, matmul_into


def whole(rng, shape, dtype="float32"):
    if dtype == "bool":  # few enough that not every sum is true
        return rng.random(shape) < 0.1
    values = sample(rng, shape, dtype)
    return np.round(2 * values) if values.dtype.kind in "fc" else values


def operand(rng, device, shape, dtype="float32", transposed=False):
    values = whole(rng, (*shape[:-2], *shape[:-3:-1]) if transposed else shape, dtype)
    x = xp.asarray(values, device=device)
    return (values.mT, x.mT) if transposed else (values, x)


def check_product(rng, device, shape, dtype="float32", order="nn"):
    *batch, m, k, n = shape
    a, x = operand(rng, device, (*batch, m, k), dtype, order[0] == "t")
    b, y = (a.mT, x.mT)
    if order[1] != "s":
        b, y = operand(rng, device, (*batch, k, n), dtype, order[1] == "t")
    assert_same(x @ y, a @ b)


@pytest.fixture
def as_hardware(gpu):
    """The GPU, with the plans that a card with its limits would get."""
    backend, hardware = gpu._backend, gpu._backend.hardware
    backend.use(dataclasses.replace(hardware, software=False))
    yield gpu
    backend.use(hardware)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("order, rows", [("nn", 132), ("tt", 132), ("nn", 1000), ("tt", 3300)])
def test_a_costly_epilogue_on_a_cards_tiles(as_hardware, rng, dtype, order, rows):
    a, x = operand(rng, as_hardware, (rows, 40), dtype, order[0] == "t")
    b, y = operand(rng, as_hardware, (40, 68), dtype, order[1] == "t")
    c, z = operand(rng, as_hardware, (rows, 1), dtype)
    with counting(as_hardware) as change:
        xp.evaluate(result := (x @ y / 3 + z / 5) / 7 - (z / 9 + 1) / 11)
    assert change.dispatches == 1  # and its size is checked, as every kernel's is
    assert_same(result, (a @ b / 3 + c / 5) / 7 - (c / 9 + 1) / 11)


@pytest.mark.parametrize("dtype", DTYPES)
def test_tiles_of_every_dtype(gpu, rng, dtype):
    check_product(rng, gpu, (68, 76, 60), dtype)


@pytest.mark.numeric
@pytest.mark.parametrize("order", ["nn", "nt", "tn", "tt"])
def test_tiles_with_ragged_edges(gpu, rng, order):
    check_product(rng, gpu, (2, 67, 45, 70), order=order)


# The last letter of an order is "s" for the first operand transposed.
SHAPES = [
    ((3000, 50, 1), "float64", "nn"),
    ((3000, 50, 3), "float32", "nn"),
    ((1, 700, 260), "float32", "nn"),
    ((260, 700, 1), "float32", "nn"),
    ((3, 40_000, 1), "int32", "nn"),
    ((50, 9000, 2), "float64", "tn"),
    ((900, 3, 3, 3), "float32", "nn"),
    ((300, 4, 4, 4), "complex64", "nt"),
    ((100, 7, 9, 8), "float32", "tn"),
    ((40, 16, 16, 16), "float32", "nn"),
    ((1000, 50, 10), "float64", "nn"),
    ((25, 5000, 30), "float64", "tn"),
    ((64, 5000, 64), "float32", "ts"),
    ((50, 5001, 50), "float64", "ts"),
    ((150, 40, 150), "float32", "ns"),
    ((2, 20, 3001, 20), "complex64", "ts"),
    ((200, 64, 132), "bool", "nt"),
    ((24, 80, 28), "bool", "nn"),
    ((60, 72, 60), "bool", "ns"),
    ((3000, 60, 2), "bool", "nn"),
    ((7, 2052, 2060), "float32", "nn"),
    ((2051, 2053, 13), "float64", "tn"),
    ((6, 700_001, 6), "float32", "ts"),
    ((250, 130, 10), "float32", "nn"),
    ((100, 251, 130), "complex64", "tn"),
    ((70, 150, 50), "int64", "nt"),
    ((30, 400, 30), "uint64", "ts"),
    ((70, 152, 52), "float16", "nn"),
    ((8, 200, 200, 48), "float32", "nn"),
    ((400, 70, 390), "float64", "nt"),
    ((300, 70, 300), "float32", "ns"),
    ((20, 3001, 20), "float32", "ns"),
    ((3, 29, 700, 29), "float64", "ts"),
    ((17_000, 35, 10), "float32", "nt"),
    ((17_000, 20, 20), "complex64", "nn"),
    ((20, 4400, 1030), "float32", "tn"),
    ((10, 4400, 1030), "float64", "tn"),
]


@pytest.mark.portable
@pytest.mark.parametrize("shape, dtype, order", SHAPES)
def test_shapes(as_hardware, rng, shape, dtype, order):
    check_product(rng, as_hardware, shape, dtype, order)


def test_the_portable_profile_writes_only_whole_vectors(rng, monkeypatch, tmp_path):
    monkeypatch.setenv("ARRAY_API_GPU_DUMP", str(tmp_path))
    check_product(rng, xp.Domain(portable=True).gpu, (68, 76, 60), order="nt")
    (kernel,) = tmp_path.glob("*tiled-*.wgsl")
    stores = re.findall(r"\(\*layers\)\.cells.* =\s*(\w+)", kernel.read_text())
    assert set(stores) == {"vec4"}


@pytest.mark.parametrize("shape", [(1536, 36, 1408), (1537, 19, 1413)])
def test_the_largest_tiles(as_hardware, rng, shape):
    check_product(rng, as_hardware, shape)


def test_random_shapes_and_views(gpu, rng):
    largest, cases = (1500, 60) if on_hardware() else (150, 8)
    for _ in range(cases):
        m, k, n = (int(largest ** rng.random() ** 0.5) for _ in range(3))
        dtype = rng.choice(["float32", "float64", "complex64"])
        a, x = operand(rng, gpu, (m + 4, k + 4), dtype, rng.random() < 0.5)
        b, y = operand(rng, gpu, (k + 4, n), dtype, rng.random() < 0.5)
        start, step = int(rng.choice([0, 1, 4])), int(rng.choice([1, 1, -1]))
        inner = slice(start, start + k)
        assert_same(x[:m, inner][::step] @ y[inner], a[:m, inner][::step] @ b[inner])


@pytest.mark.parametrize("size", [9, 100])
@pytest.mark.parametrize("lower", [False, True])
def test_an_update_in_place_touches_only_its_block(gpu, rng, size, lower):
    a, x = operand(rng, gpu, (size + 41, size + 41), "complex64")
    rest, panel = slice(40, -1), slice(0, 40)
    left, out = x[rest, panel]._tensor, x[rest, rest]._tensor
    matmul_into(out, left, left.mT, alpha=-1, beta=2, conj_b=True, lower=lower)
    result, before = host(x), a[rest, rest].copy()
    a[rest, rest] = 2 * before - a[rest, panel] @ a[rest, panel].conj().T
    if lower:
        skipped = np.triu(result[rest, rest] == before, 1)
        a[rest, rest][skipped] = before[skipped]
    np.testing.assert_array_equal(result, a)


@pytest.mark.parametrize("shape", [(90, 70, 50), (300, 70, 290), (17_000, 20, 20)])
def test_an_update_on_a_cards_tiles(as_hardware, rng, shape):
    m, k, n = shape
    (a, x), (b, y), (c, z) = (operand(rng, as_hardware, s) for s in [(m, k), (k, n), (m, n + 3)])
    matmul_into(z[:, :n]._tensor, x._tensor, y._tensor, alpha=2, beta=-1)
    c[:, :n] = 2 * a @ b - c[:, :n]
    assert_same(z, c)


def test_an_update_with_a_split_inner_axis(gpu, rng):
    (a, x), (b, y), (c, z) = (operand(rng, gpu, s) for s in [(20, 4000), (4000, 12), (12, 20)])
    matmul_into(z.T._tensor, x._tensor, y._tensor, alpha=2, beta=-1)
    assert_same(z.T, 2 * a @ b - c.T)


@pytest.mark.portable
@pytest.mark.parametrize(
    "product",
    [
        lambda x, mean, w: (x - mean) @ w,
        lambda x, mean, w: (x - mean) @ w[:, 0],
        lambda x, mean, w: (x[:, :1] == mean).T @ x,
        lambda x, mean, w: (centred := x - mean).T @ centred,
    ],
)
def test_a_pending_operand_is_never_stored(gpu, rng, monkeypatch, product):
    monkeypatch.setattr(launches, "FUSE_FROM", 1)
    arrays, on_gpu = zip(*(operand(rng, gpu, s) for s in [(4000, 24), (24,), (24, 12)]))
    with xp.profile() as profile:
        result = product(*on_gpu)
    assert "matmul" in str(profile) and "map" not in str(profile)
    assert_same(result, product(*arrays))


@pytest.mark.portable
@pytest.mark.parametrize(
    "shape", [(300, 200, 150), (6, 40_000, 5), (40_000, 9, 1), (9000, 3, 4, 5)]
)
def test_operands_of_several_pages(paged, rng, shape):
    assert 4 * np.prod(shape[:-1]) > 3 * PAGE_BYTES
    check_product(rng, paged, shape)


def test_new_sizes_compile_nothing(gpu, rng):
    check_product(rng, gpu, (68, 76, 60))
    with counting(gpu) as counts:
        for size in (72, 80, 92):
            check_product(rng, gpu, (size, size + 4, size + 8))
    assert counts.kernels_compiled == 0
    assert counts.dispatches == 3


@pytest.mark.parametrize("columns", [1, 12, 70])
def test_a_large_constant_operand_reads_nothing(gpu, rng, columns):
    thin = rng.integers(-3, 4, (1100, columns)).astype("float32")
    x, expected = xp.asarray(thin, device=gpu), np.tile(2 * thin.sum(axis=0), (1100, 1))

    def twos():
        return xp.full((1100, 1100), 2, dtype=xp.float32, device=gpu)

    assert np.array_equal((twos() @ x).get(), expected)
    assert np.array_equal((x.T @ twos()).get(), expected.T)
