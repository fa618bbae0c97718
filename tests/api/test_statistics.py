"""Reductions, in each of their plans."""

import numpy as np
import pytest
from support import DTYPES, assert_close, assert_same, counting, host, sample

import array_api_gpu as xp

PLANS = {
    "whole": ((70_001,), None),
    "whole, two axes": ((300, 201), None),
    "long rows": ((3, 20_002), 1),
    "short rows": ((3000, 12), 1),
    "few terms": ((30_000, 3), 1),
    "columns": ((3000, 52), 0),
    "three columns": ((2, 9000, 3), 1),
    "wide columns": ((9, 3001), 0),
    "scattered axes": ((6, 5, 7, 4), (0, 2)),
    "no axes": ((4, 3), ()),
    "one term": ((4, 1), 1),
}


def check_every_kind(x, a, axis):
    assert_same(xp.sum(x, axis=axis), a.sum(axis))
    assert_same(xp.max(x, axis=axis, keepdims=True), a.max(axis, keepdims=True))
    assert_close(xp.var(x, axis=axis), a.var(axis), rtol=2e-5)
    if not isinstance(axis, tuple):
        assert_same(xp.argmin(x, axis=axis), a.argmin(axis))


@pytest.mark.numeric
@pytest.mark.parametrize("plan", PLANS)
def test_plans(device, rng, plan):
    shape, axis = PLANS[plan]
    a = rng.integers(-99, 99, shape).astype("float32")
    check_every_kind(xp.asarray(a, device=device), a, axis)


@pytest.mark.portable
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_views(device, rng, axis):
    a = rng.integers(-99, 99, (30, 40, 50)).astype("float64")
    x = xp.permute_dims(xp.asarray(a, device=device)[::-1, 1:, 1::2], (2, 0, 1))
    check_every_kind(x, a[::-1, 1:, 1::2].transpose(2, 0, 1), axis)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_more_pages_than_a_kernel_can_bind(paged, rng, axis):
    a = rng.integers(-3, 3, (1100, 600)).astype("float32")
    x = xp.asarray(a, device=paged)
    check_every_kind(x, a, axis)
    assert_same(xp.sum(x * x[::-1] + x, axis=axis), (a * a[::-1] + a).sum(axis))


@pytest.mark.portable
@pytest.mark.parametrize("dtype", DTYPES)
def test_dtypes(device, rng, dtype):
    a = sample(rng, (5, 9), dtype)
    x, kind = xp.asarray(a, device=device), np.dtype(dtype).kind
    rtol = 30 * np.finfo(dtype if kind in "fc" else float).eps
    for name in ["sum", "prod", "mean", "std"]:
        assert_close(getattr(xp, name)(x, axis=1), getattr(np, name)(a, axis=1), rtol, rtol)
    for name in ["all", "count_nonzero"] + ["min", "argmax"] * (kind != "c"):
        assert_same(getattr(xp, name)(x, axis=1), getattr(np, name)(a, axis=1))


@pytest.mark.parametrize("shape", [(300, 300), (5000, 70), (33, 1025), (40, 70_001)])
@pytest.mark.parametrize("axis", [0, 1])
def test_no_rare_truth_is_lost(gpu, rng, shape, axis):
    a = rng.random(shape) < 0.7 / shape[axis]
    x = xp.asarray(a, device=gpu)
    assert_same(xp.any(x, axis=axis), a.any(axis))
    assert_same(xp.all(~x, axis=axis), ~a.any(axis))
    assert_same(xp.argmax(x, axis=axis), a.argmax(axis))


@pytest.mark.numeric
@pytest.mark.parametrize("name", ["min", "max", "argmin", "argmax", "sum", "var", "any"])
def test_nan_and_infinity(device, name):
    a = np.zeros((4, 600), "float32")
    a[0, [77, 300]], a[1], a[2] = np.nan, np.inf, -np.inf
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(a, axis=1)
    assert_same(getattr(xp, name)(xp.asarray(a, device=device), axis=1), expected)


def test_empty(device):
    x = xp.zeros((0, 3), device=device)
    assert_same(xp.sum(x, axis=0), np.zeros(3))
    assert_same(xp.prod(x, axis=0), np.ones(3))
    assert_same(xp.all(x), True)
    assert_same(xp.mean(x), np.nan)
    assert_same(xp.var(x), np.nan)
    assert_same(xp.argmax(x, axis=1), np.zeros(0, "int64"))
    with pytest.raises(ValueError, match=r"max: .*\(0, 3\)"):
        xp.max(x, axis=0)


@pytest.mark.numeric
@pytest.mark.parametrize("axis", [None, 0])
def test_long_sums_and_large_means_keep_their_digits(device, rng, axis):
    a = (1e4 + rng.random((1 << 20, 2))).astype("float32")
    x = xp.asarray(a, device=device)
    np.testing.assert_allclose(host(xp.mean(x, axis=axis)), a.mean(axis, "float64"), rtol=5e-7)
    np.testing.assert_allclose(host(xp.var(x, axis=axis)), a.var(axis, "float64"), rtol=2e-6)


def test_distances_need_no_temporary(rng):
    gpu = xp.Domain().gpu
    a, b = sample(rng, (8201, 32), "float32"), sample(rng, (17, 32), "float32")
    x, c = xp.asarray(a, device=gpu), xp.asarray(b, device=gpu)
    with counting(gpu) as change:
        distances = xp.sum((x[:, None] - c[None]) ** 2, axis=-1)
    assert change.dispatches == 1
    assert change.peak_bytes < 1.2 * 4 * distances.size
    assert_close(distances, ((a[:, None] - b[None]) ** 2).sum(-1), rtol=1e-6)


@pytest.mark.numeric
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_fusion_changes_no_bit(gpu, rng, axis):
    x = xp.asarray(sample(rng, (700, 52), "float32"), device=gpu)
    fused, stored = x * x[3] + 1, x * x[3] + 1
    xp.evaluate(stored)
    assert_same(xp.sum(fused, axis=axis), host(xp.sum(stored, axis=axis)))


def test_no_axis_of_the_greatest_rank(device):
    a = np.array([1j, 2]).reshape((1,) * 63 + (2,))
    assert_same(xp.mean(xp.asarray(a, device=device), axis=()), a)


def test_diff_and_where(device, rng):
    a = sample(rng, (4, 9), "float32")
    x = xp.asarray(a, device=device)
    assert_same(xp.diff(x, 2), np.diff(a, 2))
    assert_same(xp.diff(x, n=20), np.diff(a, 20))
    assert_same(xp.diff(x > 0, axis=0), np.diff(a > 0, axis=0))
    assert_same(xp.diff(x, prepend=1, append=x), np.diff(a, prepend=np.float32(1), append=a))
    assert_same(xp.where(x > 0, x, -1), np.where(a > 0, a, -1))
    assert_same(xp.where(x > 0)[1], np.where(a > 0)[1])
